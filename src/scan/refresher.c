#include "scan/refresher.h"

#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/timer.h"
#include "scan/refresh.h"

#define QUERY_SPACING (100 * MILLISECOND)
#define FEW_WATCHES 50
#define LONGEST_RETRY (10 * MINUTE)
#define LONGEST_PAUSE MINUTE
/* Starts a watch's back-off at about a second. */
#define BACKOFF_HEAD_START 4

struct refresher {
    struct engine *engine;
    struct timer *timer;
    uint64_t not_before, started_at;
    size_t cursor;
    unsigned failures; /* in a row, over all watches */
    bool asking, checking;
};

static void wake_at(struct refresher *refresher, uint64_t when) {
    if (!refresher->asking)
        timer_fire_by(refresher->timer, MAX(when, refresher->not_before));
}

void refresher_wake(struct refresher *refresher) {
    size_t count = registry_count(&refresher->engine->registry);
    refresher->checking = count > 0 && count <= FEW_WATCHES;
    wake_at(refresher, 0);
}

void refresher_retry_failing(struct refresher *refresher) {
    const struct registry *registry = &refresher->engine->registry;
    for (size_t i = 0; i < registry_count(registry); i++)
        if (registry_at(registry, i)->health == HEALTH_FAILING)
            registry_at(registry, i)->refresh_at = 0;
    refresher->not_before = 0;
    refresher_wake(refresher);
}

void refresher_schedule(struct refresher *refresher, struct watch *watch, bool answered) {
    uint64_t interval = refresher->engine->network->refresh_interval;
    watch->refresh_failures = answered ? 0 : watch->refresh_failures + 1;
    watch->refresh_at =
        clock_now() + (answered ? clock_jitter(interval)
                                : clock_backoff(watch->refresh_failures + BACKOFF_HEAD_START,
                                                MIN(interval, LONGEST_RETRY)));
    wake_at(refresher, watch->refresh_at);
}

static bool any_unchecked(const struct registry *registry) {
    for (size_t i = 0; i < registry_count(registry); i++)
        if (registry_at(registry, i)->refresh_at == 0)
            return true;
    return false;
}

static void on_refreshed(void *context, const struct refreshed *refreshed) {
    struct refresher *refresher = context;
    struct engine *engine = refresher->engine;
    bool lcd_down = refreshed->fault && refreshed->fault->kind == FAULT_UNAVAILABLE;
    refresher->asking = false;
    refresher->failures = lcd_down ? refresher->failures + 1 : 0;
    refresher->not_before = refresher->started_at + MAX(refreshed->queries, 1) * QUERY_SPACING;
    if (lcd_down)
        refresher->not_before =
            clock_now() + clock_backoff(refresher->failures,
                                        MIN(engine->network->refresh_interval, LONGEST_PAUSE));
    refresher->checking = refresher->checking && !lcd_down && any_unchecked(&engine->registry);
    wake_at(refresher, 0);
    engine->hooks.progressed(engine->hooks.context);
}

/* The search goes on from where it stopped, so that no watch can starve the others. */
static void on_timer(void *context) {
    struct refresher *refresher = context;
    struct engine *engine = refresher->engine;
    size_t count = registry_count(&engine->registry);
    uint64_t now = clock_now(), soonest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct watch *watch = registry_at(&engine->registry, refresher->cursor++ % count);
        soonest = MIN(soonest, watch->refresh_at);
        if (watch->refresh_at > now)
            continue;
        refresher->asking = true;
        refresher->started_at = now;
        refresh_now(engine, watch, on_refreshed, refresher);
        return;
    }
    refresher->checking = false;
    if (count > 0)
        wake_at(refresher, soonest);
    engine->hooks.progressed(engine->hooks.context);
}

bool refresher_is_checking(const struct refresher *refresher) {
    return refresher->checking;
}

struct refresher *refresher_new(struct engine *engine) {
    struct refresher *refresher = NEW(struct refresher);
    refresher->engine = engine;
    refresher->timer = timer_new(engine->loop, on_timer, refresher);
    /* From a random place, or frequent restarts would never reach the end of a long list. */
    refresher->cursor = randombytes_random();
    refresher_wake(refresher);
    return refresher;
}

void refresher_free(struct refresher *refresher) {
    timer_free(refresher->timer);
    free(refresher);
}
