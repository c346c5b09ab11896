/* Up to 600 heights on their way from one source: which calls fetch them, and what the answers
 * prove. Headers come first, then the blocks that are not empty, by tx_search where the node has an
 * index and by block with block_results where that fails. Each whole block becomes the source's
 * vote. One refusal may be one backend's, so only repeated ones show that the source lacks a block.
 */
#pragma once

#include "feed/agreement.h"
#include "net/rpc.h"

#define DOWNLOAD_SPAN 600

struct download;

/* It may hold heights from `first` up to the span, and starts with none. */
struct download *download_new(struct source *source, struct agreement *agreement, uint64_t first);
void download_free(struct download *download);

void download_add(struct download *download, uint64_t height);

/* Whether that height is still to come. */
bool download_has(const struct download *download, uint64_t height);

/* The lowest of those, or 0 if none is left. */
uint64_t download_next(const struct download *download);

/* Drops the heights that no longer need this source's vote. Not while a request is out. */
void download_trim(struct download *download);

/* The calls of the next request. */
json_t *download_plan(struct download *download);

/* Takes their answers. True if they brought it forward. */
bool download_absorb(struct download *download, const struct rpc_answers *answers);
