/* Tests one transaction against every watch of the contracts in it, and records what it finds. */
#pragma once

#include "model/progress.h"
#include "model/registry.h"
#include "net/tx.h"

/* Zero it and set the first three. */
struct matching {
    const struct tx *tx;
    bool for_all;       /* its height is new to the chain's ledger, not only to a look back */
    bool counters_only; /* it was held, and the rest is done */
    size_t emission, place;
    uint64_t removals;
};

/* Returns true once the transaction is done. At `deadline` it returns false, to be called again. */
bool matcher_run(struct matching *matching, struct registry *registry,
                 const struct progress *progress, uint64_t deadline);
