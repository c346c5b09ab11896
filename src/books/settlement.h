/* Sets a watch's records against the token's history, block by block, and appends the difference.
 */
#pragma once

#include "books/movements.h"
#include "model/registry.h"

struct settlement {
    const struct watch *watch;
    struct movements *movements;
    struct range heights; /* scanned ones */
    uint64_t known;       /* the history is complete up to this height */
};

/* Fails with FAULT_UNAVAILABLE if the records show more than the history. A block where they do is
 * left alone, and does not hold up the others. */
bool settlement_run(struct store *store, const struct settlement *settlement,
                    uint64_t *ret_appended, struct fault *fault);
