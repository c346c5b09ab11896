#include "scan/gaps.h"

#include <sys/param.h>

#include "base/memory.h"
#include "scan/record.h"

/* A rescan of heights that a watch has been through before has lost nothing there. */
static struct ranges lost_by(const struct watch *watch, const struct progress *progress,
                             struct range heights) {
    struct ranges lost = {0};
    heights.first = MAX(heights.first, watch->first_height);
    ranges_add_missing(&lost, progress->scanned, heights);
    if (progress_is_looking_back(progress, watch->look_back.job))
        ranges_add_within(&lost, &watch->look_back.unread, heights);
    return lost;
}

static void recheck_from(struct watch *watch, uint64_t height) {
    watch->recheck_from = watch->recheck_from ? MIN(watch->recheck_from, height) : height;
    watch->refresh_at = 0;
}

static bool report_to(struct watch *watch, struct store *store, const struct progress *progress,
                      struct range heights) {
    AUTO(ranges_clear) struct ranges lost = lost_by(watch, progress, heights);
    if (lost.count == 0)
        return false;
    for (size_t i = 0; i < lost.count; i++) {
        record_gap(store, watch, lost.runs[i]);
        ranges_add(&watch->gaps, lost.runs[i]);
    }
    ranges_remove(&watch->look_back.unread, heights);
    if (watch->counter_count > 0 &&
        !snip52_ledger_has(progress->scanned, lost.runs[lost.count - 1].last))
        recheck_from(watch, heights.last + 1);
    watch_save(watch, store);
    return watch->recheck_from;
}

bool gaps_report_heights(struct registry *registry, const struct progress *progress,
                         struct range heights) {
    bool refresh = false;
    for (size_t i = 0; i < registry_count(registry); i++)
        refresh |= report_to(registry_at(registry, i), registry->store, progress, heights);
    return refresh;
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
    for (size_t i = 0; i < lost->count; i++)
        record_counter_gap(store, watch, watch->contract->channels[counter->channel], lost->runs[i],
                           heights);
    snip52_ledger_add(counter->consumed, 0, counter->reported - 1);
    counter_forget_ids(counter);
    ranges_add(&watch->gaps, heights);
}

/* Counters after a long run of missing ones went unrecognised, so their blocks are read once more.
 * Not after a short run: a node could strip one attribute, and learn from the look back whose it
 * was. */
static void settle(struct watch *watch, struct counter *counter, struct store *store) {
    AUTO(ranges_clear) struct ranges lost = {0};
    ranges_add_missing(&lost, counter->consumed, (struct range){0, counter->reported - 1});
    if (counter->searched_for != counter->reported && has_run_past_window(&lost))
        recheck_from(watch, counter->whole_at + 1);
    else
        give_up_counters(watch, counter, &lost, store);
    counter->searched_for = counter->reported;
    watch_save(watch, store);
}

bool gaps_report_counters(struct registry *registry, uint64_t lowest_open, uint64_t *ret_awaited) {
    bool refresh = false;
    *ret_awaited = UINT64_MAX;
    for (size_t i = 0; i < registry_count(registry); i++) {
        struct watch *watch = registry_at(registry, i);
        for (size_t j = 0; j < watch->counter_count && !watch->recheck_from; j++) {
            struct counter *counter = &watch->counters[j];
            if (counter_is_owed(counter) && counter->reported_at < lowest_open)
                settle(watch, counter, registry->store);
            else if (counter_is_owed(counter))
                *ret_awaited = MIN(*ret_awaited, counter->reported_at);
            refresh |= watch->recheck_from > 0;
        }
    }
    return refresh;
}
