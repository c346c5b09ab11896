/* Up to 600 consecutive heights on their way in: which calls fetch them, and what the answers
 * prove. Headers come first, then the blocks that are not empty, by tx_search where the node has an
 * index and by block with block_results where that fails. */
#pragma once

#include "feed/queue.h"
#include "net/block.h"
#include "net/rpc.h"

#define STRETCH_MAX 600

struct stretch;

struct stretch *stretch_new(struct range heights);
void stretch_free(struct stretch *stretch);

/* The lowest height that is not settled; past the last one when all are. */
uint64_t stretch_next(const struct stretch *stretch);

/* The memory held by blocks that have not been taken. */
size_t stretch_weight(const struct stretch *stretch);

/* One batch of calls for `node`, starting at the next height. */
json_t *stretch_plan(struct stretch *stretch, const struct node_status *node);

enum stretch_outcome {
    STRETCH_ADVANCED,
    STRETCH_RETRY,   /* nothing is held against the endpoint: ask it again */
    STRETCH_DOUBTED, /* no usable answer about the next height, which may pass */
    STRETCH_REFUSED, /* the endpoint cannot supply it in any way */
};

/* Takes the answers to the last plan. For the last two outcomes, `reason` says what was wrong. */
enum stretch_outcome stretch_absorb(struct stretch *stretch, struct endpoint *endpoint,
                                    const struct rpc_answers *answers, char reason[RPC_ERROR_SIZE]);

/* Settles the next height as a gap. */
void stretch_give_up(struct stretch *stretch);

/* The lowest settled heights that have not been taken yet, or NULL. */
struct delivery *stretch_take(struct stretch *stretch);
