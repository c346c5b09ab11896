#include "feed/prover.h"

#include <stdlib.h>

#include "base/memory.h"

/* Either stream can run ahead of the other by what a node buffers, which is 200 events. */
#define OPEN_BLOCKS 256
#define WAITING_WEIGHT_LIMIT ((size_t)4 << 20)

struct open_block {
    struct header header; /* only its height until `has_header` */
    bool has_header;
    struct tally tally;
    struct tx *waiting, *last_waiting; /* came before the header */
};

struct prover {
    struct queue *queue;
    struct ranges *missing;
    struct open_block *blocks[OPEN_BLOCKS];
    size_t waiting_weight;
};

static struct tx *next_waiting(struct prover *prover, struct open_block *block) {
    struct tx *tx = block->waiting;
    if (tx) {
        block->waiting = tx->next;
        tx->next = NULL;
        prover->waiting_weight -= tx->weight;
    }
    return tx;
}

static void close_block(struct prover *prover, struct open_block **slot) {
    for (struct tx *tx; *slot && (tx = next_waiting(prover, *slot));)
        tx_free(tx);
    free(*slot);
    *slot = NULL;
}

static struct open_block *open_block(struct prover *prover, uint64_t height) {
    if (!ranges_run_at(prover->missing, height))
        return NULL;
    struct open_block **slot = &prover->blocks[height % OPEN_BLOCKS];
    if (*slot && (*slot)->header.height != height)
        close_block(prover, slot);
    if (!*slot) {
        *slot = NEW(struct open_block);
        (*slot)->header.height = height;
    }
    return *slot;
}

static void try_to_prove(struct prover *prover, struct open_block *block) {
    if (!block->has_header || !tally_proves(&block->tally, &block->header))
        return;
    struct range height = {block->header.height, block->header.height};
    struct delivery *delivery = delivery_new(DELIVERY_CONFIRMED, height, block->waiting);
    delivery->live = true;
    delivery->time = block->header.time;
    for (struct tx *tx = block->waiting; tx; tx = tx->next) {
        tx->time = block->header.time;
        prover->waiting_weight -= tx->weight;
    }
    block->waiting = NULL;
    queue_push(prover->queue, delivery);
    ranges_remove(prover->missing, height);
    close_block(prover, &prover->blocks[height.first % OPEN_BLOCKS]);
}

void prover_take_header(struct prover *prover, const struct header *header) {
    struct open_block *block = open_block(prover, header->height);
    if (!block)
        return;
    block->header = *header;
    block->has_header = true;
    try_to_prove(prover, block);
}

static void keep_waiting(struct prover *prover, struct open_block *block, struct tx *tx) {
    *(block->waiting ? &block->last_waiting->next : &block->waiting) = tx;
    block->last_waiting = tx;
    prover->waiting_weight += tx->weight;
}

/* With no room, the transaction is dropped uncounted. Waiting for room would hold up the pongs. */
static bool has_room(struct prover *prover, const struct open_block *block) {
    return queue_takes_live(prover->queue) &&
           (block->has_header || prover->waiting_weight < WAITING_WEIGHT_LIMIT);
}

void prover_take_tx(struct prover *prover, struct tx *tx) {
    struct open_block *block = open_block(prover, tx->height);
    if (!block || !has_room(prover, block)) {
        tx_free(tx);
        return;
    }
    if (tx->index == block->tally.count)
        tally_add(&block->tally, tx);
    if (tx->emission_count == 0)
        tx_free(tx);
    else
        keep_waiting(prover, block, tx);
    try_to_prove(prover, block);
}

struct prover *prover_new(struct queue *queue, struct ranges *missing) {
    struct prover *prover = NEW(struct prover);
    prover->queue = queue;
    prover->missing = missing;
    return prover;
}

void prover_free(struct prover *prover) {
    for (size_t i = 0; i < OPEN_BLOCKS; i++)
        close_block(prover, &prover->blocks[i]);
    free(prover);
}
