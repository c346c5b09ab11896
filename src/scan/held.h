/* Blocks with counter-mode attributes that arrived while a lower height was open.
 *
 * A counter can only be recognised near the ones before it, so these are matched again, in the
 * chain's order, once everything below them is read. A confirmed block is matched a last time once
 * everything below it is confirmed too, since one operator may have left counters out. They wait in
 * the store: their own height counts as read, and fetching it again would tell the node which
 * contract we watch. */
#pragma once

#include "feed/queue.h"
#include "model/registry.h"
#include "scan/by_height.h"

/* Keeps what the watched contracts with counters emitted, if anything. */
void held_put(struct by_height *held, const struct registry *registry,
              const struct delivery *block);

/* The lowest one whose turn has come, or NULL. It stays until held_drop(). */
struct delivery *held_next(struct by_height *held, const struct coverage *coverage);
void held_drop(struct by_height *held, const struct delivery *block);
