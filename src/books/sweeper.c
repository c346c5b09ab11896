#include "books/sweeper.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/timer.h"
#include "books/reconcile.h"

#define SHORTEST_ROUND (5 * SECOND)
#define SHORTEST_PAUSE (100 * MILLISECOND)
#define PAUSE_AFTER_FAILURE SECOND

struct sweeper {
    struct workspace *workspace;
    struct waiting *waiting;
    struct failures *failures;
    struct timer *timer;
    json_t *hurried; /* subjects, as keys */
    json_t *failed;  /* those whose last turn did */
    size_t cursor;
    char *subject; /* of the watch whose turn it is, or NULL */
    bool is_hurried, last_failed;
};

static void plan_next(struct sweeper *sweeper) {
    size_t count = MAX(registry_count(sweeper->workspace->registry), 1);
    uint64_t pause =
        json_object_size(sweeper->hurried) > 0 ? 0 : MAX(SHORTEST_ROUND / count, SHORTEST_PAUSE);
    timer_start(sweeper->timer, sweeper->last_failed ? MAX(pause, PAUSE_AFTER_FAILURE) : pause);
}

/* One failure is no news: the LCD may be a moment behind. */
static void on_reconciled(void *context, json_t *result, const struct fault *fault) {
    (void)result;
    struct sweeper *sweeper = context;
    AUTO_FREE char *subject = sweeper->subject;
    sweeper->subject = NULL;
    if (sweeper->workspace->closing)
        return;
    if (!fault || json_object_get(sweeper->failed, subject))
        failures_note(sweeper->failures, subject, fault);
    if (fault)
        json_object_set_new(sweeper->failed, subject, json_true());
    else
        json_object_del(sweeper->failed, subject);
    if (fault && sweeper->is_hurried)
        sweeper_hurry(sweeper, subject);
    sweeper->last_failed = fault;
    plan_next(sweeper);
}

/* A hurried watch that keeps failing gets only every other turn. */
static const struct watch *next_watch(struct sweeper *sweeper) {
    const struct registry *registry = sweeper->workspace->registry;
    const char *subject = json_object_iter_key(json_object_iter(sweeper->hurried));
    sweeper->is_hurried = subject && !(sweeper->is_hurried && sweeper->last_failed);
    if (sweeper->is_hurried) {
        AUTO_FREE char *copy = copy_string(subject);
        json_object_del(sweeper->hurried, copy);
        return registry_by_subject(registry, copy);
    }
    size_t count = registry_count(registry);
    return count > 0 ? registry_at(registry, sweeper->cursor++ % count) : NULL;
}

static void take_turn(void *context) {
    struct sweeper *sweeper = context;
    /* During a catch-up, the same rows would be read again and again before they can be settled. */
    if (!scanner_is_caught_up(sweeper->workspace->scanner)) {
        timer_start(sweeper->timer, PAUSE_AFTER_FAILURE);
        return;
    }
    const struct watch *watch = next_watch(sweeper);
    if (!watch || !workspace_may_read_unasked(sweeper->workspace, watch)) {
        plan_next(sweeper);
        return;
    }
    sweeper->subject = copy_string(watch->subject);
    reconcile(sweeper->workspace, sweeper->waiting, watch,
              (struct reconcile_request){.expects_few = true},
              (struct reply){on_reconciled, sweeper});
}

void sweeper_hurry(struct sweeper *sweeper, const char *subject) {
    if (!workspace_has_trusted_lcd(sweeper->workspace))
        return;
    json_object_set_new(sweeper->hurried, subject, json_true());
    if (!sweeper->subject)
        timer_fire_by(sweeper->timer, clock_now() + PAUSE_AFTER_FAILURE);
}

struct sweeper *sweeper_new(struct workspace *workspace, struct waiting *waiting,
                            struct failures *failures) {
    struct sweeper *sweeper = NEW(struct sweeper);
    *sweeper = (struct sweeper){.workspace = workspace,
                                .waiting = waiting,
                                .failures = failures,
                                .hurried = json_object(),
                                .failed = json_object()};
    sweeper->timer = timer_new(workspace->lcd->loop, take_turn, sweeper);
    if (workspace_has_trusted_lcd(workspace))
        timer_start(sweeper->timer, PAUSE_AFTER_FAILURE);
    return sweeper;
}

void sweeper_free(struct sweeper *sweeper) {
    timer_free(sweeper->timer);
    json_decref(sweeper->hurried);
    json_decref(sweeper->failed);
    free(sweeper);
}
