/* What could not be recovered becomes a record, and stays in the watch's status until it is closed.
 */
#pragma once

#include "watch/progress.h"
#include "watch/registry.h"

/* For heights that no endpoint could supply; call it before they are marked as done. Returns
 * whether any watch now needs a refresh, to learn how far its counters have moved. */
bool gaps_report_heights(struct registry *registry, const struct progress *progress,
                         struct range heights);

/* Reports the counters that a contract had used by a height below `lowest_open`, and that were
 * never seen. Returns the lowest height that a counter still waits for, or UINT64_MAX. */
uint64_t gaps_report_counters(struct registry *registry, uint64_t lowest_open);
