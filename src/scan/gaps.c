#include "scan/gaps.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/timer.h"
#include "scan/recorder.h"
#include "store/records.h"

#define STALLS_TO_FIRST_RETRY 20
#define LONGEST_RETRY_PAUSE (24 * HOUR)

struct gaps {
    struct registry *registry;
    struct ranges heights; /* of all watches, or more */
    struct ranges filled;  /* and not yet taken out of the watches' gaps */
    bool unsaved;
    uint64_t records, records_after; /* appended, and the store's last seq at the time */
    struct timer *retry_timer;
    uint64_t retry_pause;
    void (*retry)(void *context, const struct ranges *heights);
    void *context;
};

static void gather_heights(struct gaps *gaps) {
    ranges_clear(&gaps->heights);
    for (size_t i = 0; i < registry_count(gaps->registry); i++)
        ranges_add_within(&gaps->heights, &registry_at(gaps->registry, i)->needs.gaps,
                          (struct range){1, UINT64_MAX});
}

static void apply_filled(struct gaps *gaps) {
    for (size_t i = 0; gaps->filled.count > 0 && i < registry_count(gaps->registry); i++) {
        struct needs *needs = &registry_at(gaps->registry, i)->needs;
        uint64_t before = ranges_size(&needs->gaps);
        ranges_remove_all(&needs->gaps, &gaps->filled);
        needs->unsaved |= ranges_size(&needs->gaps) < before;
    }
    ranges_remove_all(&gaps->heights, &gaps->filled);
    ranges_clear(&gaps->filled);
}

static void plan_retry(struct gaps *gaps) {
    if (gaps->heights.count > 0 && !timer_running(gaps->retry_timer))
        timer_start(gaps->retry_timer, clock_jitter(gaps->retry_pause));
}

/* An endpoint may get its history back, or a balancer may choose another backend. */
static void on_retry_due(void *context) {
    struct gaps *gaps = context;
    apply_filled(gaps);
    gather_heights(gaps);
    if (gaps->heights.count > 0)
        gaps->retry(gaps->context, &gaps->heights);
    gaps->retry_pause = MIN(2 * gaps->retry_pause, LONGEST_RETRY_PAUSE);
    plan_retry(gaps);
}

struct gaps *gaps_new(sd_event *loop, struct registry *registry, uint64_t stall_timeout,
                      void (*retry)(void *context, const struct ranges *heights), void *context) {
    struct gaps *gaps = NEW(struct gaps);
    *gaps = (struct gaps){.registry = registry,
                          .retry_timer = timer_new(loop, on_retry_due, gaps),
                          .retry_pause = STALLS_TO_FIRST_RETRY * stall_timeout,
                          .retry = retry,
                          .context = context};
    gather_heights(gaps);
    plan_retry(gaps);
    return gaps;
}

void gaps_free(struct gaps *gaps) {
    timer_free(gaps->retry_timer);
    ranges_clear(&gaps->heights);
    ranges_clear(&gaps->filled);
    free(gaps);
}

static bool report_to(struct registry *registry, struct watch *watch,
                      const struct coverage *coverage) {
    AUTO(ranges_clear) struct ranges lost = coverage_lose(coverage, &watch->needs);
    if (lost.count == 0)
        return false;
    for (size_t i = 0; i < lost.count; i++)
        record_gap(registry->store, watch, lost.runs[i]);
    /* Outside a look back, the counters that follow may be too far from the last one seen. */
    ranges_keep(&lost, &coverage->unread);
    if (watch->counter_count > 0 && lost.count > 0)
        watch_recheck_from(watch, lost.runs[0].last + 1);
    /* A first gap is saved here, within the slice. Further ones may be hundreds in a row. */
    if (watch->needs.gaps.count == 1)
        registry_save(registry, watch);
    else
        watch->needs.unsaved = true;
    return watch->recheck_from;
}

static bool report_to_all(struct registry *registry, const struct coverage *coverage,
                          struct gap_walk *walk, uint64_t deadline) {
    /* A removal moves watches to earlier places. Reporting twice repeats nothing. */
    if (walk->removals != registry->removals)
        walk->place = 0;
    walk->removals = registry->removals;
    while (walk->place < registry_count(registry)) {
        walk->needs_refresh |= report_to(registry, registry_at(registry, walk->place++), coverage);
        if (walk->place < registry_count(registry) && clock_now() > deadline)
            return false;
    }
    return true;
}

bool gaps_report(struct gaps *gaps, const struct coverage *coverage, struct range heights,
                 struct gap_walk *walk, uint64_t deadline) {
    const struct store *store = gaps->registry->store;
    uint64_t others = store_count_uncommitted(store) - gaps_count_uncommitted(gaps);
    apply_filled(gaps);
    bool done = report_to_all(gaps->registry, coverage, walk, deadline);
    gaps->records = store_count_uncommitted(store) - others;
    gaps->records_after = store_last_seq(store);
    gaps->unsaved = true;
    ranges_add(&gaps->heights, heights);
    plan_retry(gaps);
    return done;
}

bool gaps_fill(struct gaps *gaps, struct range heights) {
    if (!ranges_overlap(&gaps->heights, heights))
        return false;
    ranges_add(&gaps->filled, heights);
    gaps->unsaved = true;
    return true;
}

void gaps_save(struct gaps *gaps) {
    apply_filled(gaps);
    for (size_t i = 0; gaps->unsaved && i < registry_count(gaps->registry); i++) {
        struct watch *watch = registry_at(gaps->registry, i);
        if (watch->needs.unsaved)
            registry_save(gaps->registry, watch);
        watch->needs.unsaved = false;
    }
    gaps->unsaved = false;
}

uint64_t gaps_count_unsaved(const struct gaps *gaps) {
    return gaps->unsaved ? gaps->heights.count * registry_count(gaps->registry) : 0;
}

/* Any commit takes them along, and moves the last seq. */
uint64_t gaps_count_uncommitted(const struct gaps *gaps) {
    return gaps->records_after == store_last_seq(gaps->registry->store) ? gaps->records : 0;
}
