/* What could not be recovered becomes a record, and stays in the watch's status until it is filled,
 * reconciled or dismissed. Where a function returns true, a watch needs a refresh to find its
 * counters again. */
#pragma once

#include "model/registry.h"

/* Takes heights that were read after all out of every watch's gaps. */
void gaps_fill(struct registry *registry, const struct ranges *heights);

/* For heights that no endpoint could supply. */
bool gaps_report_heights(struct registry *registry, struct coverage *coverage,
                         struct range heights);

/* Saves the watches whose gaps the two functions above have changed. */
void gaps_save(struct registry *registry);

/* For counters that a contract had used by a height below `lowest_open`, and that were never seen.
 * `ret_awaited` is the lowest height that a counter still waits for, or UINT64_MAX. */
bool gaps_report_counters(struct registry *registry, uint64_t lowest_open, uint64_t *ret_awaited);

/* The heights that any watch lacks because no endpoint had them. Missing counters are not among
 * them: to fetch those blocks again would show a node that it had stripped one of ours. */
struct ranges gaps_of_all(const struct registry *registry);
