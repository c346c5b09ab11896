/* What the network thread hands to the main thread. Pushing never waits. */
#pragma once

#include "base/ranges.h"
#include "chain/tx.h"

enum delivery_kind {
    DELIVERY_LIVE_TX,    /* one transaction, ahead of its block's proof */
    DELIVERY_LIVE_PROOF, /* every transaction of this height came live, in order */
    DELIVERY_FETCHED,    /* these heights, whole */
    DELIVERY_GAP,        /* no endpoint can supply these */
};

struct delivery {
    enum delivery_kind kind;
    struct range heights;
    struct tx *txs;
    size_t weight;
    struct delivery *next;
};

struct delivery *delivery_new(enum delivery_kind kind, struct range heights, struct tx *txs);
void delivery_free(struct delivery *delivery);

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *queue);

void queue_push(struct queue *queue, struct delivery *delivery);

/* Live deliveries come first. NULL if there is none. */
struct delivery *queue_pop(struct queue *queue);

/* Producers check these first, which is what bounds the queue. */
bool queue_takes_live(struct queue *queue);
bool queue_takes_fetched(struct queue *queue);
