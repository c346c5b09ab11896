#include "books/completer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/timer.h"
#include "books/reconcile.h"

#define PATIENCE (4 * SECOND)
#define RETRY_PAUSE (100 * MILLISECOND)
#define READINGS_MAX 8

struct completer {
    struct books_parts *parts;
    struct waiting *waiting;
    void (*gave_up)(void *context, const char *subject);
    void *context;
    struct timer *timer;
    unsigned readings;
    /* An airdrop can hit thousands of watches. They wait their turn while the LCD keeps answering.
     */
    uint64_t progress, progress_seen, progressed_at;
};

struct completion {
    struct completer *completer;
    struct queue *queue;
};

/* Had a second operator shown it too, the recorder would have taken it back by now. */
static bool is_refuted(const struct completer *completer, const struct watch *watch,
                       const json_t *record) {
    const struct coverage *coverage = scanner_coverage(completer->parts->scanner);
    uint64_t height = json_number_at(record, "height");
    return json_flag_at(record, "unconfirmed") &&
           coverage_interest(coverage, &watch->needs, coverage_common_interest(coverage, height),
                             height) == INTEREST_NONE;
}

void completer_release(struct completer *completer, const struct watch *watch) {
    json_auto_t *records =
        waiting_take(completer->waiting, watch->subject, (struct range){0, UINT64_MAX});
    for (size_t i = 0; i < json_array_size(records); i++)
        if (!is_refuted(completer, watch, json_array_get(records, i)))
            recorder_append(completer->parts->recorder, watch, json_array_get(records, i), NULL);
    if (json_array_size(records) == 0)
        return;
    committer_commit_soon(completer->parts->committer);
    completer->gave_up(completer->context, watch->subject);
}

static void on_completed(void *context, json_t *result, const struct fault *fault) {
    (void)result;
    AUTO_FREE struct completion *completion = context;
    struct queue *queue = completion->queue;
    queue->busy = false;
    queue->not_before = fault ? clock_now() + RETRY_PAUSE : 0;
    if (!fault)
        queue->failing_since = 0;
    else if (!queue->failing_since)
        queue->failing_since = clock_now();
    completion->completer->progress += !fault;
    completion->completer->readings--;
    timer_start(completion->completer->timer, 0);
}

/* The rest of a block that is being matched would come too late for its history. */
static void start_reading(struct completer *completer, struct queue *queue,
                          const struct watch *watch) {
    AUTO(ranges_clear) struct ranges heights = queue_heights(queue);
    ranges_remove(&heights, scanner_coverage(completer->parts->scanner)->reading);
    if (heights.count == 0) {
        queue->since = clock_now();
        return;
    }
    struct completion *completion = NEW(struct completion);
    *completion = (struct completion){completer, queue};
    queue->busy = true;
    completer->readings++;
    reconcile(completer->parts, completer->waiting, watch,
              (struct reconcile_request){
                  .only_waiting = &heights, .expects_few = true, .rows_read = &completer->progress},
              (struct reply){on_completed, completion});
}

static bool is_overdue(const struct completer *completer, const struct queue *queue, uint64_t now) {
    return !books_have_trusted_lcd(completer->parts) ||
           now > MAX(queue->since, completer->progressed_at) + PATIENCE ||
           (queue->failing_since && now > queue->failing_since + PATIENCE);
}

static const struct watch *watch_of(const struct completer *completer, const struct queue *queue) {
    return registry_by_subject(completer->parts->registry, queue->subject);
}

static void end_queues(struct completer *completer, uint64_t now) {
    struct sorted *queues = &completer->waiting->queues;
    for (size_t i = queues->count; i-- > 0 && clock_now() < now + BOOKS_SLICE;) {
        struct queue *queue = queues->items[i];
        bool overdue = is_overdue(completer, queue, now);
        if (overdue && watch_of(completer, queue))
            completer_release(completer, watch_of(completer, queue));
        if (!queue->busy && (overdue || json_object_size(queue->heights) == 0))
            waiting_end(completer->waiting, queue);
    }
}

static void start_readings(struct completer *completer, bool urgent, uint64_t now) {
    const struct sorted *queues = &completer->waiting->queues;
    for (size_t i = queues->count; i-- > 0 && completer->readings < READINGS_MAX;) {
        struct queue *queue = queues->items[i];
        if (queue->urgent == urgent && !queue->busy && queue->not_before <= now &&
            !is_overdue(completer, queue, now) && watch_of(completer, queue))
            start_reading(completer, queue, watch_of(completer, queue));
    }
}

static void work(void *context) {
    struct completer *completer = context;
    uint64_t now = clock_now();
    if (completer->progress != completer->progress_seen)
        completer->progressed_at = now;
    completer->progress_seen = completer->progress;
    end_queues(completer, now);
    start_readings(completer, true, now);
    start_readings(completer, false, now);
    if (completer->waiting->queues.count > 0)
        timer_start(completer->timer, RETRY_PAUSE / 4);
    else
        TELL(completer->parts->registry->observers, progressed);
}

static bool serves(void *context, const struct watch *watch) {
    return books_may_read_unasked(((struct completer *)context)->parts, watch);
}

static void hold(void *context, const struct watch *watch, json_t *record) {
    struct completer *completer = context;
    waiting_put(completer->waiting, watch->subject, record);
    timer_start(completer->timer, 0);
}

static void drop(void *context, const struct watch *watch, const char *id) {
    waiting_drop(((struct completer *)context)->waiting, watch->subject, id);
}

struct completer *completer_new(struct books_parts *parts, struct waiting *waiting,
                                void (*gave_up)(void *context, const char *subject),
                                void *context) {
    struct completer *completer = NEW(struct completer);
    *completer = (struct completer){
        .parts = parts, .waiting = waiting, .gave_up = gave_up, .context = context};
    completer->timer = timer_new(parts->lcd->loop, work, completer);
    if (waiting->queues.count > 0)
        timer_start(completer->timer, 0);
    recorder_set_holder(parts->recorder, (struct holder){serves, hold, drop, completer});
    return completer;
}

void completer_free(struct completer *completer) {
    recorder_set_holder(completer->parts->recorder, (struct holder){0});
    timer_free(completer->timer);
    free(completer);
}
