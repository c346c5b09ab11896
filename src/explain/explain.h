/* Says why a transaction did or did not notify the watches, for the authors of contracts. It reads
 * the transaction from one node, shows no seed, and changes nothing. docs/contracts.md has the
 * shape of the result. */
#pragma once

#include "base/reply.h"
#include "engine/engine.h"

/* `txhash` is as the user typed it. With NULL for `watch`, all of the transaction's contracts'
 * watches are explained, up to a limit. */
void explain_transaction(struct engine *engine, const char *txhash, const struct watch *watch,
                         struct reply reply);
