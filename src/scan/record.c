#include "scan/record.h"

#include <ctype.h>
#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/sha256.h"
#include "base/text.h"
#include "record/snip20.h"
#include "record/wording.h"
#include "store/records.h"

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
static json_t *begin(struct store *store, const struct watch *watch, const char *kind,
                     const char *what) {
    struct record_id id = id_for(store, watch, kind, what);
    if (store_has_record(store, id.hex))
        return NULL;
    return json_pack("{s:s, s:s, s:s, s:s, s:s}", "id", id.hex, "kind", kind, "watch", watch->name,
                     "account", watch_account(watch), "contract", watch->contract->address);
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

void record_match(struct store *store, const struct match *match, json_t *fields) {
    json_auto_t *owned_fields = fields;
    const struct watch *watch = match->watch;
    const struct tx *tx = match->tx;
    char txhash[2 * SNIP52_TXHASH_SIZE + 1];
    put_txhash(txhash, tx);
    AUTO_FREE char *what =
        format("%s\n%zu\n%s", txhash, match->position, snip52_channel_name(match->channel));
    bool certain = text_equal(json_text_at(fields, "kind"), "notification");
    if (!certain && store_has_record(store, id_for(store, watch, "notification", what).hex))
        return;
    json_auto_t *record = begin(store, watch, json_text_at(fields, "kind"), what);
    if (!record)
        return;

    put_channel(record, match->channel);
    if (snip52_channel_mode(match->channel) == SNIP52_MODE_COUNTER)
        json_put_digits(record, "counter", match->counter);
    json_put_number(record, "height", tx->height);
    put_time(record, tx->time);
    json_put_text(record, "txhash", txhash);
    json_object_update(record, owned_fields);
    if (certain && contract_token(watch->contract)) {
        AUTO_FREE char *mark = reconciled_mark(watch, tx->height);
        snip20_annotate(record, contract_token(watch->contract), store_has_mark(store, mark));
    }
    finish(store, watch, record, (struct new_record){.height = tx->height, .time = tx->time});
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
