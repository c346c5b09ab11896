/* Sets a watch's records against the token's history, block by block, and appends the difference.
 */
#pragma once

#include "watch/movements.h"

struct settlement {
    const struct watch *watch;
    struct movements *movements;
    struct range heights; /* scanned ones */
    uint64_t known;       /* the history is complete up to this height */
};

/* Appends nothing, and fails with FAULT_UNAVAILABLE, if the records show more than the history. */
bool settlement_run(struct store *store, const struct settlement *settlement,
                    uint64_t *ret_appended, struct fault *fault);
