/* What could not be recovered becomes a record, and stays in the watch's status until it is closed.
 * Both functions return whether a watch now needs a refresh, to find its counters again. */
#pragma once

#include "model/progress.h"
#include "model/registry.h"

/* For heights that no endpoint could supply; call it before they are marked as done. */
bool gaps_report_heights(struct registry *registry, const struct progress *progress,
                         struct range heights);

/* For counters that a contract had used by a height below `lowest_open`, and that were never seen.
 * `ret_awaited` is the lowest height that a counter still waits for, or UINT64_MAX. */
bool gaps_report_counters(struct registry *registry, uint64_t lowest_open, uint64_t *ret_awaited);
