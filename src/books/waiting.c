#include "books/waiting.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "books/doubts.h"

static const char *subject_of(const void *queue) {
    return ((const struct queue *)queue)->subject;
}

struct queue *waiting_queue(const struct waiting *waiting, const char *subject) {
    return sorted_find(&waiting->queues, subject);
}

/* What a queue needs to know of a record. */
struct entry {
    char *subject, *id;
    uint64_t serial, height;
    bool urgent;
};

static struct entry entry_of(const json_t *item) {
    const json_t *record = json_object_get(item, "record");
    return (struct entry){.subject = copy_string(json_text_at(item, "subject")),
                          .id = copy_string(json_text_at(record, "id")),
                          .serial = json_number_at(item, "serial"),
                          .height = json_number_at(record, "height"),
                          .urgent = json_object_get(record, "transfer") != NULL};
}

/* Takes over the entry's strings. */
static void enqueue(struct waiting *waiting, struct entry entry) {
    AUTO_FREE char *subject = entry.subject, *id = entry.id;
    struct queue *queue = waiting_queue(waiting, subject);
    if (!queue) {
        queue = NEW(struct queue);
        *queue = (struct queue){
            .subject = copy_string(subject), .heights = json_object(), .since = clock_now()};
        sorted_insert(&waiting->queues, queue);
    }
    json_put_number(queue->heights, id, entry.height);
    queue->urgent |= entry.urgent;
}

void waiting_put(struct waiting *waiting, const char *subject, json_t *record) {
    json_t *item = json_pack("{s:s, s:I, s:O}", "subject", subject, "serial",
                             (json_int_t)++waiting->serial, "record", record);
    enqueue(waiting, entry_of(item));
    store_put(waiting->store, ITEM_WAITING, json_text_at(record, "id"), item);
}

/* NULL if it is damaged. */
static json_t *load_record(const struct waiting *waiting, const char *id) {
    json_auto_t *item = store_get(waiting->store, ITEM_WAITING, id);
    return json_incref(json_object_get(item, "record"));
}

void waiting_drop(struct waiting *waiting, const char *subject, const char *id) {
    const struct queue *queue = waiting_queue(waiting, subject);
    if (!queue || !json_object_get(queue->heights, id))
        return;
    store_delete(waiting->store, ITEM_WAITING, id);
    json_object_del(queue->heights, id);
}

json_t *waiting_take(struct waiting *waiting, const char *subject, struct range heights) {
    const struct queue *queue = waiting_queue(waiting, subject);
    json_t *taken = json_array(), *value;
    const char *id;
    void *next;
    json_object_foreach_safe(queue ? queue->heights : NULL, next, id, value) {
        uint64_t height = (uint64_t)json_integer_value(value);
        if (height < heights.first || height > heights.last)
            continue;
        json_array_append_new(taken, load_record(waiting, id));
        waiting_drop(waiting, subject, id);
    }
    return taken;
}

uint64_t waiting_highest_sure(const struct waiting *waiting, const char *subject,
                              const struct ranges *heights) {
    const struct queue *queue = waiting_queue(waiting, subject);
    uint64_t highest = 0;
    const char *id;
    json_t *value;
    json_object_foreach (queue && queue->urgent ? queue->heights : NULL, id, value) {
        uint64_t height = (uint64_t)json_integer_value(value);
        json_auto_t *record = ranges_run_at(heights, height) ? load_record(waiting, id) : NULL;
        if (doubt_surely_moved(record))
            highest = MAX(highest, height);
    }
    return highest;
}

struct ranges queue_heights(const struct queue *queue) {
    struct ranges heights = {0};
    const char *id;
    json_t *value;
    json_object_foreach (queue->heights, id, value) {
        uint64_t height = (uint64_t)json_integer_value(value);
        ranges_add(&heights, (struct range){height, height});
    }
    return heights;
}

void waiting_end(struct waiting *waiting, struct queue *queue) {
    sorted_remove(&waiting->queues, queue);
    json_decref(queue->heights);
    free(queue->subject);
    free(queue);
}

struct entries {
    struct entry *list;
    size_t count;
};

static void collect(void *context, json_t *item) {
    struct entries *entries = context;
    entries->list = grow(entries->list, entries->count, sizeof(struct entry));
    entries->list[entries->count++] = entry_of(item);
}

static int compare_serials(const void *a, const void *b) {
    const struct entry *left = a, *right = b;
    return (left->serial > right->serial) - (left->serial < right->serial);
}

void waiting_load(struct waiting *waiting, struct store *store) {
    *waiting = (struct waiting){.store = store, .queues.key_of = subject_of};
    struct entries entries = {0};
    store_each(store, ITEM_WAITING, collect, &entries);
    if (entries.count > 0)
        qsort(entries.list, entries.count, sizeof(struct entry), compare_serials);
    for (size_t i = 0; i < entries.count; i++) {
        waiting->serial = entries.list[i].serial;
        enqueue(waiting, entries.list[i]);
    }
    free(entries.list);
}

void waiting_clear(struct waiting *waiting) {
    while (waiting->queues.count > 0)
        waiting_end(waiting, waiting->queues.items[waiting->queues.count - 1]);
    free(waiting->queues.items);
}
