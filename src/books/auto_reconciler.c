#include "books/auto_reconciler.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/timer.h"
#include "books/reconcile.h"

#define SHORTEST_CYCLE (5 * SECOND)
#define SHORTEST_PAUSE (100 * MILLISECOND)
#define PAUSE_AFTER_FAILURE SECOND

struct auto_reconciler {
    struct books_parts *parts;
    struct waiting *waiting;
    struct failures *failures;
    struct timer *timer;
    json_t *hurried; /* subjects, as keys */
    json_t *failed;  /* those whose last turn did */
    size_t cursor;
    char *subject; /* of the watch whose turn it is, or NULL */
    bool is_hurried, last_failed;
};

static void plan_next(struct auto_reconciler *reconciler) {
    size_t count = MAX(registry_count(reconciler->parts->registry), 1);
    uint64_t pause =
        json_object_size(reconciler->hurried) > 0 ? 0 : MAX(SHORTEST_CYCLE / count, SHORTEST_PAUSE);
    timer_start(reconciler->timer,
                reconciler->last_failed ? MAX(pause, PAUSE_AFTER_FAILURE) : pause);
}

/* One failure is no news: the LCD may be a moment behind. */
static void on_reconciled(void *context, json_t *result, const struct fault *fault) {
    (void)result;
    struct auto_reconciler *reconciler = context;
    AUTO_FREE char *subject = reconciler->subject;
    reconciler->subject = NULL;
    if (reconciler->parts->closing)
        return;
    if (!fault || json_object_get(reconciler->failed, subject))
        failures_note(reconciler->failures, subject, fault);
    if (fault)
        json_object_set_new(reconciler->failed, subject, json_true());
    else
        json_object_del(reconciler->failed, subject);
    if (fault && reconciler->is_hurried)
        auto_reconciler_hurry(reconciler, subject);
    reconciler->last_failed = fault;
    plan_next(reconciler);
}

/* A hurried watch that keeps failing gets only every other turn. */
static const struct watch *next_watch(struct auto_reconciler *reconciler) {
    const struct registry *registry = reconciler->parts->registry;
    const char *subject = json_object_iter_key(json_object_iter(reconciler->hurried));
    reconciler->is_hurried = subject && !(reconciler->is_hurried && reconciler->last_failed);
    if (reconciler->is_hurried) {
        AUTO_FREE char *copy = copy_string(subject);
        json_object_del(reconciler->hurried, copy);
        return registry_by_subject(registry, copy);
    }
    size_t count = registry_count(registry);
    return count > 0 ? registry_at(registry, reconciler->cursor++ % count) : NULL;
}

static void take_turn(void *context) {
    struct auto_reconciler *reconciler = context;
    /* During a catch-up, the same rows would be read again and again before they can be settled. */
    if (!scanner_is_caught_up(reconciler->parts->scanner)) {
        timer_start(reconciler->timer, PAUSE_AFTER_FAILURE);
        return;
    }
    const struct watch *watch = next_watch(reconciler);
    if (!watch || !books_may_read_unasked(reconciler->parts, watch)) {
        plan_next(reconciler);
        return;
    }
    reconciler->subject = copy_string(watch->subject);
    reconcile(reconciler->parts, reconciler->waiting, watch,
              (struct reconcile_request){.expects_few = true},
              (struct reply){on_reconciled, reconciler});
}

void auto_reconciler_hurry(struct auto_reconciler *reconciler, const char *subject) {
    if (!books_have_trusted_lcd(reconciler->parts))
        return;
    json_object_set_new(reconciler->hurried, subject, json_true());
    if (!reconciler->subject)
        timer_fire_by(reconciler->timer, clock_now() + PAUSE_AFTER_FAILURE);
}

struct auto_reconciler *auto_reconciler_new(struct books_parts *parts, struct waiting *waiting,
                                            struct failures *failures) {
    struct auto_reconciler *reconciler = NEW(struct auto_reconciler);
    *reconciler = (struct auto_reconciler){.parts = parts,
                                           .waiting = waiting,
                                           .failures = failures,
                                           .hurried = json_object(),
                                           .failed = json_object()};
    reconciler->timer = timer_new(parts->lcd->loop, take_turn, reconciler);
    if (books_have_trusted_lcd(parts))
        timer_start(reconciler->timer, PAUSE_AFTER_FAILURE);
    return reconciler;
}

void auto_reconciler_free(struct auto_reconciler *reconciler) {
    timer_free(reconciler->timer);
    json_decref(reconciler->hurried);
    json_decref(reconciler->failed);
    free(reconciler);
}
