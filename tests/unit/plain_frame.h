/* The yardstick for the daemon's reader of Tx frames: the same rules, applied to a complete parse.
 */
#pragma once

#include "net/tx.h"

/* Both give {"height", "index", "hash", "callers", "emissions"}, so json_equal() compares them.
 * NULL stands for no transaction. */
json_t *describe_tx(const struct tx *tx);
json_t *describe_parsed_frame(const json_t *frame);
