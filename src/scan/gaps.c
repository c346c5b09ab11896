#include "scan/gaps.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "scan/recorder.h"

void gaps_fill(struct registry *registry, const struct ranges *heights) {
    for (size_t i = 0; i < registry_count(registry); i++) {
        struct watch *watch = registry_at(registry, i);
        uint64_t before = ranges_size(&watch->needs.gaps);
        ranges_remove_all(&watch->needs.gaps, heights);
        watch->needs.unsaved |= ranges_size(&watch->needs.gaps) < before;
    }
}

void gaps_save(struct registry *registry) {
    for (size_t i = 0; i < registry_count(registry); i++) {
        struct watch *watch = registry_at(registry, i);
        if (watch->needs.unsaved)
            registry_save(registry, watch);
        watch->needs.unsaved = false;
    }
}

struct ranges gaps_of_all(const struct registry *registry) {
    struct ranges gaps = {0};
    for (size_t i = 0; i < registry_count(registry); i++)
        ranges_add_within(&gaps, &registry_at(registry, i)->needs.gaps,
                          (struct range){1, UINT64_MAX});
    return gaps;
}

static void recheck_from(struct watch *watch, uint64_t height) {
    watch->recheck_from = watch->recheck_from ? MIN(watch->recheck_from, height) : height;
    watch->refresh_at = 0;
}

static bool report_to(struct registry *registry, struct watch *watch,
                      const struct coverage *coverage) {
    AUTO(ranges_clear) struct ranges lost = coverage_lose(coverage, &watch->needs);
    if (lost.count == 0)
        return false;
    for (size_t i = 0; i < lost.count; i++)
        record_gap(registry->store, watch, lost.runs[i]);
    /* The counters that follow may be too far from the last one seen. In a look back they are not.
     */
    ranges_keep(&lost, &coverage->unread);
    if (watch->counter_count > 0 && lost.count > 0)
        recheck_from(watch, lost.runs[0].last + 1);
    /* A first gap is saved here, within the slice. Further ones may be hundreds in a row. */
    if (watch->needs.gaps.count == 1)
        registry_save(registry, watch);
    else
        watch->needs.unsaved = true;
    return watch->recheck_from;
}

bool gaps_report_heights(struct registry *registry, const struct coverage *coverage,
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

static bool has_run_past_window(const struct ranges *lost) {
    for (size_t i = 0; i < lost->count; i++)
        if (lost->runs[i].last - lost->runs[i].first >= LOOK_AHEAD)
            return true;
    return false;
}

static void give_up_counters(struct watch *watch, struct counter *counter,
                             const struct ranges *lost, struct store *store) {
    struct range heights = {MIN(counter->whole_at + 1, counter->reported_at), counter->reported_at};
    /* Counted from before the watch's start, they need not be its own. */
    bool older_than_watch = counter->whole_at > 0 && counter->whole_at + 1 < watch->needs.start;
    for (size_t i = 0; i < lost->count && !older_than_watch; i++) {
        record_counter_gap(store, watch, watch->contract->channels[counter->channel], lost->runs[i],
                           heights);
        ranges_add(&counter->lost, lost->runs[i]);
        ranges_add(&counter->lost_heights, heights);
    }
    snip52_ledger_add(counter->consumed, 0, counter->reported - 1);
    counter_forget_ids(counter);
}

/* Counters after a long run of missing ones went unrecognised, so their blocks are read once more.
 * Not after a short run: a node could strip one attribute, and learn from the look back whose it
 * was. */
static void settle(struct watch *watch, struct counter *counter, struct registry *registry) {
    AUTO(ranges_clear) struct ranges lost = {0};
    ranges_add_missing(&lost, counter->consumed, (struct range){0, counter->reported - 1});
    if (counter->searched_for != counter->reported && has_run_past_window(&lost))
        recheck_from(watch, counter->whole_at + 1);
    else
        give_up_counters(watch, counter, &lost, registry->store);
    counter->searched_for = counter->reported;
    registry_save(registry, watch);
}

bool gaps_report_counters(struct registry *registry, uint64_t lowest_open, uint64_t *ret_awaited) {
    bool refresh = false;
    *ret_awaited = UINT64_MAX;
    for (size_t i = 0; i < registry_count(registry); i++) {
        struct watch *watch = registry_at(registry, i);
        for (size_t j = 0; j < watch->counter_count && !watch->recheck_from; j++) {
            struct counter *counter = &watch->counters[j];
            if (counter_is_owed(counter) && counter->reported_at < lowest_open)
                settle(watch, counter, registry);
            else if (counter_is_owed(counter))
                *ret_awaited = MIN(*ret_awaited, counter->reported_at);
            refresh |= watch->recheck_from > 0;
        }
    }
    return refresh;
}
