/* What a named consumer has acknowledged. */
#pragma once

#include <snip52/ledger.h>

#include "store/items.h"

/* A new consumer has acknowledged nothing. */
struct snip52_ledger *consumer_load(struct store *store, const char *name);

/* Acknowledges all of `seqs`, or on failure none. Gives the lowest seq that is still open. */
bool consumer_acknowledge(struct store *store, const char *name, const json_t *seqs,
                          uint64_t *ret_next, struct fault *fault);
