#include "books/waiting.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"

static const char *subject_of(const void *queue) {
    return ((const struct queue *)queue)->subject;
}

struct queue *waiting_queue(const struct waiting *waiting, const char *subject) {
    return sorted_find(&waiting->queues, subject);
}

static void enqueue(struct waiting *waiting, const char *subject, json_t *record) {
    struct queue *queue = waiting_queue(waiting, subject);
    if (!queue) {
        queue = NEW(struct queue);
        *queue = (struct queue){
            .subject = copy_string(subject), .records = json_object(), .since = clock_now()};
        sorted_insert(&waiting->queues, queue);
    }
    json_object_set(queue->records, json_text_at(record, "id"), record);
    queue->urgent |= json_object_get(record, "transfer") != NULL;
}

void waiting_put(struct waiting *waiting, const char *subject, json_t *record) {
    enqueue(waiting, subject, record);
    store_put(waiting->store, SHELF_WAITING, json_text_at(record, "id"),
              json_pack("{s:s, s:I, s:O}", "subject", subject, "serial",
                        (json_int_t)++waiting->serial, "record", record));
}

void waiting_drop(struct waiting *waiting, const char *subject, const char *id) {
    const struct queue *queue = waiting_queue(waiting, subject);
    if (!queue || !json_object_get(queue->records, id))
        return;
    store_delete(waiting->store, SHELF_WAITING, id);
    json_object_del(queue->records, id);
}

json_t *waiting_take(struct waiting *waiting, const char *subject, struct range heights) {
    const struct queue *queue = waiting_queue(waiting, subject);
    json_t *taken = json_array(), *record;
    const char *id;
    void *next;
    json_object_foreach_safe(queue ? queue->records : NULL, next, id, record) {
        uint64_t height = json_number_at(record, "height");
        if (height < heights.first || height > heights.last)
            continue;
        json_array_append(taken, record);
        waiting_drop(waiting, subject, json_text_at(record, "id"));
    }
    return taken;
}

struct ranges queue_heights(const struct queue *queue) {
    struct ranges heights = {0};
    const char *id;
    json_t *record;
    json_object_foreach (queue->records, id, record)
        ranges_add(&heights, (struct range){json_number_at(record, "height"),
                                            json_number_at(record, "height")});
    return heights;
}

void waiting_end(struct waiting *waiting, struct queue *queue) {
    sorted_remove(&waiting->queues, queue);
    json_decref(queue->records);
    free(queue->subject);
    free(queue);
}

static const char *place_of(const void *item) {
    return json_text_at(item, "place");
}

static void collect(void *items, json_t *item) {
    json_object_set_new(item, "place", json_sprintf("%020" PRIu64, json_number_at(item, "serial")));
    sorted_append(items, json_incref(item));
}

void waiting_load(struct waiting *waiting, struct store *store) {
    *waiting = (struct waiting){.store = store, .queues.key_of = subject_of};
    struct sorted items = {.key_of = place_of};
    store_each(store, SHELF_WAITING, collect, &items);
    sorted_sort(&items);
    for (size_t i = 0; i < items.count; i++) {
        json_auto_t *item = items.items[i];
        waiting->serial = json_number_at(item, "serial");
        enqueue(waiting, json_text_at(item, "subject"), json_object_get(item, "record"));
    }
    free(items.items);
}

void waiting_clear(struct waiting *waiting) {
    while (waiting->queues.count > 0)
        waiting_end(waiting, waiting->queues.items[waiting->queues.count - 1]);
    free(waiting->queues.items);
}
