/* The records that a hook of payments or records has yet to deliver, oldest first.
 *
 * The store is the queue, so an outbox is a position and a count however long its hook is dead. The
 * position is saved within a second: a kill repeats a few deliveries and skips none. */
#pragma once

#include "api/service.h"
#include "hooks/settings.h"
#include "outputs/choice.h"

struct outbox;

/* Needs the store. A hook that the store does not know starts after the last record. */
struct outbox *outbox_new(struct service *service, const struct hook_settings *settings);
void outbox_free(struct outbox *outbox);

/* Counts some of the new records. Returns whether to call again on the next turn. */
bool outbox_count(struct outbox *outbox);
uint64_t outbox_backlog(const struct outbox *outbox);

/* The oldest record, for the caller to release. NULL if there is none, or none was reached yet. */
json_t *outbox_oldest(struct outbox *outbox, bool *ret_call_again);

/* The last seq that needs no delivery any more. */
uint64_t outbox_position(const struct outbox *outbox);

/* The record that outbox_oldest() gave has arrived. Ignored after an outbox_rewind(). */
void outbox_delivered(struct outbox *outbox);

/* Takes up every record after `seq` again. It never skips one. */
void outbox_rewind(struct outbox *outbox, uint64_t seq);

/* Call when a watch was added, renamed or removed. */
void outbox_watches_changed(struct outbox *outbox, bool removed);

/* Saves what a failed store has dropped. A new hook that it never heard of would otherwise start
 * anew after a restart, and skip what waits. */
void outbox_store_recovered(struct outbox *outbox);

const struct choice *outbox_choice(const struct outbox *outbox);
