/* Makes records, and appends each to the store unless it has it. docs/records.md has their shape.
 *
 * A record that rests on one operator's word is remembered until its block is confirmed. If the
 * same attribute is then found again, a `confirmed` record follows, and otherwise a `retracted`
 * one. */
#pragma once

#include "model/registry.h"
#include "net/tx.h"

/* One attribute that is a watch's. */
struct match {
    const struct watch *watch;
    const struct tx *tx;
    size_t position;   /* among its contract's SNIP-52 attributes in the transaction */
    const char *value; /* as emitted */
    const struct snip52_channel *channel;
    uint64_t counter;
};

struct recorder *recorder_new(struct registry *registry);
void recorder_free(struct recorder *recorder);

/* The matches that follow are all those of one block, in order. */
void recorder_begin_block(struct recorder *recorder, bool confirmed);
/* `fields` are notice_fields(). */
void recorder_take(struct recorder *recorder, const struct match *match, json_t *fields);

/* Whether a record of these heights is still unconfirmed. */
bool recorder_awaits(const struct recorder *recorder, struct range heights);
/* Retracts those records. At `deadline` it returns false, to be called again. */
bool recorder_retract(struct recorder *recorder, struct range heights, uint64_t deadline);

/* The seq of the match's record of that kind, confirmed or not; 0 if there is none. */
uint64_t record_seq_of(struct store *store, const struct match *match, const char *kind);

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
