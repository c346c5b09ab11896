#include "books/upgrade.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/watch.h"
#include "record/identity.h"
#include "record/snip20.h"
#include "store/records.h"

/* The counts only spare look-ups, so they can be forgotten at any time. */
#define EQUAL_COUNTS_MAX 4096

static char *free_movement_id(struct store *store, const char *subject, const json_t *record,
                              json_t *equal_counts) {
    const json_t *transfer = json_object_get(record, "transfer");
    AUTO_FREE char *key =
        movement_key(json_number_at(record, "height"), json_text_at(transfer, "direction"),
                     json_text_at(transfer, "amount"), json_object_get(record, "data"));
    if (!json_object_get(equal_counts, subject))
        json_object_set_new(equal_counts, subject, json_object());
    struct record_id id;
    do
        id = movement_next_id((struct owner){store_chain_id(store), subject}, key,
                              json_object_get(equal_counts, subject));
    while (store_has_mark(store, id.hex));
    return copy_string(id.hex);
}

/* NULL for none. A reconciled record has its mark already. */
static char *mark_for(struct store *store, const json_t *record, json_t *equal_counts) {
    const char *kind = json_text_at(record, "kind");
    uint64_t height = json_number_at(record, "height");
    AUTO_FREE char *subject =
        watch_subject(json_text_at(record, "contract"), json_text_at(record, "account"));
    AUTO_FREE char *block = mark_of_block(subject, height);
    if (text_equal(kind, "gap"))
        return mark_of_gap(subject);
    if (text_equal(kind, "notification") && snip20_is_exact(record))
        return snip20_is_sum(record) ? mark_of_sum(subject, height)
                                     : free_movement_id(store, subject, record, equal_counts);
    return snip20_doubt(record) && !store_has_mark(store, block) ? mark_of_doubt(subject) : NULL;
}

/* What the record said stays as it is. */
static void add_payment_flag(struct store *store, uint64_t seq, json_t *record) {
    json_auto_t *stored = json_incref(json_object_get(record, "transfer"));
    struct token token = {.symbol = ""};
    snip20_put_transfer(record, json_text_at(stored, "direction"), snip20_is_exact(record), &token);
    json_object_update(json_object_get(record, "transfer"), stored);
    json_object_del(record, "seq");
    AUTO(wipe_indirect) char *json = must(json_dumps(record, JSON_COMPACT | JSON_ENSURE_ASCII));
    struct new_record row = {
        .id = json_text_at(record, "id"), .height = json_number_at(record, "height"), .json = json};
    date_parse(json_text_at(record, "time"), &row.time);
    store_rewrite(store, seq, &row);
}

void books_upgrade(struct store *store) {
    json_auto_t *equal_counts = json_object();
    uint64_t after = 0, count = 0;
    for (json_t *record; (record = store_next_record(store, &after)); json_decref(record)) {
        AUTO_FREE char *mark = mark_for(store, record, equal_counts);
        if (mark)
            store_set_mark(store, json_text_at(record, "id"), mark);
        if (json_object_get(record, "transfer"))
            add_payment_flag(store, after, record);
        if (++count % EQUAL_COUNTS_MAX == 0)
            json_object_clear(equal_counts);
    }
}
