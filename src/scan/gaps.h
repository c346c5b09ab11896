/* What could not be recovered becomes a record, and stays in the watch's status until it is filled,
 * reconciled or dismissed. */
#pragma once

#include "model/registry.h"

/* Takes heights that were read after all out of every watch's gaps. */
void gaps_fill(struct registry *registry, const struct ranges *heights);

/* How far gaps_report_heights() has got. Zero at first. */
struct gap_walk {
    size_t place;
    uint64_t removals;
    bool needs_refresh; /* a watch has to find its counters again */
};

/* For the heights that are being read, when no endpoint could supply them. At `deadline` it returns
 * false, to be called again. */
bool gaps_report_heights(struct registry *registry, const struct coverage *coverage,
                         struct gap_walk *walk, uint64_t deadline);

/* Saves the watches whose gaps the two functions above have changed. */
void gaps_save(struct registry *registry);

/* For counters that a contract had used by a height below `lowest_open`, and that were never seen.
 * `ret_awaited` is the lowest height that a counter still waits for, or UINT64_MAX. Returns whether
 * a watch needs a refresh to find its counters again. */
bool gaps_report_counters(struct registry *registry, uint64_t lowest_open, uint64_t *ret_awaited);

/* The heights that any watch lacks because no endpoint had them. Missing counters are not among
 * them: to fetch those blocks again would show a node that it had stripped one of ours. */
struct ranges gaps_of_all(const struct registry *registry);
