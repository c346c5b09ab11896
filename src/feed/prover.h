/* Puts the live feed's two streams together. It passes each transaction on as soon as its header
 * has given it a time, and proves a height once the hashes that came, in order, give its data_hash.
 * Whatever it cannot prove simply stays missing, and is fetched. */
#pragma once

#include "feed/queue.h"
#include "net/block.h"

struct prover;

/* A proven height is taken out of `missing`, and heights that are not in it are ignored. */
struct prover *prover_new(struct queue *queue, struct ranges *missing);
void prover_free(struct prover *prover);

void prover_take_header(struct prover *prover, const struct header *header);

/* Takes over `tx`. */
void prover_take_tx(struct prover *prover, struct tx *tx);
