/* Makes records, and appends each to the store unless it has it. docs/records.md has their shape.
 */
#pragma once

#include "model/watch.h"
#include "net/tx.h"

/* One attribute that is a watch's. */
struct match {
    const struct watch *watch;
    const struct tx *tx;
    size_t position; /* among its contract's SNIP-52 attributes in the transaction */
    const struct snip52_channel *channel;
    uint64_t counter;
};

/* Takes over `fields`, which are notice_fields(). */
void record_match(struct store *store, const struct match *match, json_t *fields);

void record_gap(struct store *store, const struct watch *watch, struct range heights);
void record_counter_gap(struct store *store, const struct watch *watch,
                        const struct snip52_channel *channel, struct range counters,
                        struct range heights);

/* A movement of tokens that the token's history shows. */
struct reconciled {
    const char *name; /* tells it from the others of its block and direction */
    uint64_t height;
    int64_t time;
    const char *direction;
    json_t *data, *resolves;
};

/* Any notification of that block that is found later is not exact. Returns whether it was new. */
bool record_reconciled(struct store *store, const struct watch *watch,
                       const struct reconciled *movement);
