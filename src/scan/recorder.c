#include "scan/recorder.h"

#include <ctype.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/sha256.h"
#include "base/text.h"
#include "record/snip20.h"
#include "record/wording.h"
#include "scan/by_height.h"
#include "store/records.h"

struct recorder {
    struct registry *registry;
    struct by_height unconfirmed; /* under their ids: where each was found */
    bool block_is_confirmed;
};

struct record_id {
    char hex[2 * SHA256_SIZE + 1];
};

/* SHA-256 of the lines chain id, subject, kind and `what`. Stored ids depend on this exact form.
 * The kind is in it so that a `possible` never stands in the way of the real notification. */
static struct record_id id_for(struct store *store, const struct watch *watch, const char *kind,
                               const char *what) {
    AUTO_FREE char *text =
        format("%s\n%s\n%s\n%s", store_chain_id(store), watch->subject, kind, what);
    uint8_t digest[SHA256_SIZE];
    sha256(text, strlen(text), digest);
    struct record_id id;
    sodium_bin2hex(id.hex, sizeof(id.hex), digest, sizeof(digest));
    return id;
}

/* NULL if the store has it already. */
static json_t *begin_as(struct store *store, const struct watch *watch, const char *kind,
                        struct record_id id) {
    if (store_has_record(store, id.hex))
        return NULL;
    return json_pack("{s:s, s:s, s:s, s:s, s:s}", "id", id.hex, "kind", kind, "watch", watch->name,
                     "account", watch_account(watch), "contract", watch->contract->address);
}

static json_t *begin(struct store *store, const struct watch *watch, const char *kind,
                     const char *what) {
    return begin_as(store, watch, kind, id_for(store, watch, kind, what));
}

static void put_channel(json_t *record, const struct snip52_channel *channel) {
    json_put_text(record, "channel", snip52_channel_name(channel));
    json_put_text(record, "mode", snip52_mode_name(snip52_channel_mode(channel)));
}

static void put_time(json_t *record, int64_t time) {
    char text[DATE_TEXT_SIZE];
    json_put_text(record, "time", date_format(time, text));
}

static void finish(struct store *store, const struct watch *watch, json_t *record,
                   struct new_record where) {
    AUTO_FREE char *summary = wording_summary(record, contract_token(watch->contract));
    json_put_text(record, "summary", summary);
    /* Escaping all but ASCII keeps a contract's control characters out of whatever shows the line.
     */
    AUTO(wipe_indirect)
    char *json =
        must(json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(4)));
    where.id = json_text_at(record, "id");
    where.keys = (struct record_keys){watch->name, watch->subject, json_text_at(record, "channel")};
    where.json = json;
    store_append(store, &where);
}

static char *reconciled_mark(const struct watch *watch, uint64_t height) {
    return format("%s %" PRIu64, watch->subject, height);
}

static void put_txhash(char ret[2 * SNIP52_TXHASH_SIZE + 1], const struct tx *tx) {
    sodium_bin2hex(ret, 2 * SNIP52_TXHASH_SIZE + 1, tx->hash, sizeof(tx->hash));
    for (char *digit = ret; *digit; digit++)
        *digit = (char)toupper(*digit);
}

struct recorder *recorder_new(struct registry *registry) {
    struct recorder *recorder = NEW(struct recorder);
    recorder->registry = registry;
    by_height_load(&recorder->unconfirmed, registry->store, SHELF_UNCONFIRMED);
    return recorder;
}

void recorder_free(struct recorder *recorder) {
    by_height_clear(&recorder->unconfirmed);
    free(recorder);
}

void recorder_begin_block(struct recorder *recorder, bool confirmed) {
    recorder->block_is_confirmed = confirmed;
}

/* The members that say where it was found. */
static json_t *place_of(const struct match *match, const char *txhash) {
    json_t *place = json_object();
    put_channel(place, match->channel);
    if (snip52_channel_mode(match->channel) == SNIP52_MODE_COUNTER)
        json_put_digits(place, "counter", match->counter);
    json_put_number(place, "height", match->tx->height);
    put_time(place, match->tx->time);
    json_put_text(place, "txhash", txhash);
    return place;
}

static void finish_match(struct store *store, const struct match *match, json_t *record,
                         json_t *place, json_t *fields, bool may_be_exact) {
    const struct watch *watch = match->watch;
    json_object_update(record, place);
    json_object_update_missing(record, fields);
    if (text_equal(json_text_at(fields, "kind"), "notification") &&
        contract_token(watch->contract)) {
        AUTO_FREE char *mark = reconciled_mark(watch, match->tx->height);
        snip20_annotate(record, contract_token(watch->contract), store_has_mark(store, mark));
    }
    json_t *transfer = json_object_get(record, "transfer");
    if (transfer && !may_be_exact)
        json_object_set_new(transfer, "exact", json_false());
    finish(store, watch, record,
           (struct new_record){.height = match->tx->height, .time = match->tx->time});
}

static char *attribute_text(const struct match *match) {
    char txhash[2 * SNIP52_TXHASH_SIZE + 1];
    put_txhash(txhash, match->tx);
    return format("%s\n%zu\n%s", txhash, match->position, snip52_channel_name(match->channel));
}

/* All that the operator said is in this id, so only the same word from another confirms it. */
static struct record_id unconfirmed_id(struct store *store, const struct match *match,
                                       const char *kind) {
    AUTO_FREE char *what = attribute_text(match);
    AUTO_FREE char *claim =
        format("%s\n%s\n%" PRIu64 "\n%s", what, kind, match->tx->height, match->value);
    return id_for(store, match->watch, "unconfirmed", claim);
}

uint64_t record_seq_of(struct store *store, const struct match *match, const char *kind) {
    AUTO_FREE char *what = attribute_text(match);
    uint64_t seq = store_seq_of(store, id_for(store, match->watch, kind, what).hex);
    return seq ? seq : store_seq_of(store, unconfirmed_id(store, match, kind).hex);
}

void recorder_take(struct recorder *recorder, const struct match *match, json_t *fields) {
    struct store *store = recorder->registry->store;
    const struct watch *watch = match->watch;
    const char *kind = json_text_at(fields, "kind");
    uint64_t height = match->tx->height;
    char txhash[2 * SNIP52_TXHASH_SIZE + 1];
    put_txhash(txhash, match->tx);
    AUTO_FREE char *what = attribute_text(match);
    struct record_id id = id_for(store, watch, kind, what);
    bool known = store_has_record(store, id.hex) ||
                 (!text_equal(kind, "notification") &&
                  store_has_record(store, id_for(store, watch, "notification", what).hex));

    struct record_id claim_id = unconfirmed_id(store, match, kind);
    json_auto_t *place = place_of(match, txhash), *record = NULL;
    if (!recorder->block_is_confirmed) {
        if (known || !(record = begin_as(store, watch, kind, claim_id)))
            return;
        json_object_set_new(record, "unconfirmed", json_true());
        by_height_put(&recorder->unconfirmed, height, claim_id.hex,
                      json_pack("{s:s, s:s, s:I, s:O}", "id", claim_id.hex, "subject",
                                watch->subject, "time", (json_int_t)match->tx->time, "place",
                                place));
    } else if (by_height_drop(&recorder->unconfirmed, height, claim_id.hex)) {
        /* Under the id that it would have had at first, so that no rescan brings it again. */
        record = known ? begin(store, watch, "confirmed", claim_id.hex)
                       : begin_as(store, watch, "confirmed", id);
        json_object_set_new(record, "resolves", json_pack("[s]", claim_id.hex));
    } else if (!known) {
        record = begin_as(store, watch, kind, id);
    }
    if (record)
        finish_match(store, match, record, place, fields, recorder->block_is_confirmed && !known);
}

bool recorder_awaits(const struct recorder *recorder, struct range heights) {
    return by_height_any(&recorder->unconfirmed, heights);
}

/* A watch that no longer listens to the channel has not looked for it, and so has nothing to say.
 */
static void retract(struct recorder *recorder, const json_t *claim) {
    const char *subject = json_text_at(claim, "subject");
    const struct watch *watch = subject ? registry_by_subject(recorder->registry, subject) : NULL;
    json_t *place = json_object_get(claim, "place");
    int channel =
        watch ? contract_find_channel(watch->contract, json_text_at(place, "channel")) : -1;
    if (channel < 0 || !seeds_present(&watch->seeds, (unsigned)channel))
        return;
    struct store *store = recorder->registry->store;
    json_auto_t *record = begin(store, watch, "retracted", json_text_at(claim, "id"));
    if (!record)
        return;
    json_object_update(record, place);
    json_object_set_new(record, "resolves", json_pack("[s]", json_text_at(claim, "id")));
    finish(store, watch, record,
           (struct new_record){.height = json_number_at(place, "height"),
                               .time = (int64_t)json_number_at(claim, "time")});
}

bool recorder_retract(struct recorder *recorder, struct range heights, uint64_t deadline) {
    while (recorder_awaits(recorder, heights)) {
        if (clock_now() > deadline)
            return false;
        json_auto_t *claim = by_height_take(&recorder->unconfirmed, heights);
        retract(recorder, claim);
    }
    return true;
}

static void finish_gap(struct store *store, const struct watch *watch, json_t *record,
                       struct range heights) {
    int64_t now = time(NULL);
    put_time(record, now);
    json_put_number(record, "from", heights.first);
    json_put_number(record, "to", heights.last);
    finish(store, watch, record, (struct new_record){.height = heights.last, .time = now});
}

void record_gap(struct store *store, const struct watch *watch, struct range heights) {
    AUTO_FREE char *what = format("%" PRIu64 "\n%" PRIu64, heights.first, heights.last);
    json_auto_t *record = begin(store, watch, "gap", what);
    if (record)
        finish_gap(store, watch, record, heights);
}

void record_counter_gap(struct store *store, const struct watch *watch,
                        const struct snip52_channel *channel, struct range counters,
                        struct range heights) {
    AUTO_FREE char *what = format("%" PRIu64 "\n%" PRIu64 "\n%s", counters.first, counters.last,
                                  snip52_channel_name(channel));
    json_auto_t *record = begin(store, watch, "gap", what);
    if (!record)
        return;
    put_channel(record, channel);
    json_t *numbers = json_object();
    json_put_digits(numbers, "from", counters.first);
    json_put_digits(numbers, "to", counters.last);
    json_object_set_new(record, "counters", numbers);
    finish_gap(store, watch, record, heights);
}

bool record_reconciled(struct store *store, const struct watch *watch,
                       const struct reconciled *movement) {
    AUTO_FREE char *what =
        format("%" PRIu64 "\n%s\n%s", movement->height, movement->direction, movement->name);
    json_auto_t *record = begin(store, watch, "reconciled", what);
    if (!record)
        return false;
    json_put_number(record, "height", movement->height);
    put_time(record, movement->time);
    json_object_set(record, "data", movement->data);
    json_object_set(record, "resolves", movement->resolves);
    json_object_set_new(record, "transfer",
                        snip20_transfer(movement->direction, json_text_at(movement->data, "amount"),
                                        true, contract_token(watch->contract)));
    AUTO_FREE char *mark = reconciled_mark(watch, movement->height);
    finish(store, watch, record,
           (struct new_record){.mark = mark, .height = movement->height, .time = movement->time});
    return true;
}
