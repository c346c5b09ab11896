#include "api/consumer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "model/saved.h"
#include "store/records.h"

/* Part of the store's format. */
#define BATCH_SEQS 1024
#define NO_BATCH UINT64_MAX

struct consumer {
    struct store *store;
    enum consumer_kind kind;
    char *name;
    bool stored, enrolled;
    uint64_t head, highest; /* `highest` ends the last batch that has a bit set */
    uint64_t saved_head, saved_highest;
    json_t *notes, *saved_notes;
    json_t *changed; /* the batches that are not saved yet, by item name */
    uint64_t batch;  /* the one in `bits` */
    uint8_t bits[BATCH_SEQS / 8];
};

static enum item_kind item_kind_of(enum consumer_kind kind) {
    return kind == CONSUMER_HOOK ? ITEM_HOOK : ITEM_CONSUMER;
}

/* No consumer's name holds a line break. */
static char *batch_name(const struct consumer *consumer, uint64_t batch) {
    return format("%s\n%" PRIu64, consumer->name ? consumer->name : "", batch);
}

static uint8_t *byte_of(struct consumer *consumer, uint64_t seq) {
    if (consumer->batch != seq / BATCH_SEQS) {
        consumer->batch = seq / BATCH_SEQS;
        AUTO_FREE char *name = batch_name(consumer, consumer->batch);
        json_auto_t *item = json_incref(json_object_get(consumer->changed, name));
        if (!item)
            item = store_get(consumer->store, item_kind_of(consumer->kind), name);
        if (!json_bytes_at(item, "bits", consumer->bits, sizeof(consumer->bits)))
            memset(consumer->bits, 0, sizeof(consumer->bits));
    }
    return &consumer->bits[seq % BATCH_SEQS / 8];
}

static bool has(struct consumer *consumer, uint64_t seq) {
    return seq < consumer->head ||
           (seq <= consumer->highest && *byte_of(consumer, seq) >> seq % 8 & 1);
}

/* Writes the bits of a range, and notes each batch that it touches once. */
static void mark(struct consumer *consumer, struct range seqs, bool acknowledged) {
    for (uint64_t seq = seqs.first; seq <= seqs.last; seq++) {
        uint8_t *byte = byte_of(consumer, seq), bit = 1 << seq % 8;
        *byte = acknowledged ? *byte | bit : *byte & ~bit;
        if (seq < seqs.last && (seq + 1) % BATCH_SEQS != 0)
            continue;
        AUTO_FREE char *name = batch_name(consumer, consumer->batch);
        json_t *item = json_object();
        json_put_bytes(item, "bits", consumer->bits, sizeof(consumer->bits));
        json_object_set_new(consumer->changed, name, item);
    }
    if (acknowledged)
        consumer->highest = MAX(consumer->highest, seqs.last | (BATCH_SEQS - 1));
}

/* Store format 1 kept the whole ledger in the consumer's own item. */
static void convert_ledger(struct consumer *consumer, const json_t *item) {
    struct snip52_ledger *ledger = saved_ledger_at(item, "acknowledged", 1);
    uint64_t end = consumer->head = snip52_ledger_head(ledger);
    for (uint64_t first; (first = snip52_ledger_next_present(ledger, end)) != SNIP52_LEDGER_END;) {
        end = snip52_ledger_next_missing(ledger, first);
        mark(consumer, (struct range){first, end - 1}, true);
    }
    snip52_ledger_free(ledger);
}

static void note_saved(struct consumer *consumer) {
    consumer->saved_head = consumer->head;
    consumer->saved_highest = consumer->highest;
    json_decref(consumer->saved_notes);
    consumer->saved_notes = json_deep_copy(consumer->notes);
}

static struct consumer *from_item(struct store *store, enum consumer_kind kind, const char *name,
                                  const json_t *item) {
    struct consumer *consumer = NEW(struct consumer);
    json_t *notes = json_object_get(item, "notes");
    *consumer = (struct consumer){
        .store = store,
        .kind = kind,
        .name = copy_string(name),
        .stored = item,
        .enrolled = json_text_at(item, "name"),
        .head = MAX(json_number_at(item, "head"), 1),
        .highest = json_number_at(item, "highest"),
        .notes = notes ? json_incref(notes) : json_object(),
        .changed = json_object(),
        .batch = NO_BATCH,
    };
    note_saved(consumer);
    if (json_object_get(item, "acknowledged"))
        convert_ledger(consumer, item);
    return consumer;
}

struct consumer *consumer_open(struct store *store, enum consumer_kind kind, const char *name) {
    json_auto_t *item = store_get(store, item_kind_of(kind), name);
    return from_item(store, kind, name, item);
}

void consumer_close(struct consumer *consumer) {
    if (!consumer)
        return;
    json_decref(consumer->notes);
    json_decref(consumer->saved_notes);
    json_decref(consumer->changed);
    free(consumer->name);
    free(consumer);
}

bool consumer_is_enrolled(const struct consumer *consumer) {
    return consumer->enrolled;
}

enum consumer_kind consumer_kind(const struct consumer *consumer) {
    return consumer->kind;
}

const char *consumer_name(const struct consumer *consumer) {
    return consumer->name;
}

json_t *consumer_notes(struct consumer *consumer) {
    return consumer->notes;
}

static uint64_t next_open(struct consumer *consumer, uint64_t from) {
    uint64_t seq = MAX(from, consumer->head);
    while (has(consumer, seq))
        seq++;
    return seq;
}

struct range consumer_open_run(struct consumer *consumer, uint64_t from) {
    struct range run = {.first = next_open(consumer, from)};
    run.last = run.first;
    while (run.last < consumer->highest && run.last - run.first < BATCH_SEQS &&
           !has(consumer, run.last + 1))
        run.last++;
    if (run.last >= consumer->highest)
        run.last = UINT64_MAX;
    return run;
}

uint64_t consumer_oldest_open(struct consumer *consumer) {
    uint64_t seq = next_open(consumer, 1);
    for (uint64_t stored; (stored = store_next_seq(consumer->store, seq)) > seq;)
        seq = next_open(consumer, stored);
    return seq;
}

uint64_t consumer_backlog(struct consumer *consumer) {
    uint64_t count = 0, last = store_last_seq(consumer->store);
    for (struct range run = {0}; run.last < last;) {
        run = consumer_open_run(consumer, run.last + 1);
        count += store_count(consumer->store, run.first, MIN(run.last, last));
    }
    return count;
}

void consumer_acknowledge(struct consumer *consumer, uint64_t seq) {
    if (seq == consumer->head)
        consumer->head++;
    else if (!has(consumer, seq))
        mark(consumer, (struct range){seq, seq}, true);
}

void consumer_acknowledge_through(struct consumer *consumer, uint64_t seq) {
    consumer->head = MAX(consumer->head, seq + 1);
}

void consumer_reopen(struct consumer *consumer, struct range seqs) {
    if (seqs.last < consumer->head)
        mark(consumer, (struct range){seqs.last + 1, consumer->head - 1}, true);
    consumer->head = MIN(consumer->head, seqs.first);
    mark(consumer, (struct range){seqs.first, MIN(seqs.last, consumer->highest)}, false);
}

/* Those of the stored batches that lie wholly below `seq`. */
static void erase_batches(const struct consumer *consumer, uint64_t seq) {
    if (consumer->saved_highest < consumer->saved_head)
        return;
    for (uint64_t batch = consumer->saved_head / BATCH_SEQS;
         batch <= consumer->saved_highest / BATCH_SEQS && batch < seq / BATCH_SEQS; batch++) {
        AUTO_FREE char *name = batch_name(consumer, batch);
        store_delete(consumer->store, item_kind_of(consumer->kind), name);
    }
}

void consumer_save(struct consumer *consumer) {
    enum item_kind kind = item_kind_of(consumer->kind);
    /* Purged records count as acknowledged, or they would pin the head for ever. */
    consumer->head = consumer_oldest_open(consumer);
    if (consumer->highest < consumer->head)
        consumer->highest = 0;
    erase_batches(consumer, consumer->highest ? consumer->head : UINT64_MAX);
    const char *name;
    json_t *item;
    json_object_foreach (consumer->changed, name, item)
        if (consumer->highest &&
            strtoull(strchr(name, '\n') + 1, NULL, 10) >= consumer->head / BATCH_SEQS)
            store_put(consumer->store, kind, name, json_incref(item));
    json_object_clear(consumer->changed);
    if (!consumer->enrolled || !json_equal(consumer->notes, consumer->saved_notes) ||
        consumer->head != consumer->saved_head || consumer->highest != consumer->saved_highest)
        store_put(consumer->store, kind, consumer->name,
                  json_pack("{s:s, s:I, s:I, s:O}", "name", consumer->name, "head",
                            (json_int_t)consumer->head, "highest", (json_int_t)consumer->highest,
                            "notes", consumer->notes));
    note_saved(consumer);
    consumer->batch = NO_BATCH;
    consumer->stored = consumer->enrolled = true;
}

bool consumer_erase(struct consumer *consumer) {
    erase_batches(consumer, UINT64_MAX);
    store_delete(consumer->store, item_kind_of(consumer->kind), consumer->name);
    return consumer->stored;
}

static void collect_unless_batch(void *items, json_t *item) {
    if (!json_object_get(item, "bits"))
        json_array_append(items, item);
}

struct consumers consumers_open(struct store *store) {
    struct consumers all = {0};
    for (enum consumer_kind kind = CONSUMER_CLIENT; kind <= CONSUMER_HOOK; kind++) {
        json_auto_t *items = json_array();
        store_each(store, item_kind_of(kind), collect_unless_batch, items);
        size_t i;
        json_t *item;
        json_array_foreach (items, i, item) {
            all.items = grow(all.items, all.count, sizeof(struct consumer *));
            all.items[all.count++] = from_item(store, kind, json_text_at(item, "name"), item);
        }
    }
    return all;
}

void consumers_close(struct consumers *consumers) {
    while (consumers->count > 0)
        consumer_close(consumers->items[--consumers->count]);
    free(consumers->items);
}
