/* What a named consumer, or a hook, has acknowledged.
 *
 * Everything below a head is acknowledged. Seqs above it are bits in batches, each an item of its
 * own, so the cost of an acknowledgement does not depend on how far back the oldest open record is.
 * Open a consumer for one turn of the loop: it does not see later changes to the store. */
#pragma once

#include "base/ranges.h"
#include "store/items.h"

enum consumer_kind { CONSUMER_CLIENT, CONSUMER_HOOK };

struct consumer;

/* One that the store does not know has acknowledged nothing. */
struct consumer *consumer_open(struct store *store, enum consumer_kind kind, const char *name);
void consumer_close(struct consumer *consumer);

/* Whether the store lists it under its name. */
bool consumer_is_enrolled(const struct consumer *consumer);
enum consumer_kind consumer_kind(const struct consumer *consumer);

/* NULL for one of store format 1 that has not been saved since: that format kept only a hash. */
const char *consumer_name(const struct consumer *consumer);

/* An object that is saved along with it, for its owner to use. Borrowed. */
json_t *consumer_notes(struct consumer *consumer);

/* The first run of seqs from `from` on that are not acknowledged. The last one never ends, and
 * another that is long comes in parts. */
struct range consumer_open_run(struct consumer *consumer, uint64_t from);

/* The oldest record that is not acknowledged and not purged. It may be one that is yet to come. */
uint64_t consumer_oldest_open(struct consumer *consumer);

/* How many stored records are not acknowledged. */
uint64_t consumer_backlog(struct consumer *consumer);

/* These three change nothing in the store until consumer_save(). */
void consumer_acknowledge(struct consumer *consumer, uint64_t seq);
void consumer_acknowledge_through(struct consumer *consumer, uint64_t seq);
void consumer_reopen(struct consumer *consumer, struct range seqs);

void consumer_save(struct consumer *consumer);

/* Returns whether the store had it. */
bool consumer_erase(struct consumer *consumer);

/* All that the store has, of both kinds, in no order. */
struct consumers {
    struct consumer **items;
    size_t count;
};

struct consumers consumers_open(struct store *store);
void consumers_close(struct consumers *consumers);
