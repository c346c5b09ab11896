/* Brings a store of an earlier format to STORE_FORMAT, in one transaction: after a kill it is
 * either untouched or done. */
#pragma once

#include "store/store.h"

bool migration_run(struct store *store, struct fault *fault);
