/* Counter-mode attributes that arrived while a lower height was open.
 *
 * A counter can only be recognised near the ones before it, so these are matched again, in the
 * chain's order, once everything below them is done. They wait in the store: their own height
 * counts as scanned, and fetching it again would tell the node which contract we watch. */
#pragma once

#include "base/sorted.h"
#include "net/tx.h"
#include "store/items.h"

struct held {
    struct store *store;
    struct sorted names; /* which sort in the chain's order */
};

void held_load(struct held *held, struct store *store);
void held_clear(struct held *held);

void held_put(struct held *held, const struct tx *tx, const struct emission *emission);

/* Whether there is one at or below `height`. */
bool held_has_any(const struct held *held, uint64_t height);

/* The earliest one, if it is at or below `height`; else NULL. It stays until held_drop(). */
struct tx *held_first(struct held *held, uint64_t height);
void held_drop(struct held *held, const struct tx *tx);
