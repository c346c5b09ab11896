#include "feed/queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

#define LIVE_WEIGHT_LIMIT ((size_t)8 << 20)
#define FETCHED_WEIGHT_LIMIT ((size_t)1 << 20)

struct line {
    struct delivery *first, *last;
    size_t weight;
};

struct queue {
    pthread_mutex_t lock;
    struct line live, fetched;
};

struct delivery *delivery_new(enum delivery_kind kind, struct range heights, struct tx *txs) {
    struct delivery *delivery = NEW(struct delivery);
    *delivery = (struct delivery){
        .kind = kind, .heights = heights, .txs = txs, .weight = sizeof(*delivery)};
    for (const struct tx *tx = txs; tx; tx = tx->next)
        delivery->weight += tx->weight;
    return delivery;
}

void delivery_free(struct delivery *delivery) {
    if (delivery)
        tx_free(delivery->txs);
    free(delivery);
}

struct queue *queue_new(void) {
    struct queue *queue = NEW(struct queue);
    pthread_mutex_init(&queue->lock, NULL);
    return queue;
}

void queue_free(struct queue *queue) {
    for (struct delivery *delivery; (delivery = queue_pop(queue));)
        delivery_free(delivery);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

void queue_push(struct queue *queue, struct delivery *delivery) {
    struct line *line = delivery->live ? &queue->live : &queue->fetched;
    pthread_mutex_lock(&queue->lock);
    *(line->first ? &line->last->next : &line->first) = delivery;
    line->last = delivery;
    line->weight += delivery->weight;
    pthread_mutex_unlock(&queue->lock);
}

struct delivery *queue_pop(struct queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct line *line = queue->live.first ? &queue->live : &queue->fetched;
    struct delivery *delivery = line->first;
    if (delivery) {
        line->first = delivery->next;
        line->weight -= delivery->weight;
    }
    pthread_mutex_unlock(&queue->lock);
    return delivery;
}

static bool has_room(struct queue *queue, const struct line *line, size_t limit) {
    pthread_mutex_lock(&queue->lock);
    bool room = line->weight < limit;
    pthread_mutex_unlock(&queue->lock);
    return room;
}

bool queue_takes_live(struct queue *queue) {
    return has_room(queue, &queue->live, LIVE_WEIGHT_LIMIT);
}

bool queue_takes_fetched(struct queue *queue) {
    return has_room(queue, &queue->fetched, FETCHED_WEIGHT_LIMIT);
}
