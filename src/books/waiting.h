/* Records that wait for a trusted LCD's history before they are stored. Each is an item in the
 * store, since the scan may be saved as having passed its block. Only its id and height are kept in
 * memory, since strangers can cause any number. */
#pragma once

#include "base/sorted.h"
#include "scan/recorder.h"

/* Those of one watch. */
struct queue {
    char *subject;
    json_t *heights; /* of its records by id, in the order of their coming */
    bool urgent;     /* one of them is more than a possible transfer */

    /* For the completer. Times are by the clock. */
    bool busy;
    uint64_t since, failing_since, not_before;
};

struct waiting {
    struct store *store;
    struct sorted queues;
    uint64_t serial;
};

void waiting_load(struct waiting *waiting, struct store *store);
void waiting_clear(struct waiting *waiting);

/* NULL if the subject has none. A queue stays, even empty, until waiting_end(). */
struct queue *waiting_queue(const struct waiting *waiting, const char *subject);

void waiting_put(struct waiting *waiting, const char *subject, json_t *record);
void waiting_drop(struct waiting *waiting, const char *subject, const char *id);

/* Takes out the subject's records at these heights, as an array. */
json_t *waiting_take(struct waiting *waiting, const char *subject, struct range heights);

/* The highest of these heights at which a record of the subject surely moved tokens, or 0. */
uint64_t waiting_highest_sure(const struct waiting *waiting, const char *subject,
                              const struct ranges *heights);

/* The heights of the queue's records. */
struct ranges queue_heights(const struct queue *queue);

/* Frees a queue that is empty. */
void waiting_end(struct waiting *waiting, struct queue *queue);
