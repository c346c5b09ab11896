#include "model/counter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "model/saved.h"

/* How many numbers below the top are expected, at most. */
#define LOOK_BEHIND 1000000
/* Consumed numbers stay in the table until it has been extended this often. */
#define EXTENSIONS_PER_BUILD 256

struct expected {
    uint64_t id_start, number;
};

struct expectation {
    struct expected *table; /* sorted by id_start */
    size_t count;
    uint64_t end; /* the lowest number above those in the table */
    size_t extensions;
    bool past;
};

struct counter counter_start(unsigned channel, uint64_t number, uint64_t height) {
    return (struct counter){.channel = channel,
                            .consumed = must(snip52_ledger_new(number)),
                            .top = number,
                            .started_at = height ? height : UNKNOWN_END,
                            .reported = number,
                            .whole_at = height};
}

json_t *counter_save(const struct counter *counter) {
    json_t *saved = json_object();
    json_put_number(saved, "channel", counter->channel);
    saved_put_ledger(saved, "consumed", counter->consumed);
    json_put_digits(saved, "top", counter->top);
    json_put_number(saved, "started_at", counter->started_at);
    saved_put_ranges(saved, "lost", &counter->lost);
    saved_put_ranges(saved, "lost_heights", &counter->lost_heights);
    json_put_digits(saved, "reported", counter->reported);
    json_put_number(saved, "reported_at", counter->reported_at);
    json_put_number(saved, "whole_at", counter->whole_at);
    return saved;
}

struct counter counter_load(const json_t *saved) {
    return (struct counter){.channel = (unsigned)json_number_at(saved, "channel"),
                            .consumed = saved_ledger_at(saved, "consumed", 0),
                            .top = json_digits_at(saved, "top"),
                            .started_at = json_number_at(saved, "started_at"),
                            .lost = saved_ranges_at(saved, "lost"),
                            .lost_heights = saved_ranges_at(saved, "lost_heights"),
                            .reported = json_digits_at(saved, "reported"),
                            .reported_at = json_number_at(saved, "reported_at"),
                            .whole_at = json_number_at(saved, "whole_at")};
}

void counter_forget_ids(struct counter *counter) {
    if (counter->expectation)
        free(counter->expectation->table);
    free(counter->expectation);
    counter->expectation = NULL;
}

void counter_clear(struct counter *counter) {
    counter_forget_ids(counter);
    snip52_ledger_free(counter->consumed);
    ranges_clear(&counter->lost);
    ranges_clear(&counter->lost_heights);
}

void counter_forget_past(struct counter *counter) {
    if (counter->expectation && counter->expectation->past)
        counter_forget_ids(counter);
}

void counter_consume(struct counter *counter, uint64_t number) {
    snip52_ledger_add(counter->consumed, number, number);
    ranges_remove(&counter->lost, (struct range){number, number});
    if (counter->lost.count == 0)
        ranges_clear(&counter->lost_heights);
}

bool counter_is_owed(const struct counter *counter) {
    return snip52_ledger_head(counter->consumed) < counter->reported;
}

void counter_report(struct counter *counter, uint64_t number, uint64_t height) {
    if (number > counter->top) {
        counter->top = number;
        counter_forget_ids(counter);
    }
    /* Numbers are checked once the scan passes the report's height. If each new report replaced one
     * that is waiting, a slow scan would never get there. A lower height does replace it, since the
     * higher one may be false. */
    if (height == 0 || (counter_is_owed(counter) && height >= counter->reported_at))
        return;
    if (height >= counter->reported_at)
        counter->whole_at = MAX(counter->whole_at, counter->reported_at);
    counter->whole_at = MIN(counter->whole_at, height);
    counter->reported = number;
    counter->reported_at = height;
}

static uint64_t start_of(const uint8_t id[SNIP52_ID_SIZE]) {
    uint64_t start;
    memcpy(&start, id, sizeof(start));
    return start;
}

static int compare_expected(const void *a, const void *b) {
    uint64_t left = ((const struct expected *)a)->id_start;
    uint64_t right = ((const struct expected *)b)->id_start;
    return (left > right) - (left < right);
}

static void id_of(const struct seed *seed, const struct counter_scope *scope, uint64_t number,
                  uint8_t ret[SNIP52_ID_SIZE]) {
    struct snip52_id_message message;
    snip52_id_message_for_counter(&message, scope->channel, number);
    snip52_id(&seed->key, &message, ret);
}

/* Appends the IDs of `number`, under earlier seeds too: the count runs on across a change. */
static void expect(struct counter *counter, const struct counter_scope *scope, uint64_t number) {
    struct expectation *expectation = counter->expectation;
    for (size_t i = 0; i < scope->seeds->count; i++) {
        if (!(scope->seeds->list[i].channels & CHANNEL_BIT(counter->channel)))
            continue;
        uint8_t id[SNIP52_ID_SIZE];
        id_of(&scope->seeds->list[i], scope, number, id);
        expectation->table = grow(expectation->table, expectation->count, sizeof(struct expected));
        expectation->table[expectation->count++] = (struct expected){start_of(id), number};
    }
}

static uint64_t end_of_window(const struct counter *counter) {
    return MIN(counter->top, SNIP52_LEDGER_END - LOOK_AHEAD) + LOOK_AHEAD;
}

static void build(struct counter *counter, const struct counter_scope *scope) {
    counter_forget_ids(counter);
    struct expectation *expectation = counter->expectation = NEW(struct expectation);
    expectation->past = scope->past;
    expectation->end = end_of_window(counter);
    uint64_t first = MAX(scope->past ? 0 : snip52_ledger_head(counter->consumed),
                         counter->top - MIN(counter->top, LOOK_BEHIND));
    for (uint64_t number = first; number < expectation->end; number++)
        if (scope->past || !snip52_ledger_has(counter->consumed, number))
            expect(counter, scope, number);
    if (expectation->table)
        qsort(expectation->table, expectation->count, sizeof(struct expected), compare_expected);
}

static void extend(struct counter *counter, const struct counter_scope *scope) {
    struct expectation *expectation = counter->expectation;
    size_t sorted = expectation->count;
    for (; expectation->end < end_of_window(counter); expectation->end++, expectation->extensions++)
        expect(counter, scope, expectation->end);
    for (; sorted < expectation->count; sorted++) {
        struct expected added = expectation->table[sorted];
        size_t at = sorted;
        for (; at > 0 && expectation->table[at - 1].id_start > added.id_start; at--)
            expectation->table[at] = expectation->table[at - 1];
        expectation->table[at] = added;
    }
}

static const struct seed *seed_that_gives(const struct counter_scope *scope, uint64_t number,
                                          const uint8_t id[SNIP52_ID_SIZE]) {
    for (size_t i = 0; i < scope->seeds->count; i++) {
        uint8_t made[SNIP52_ID_SIZE];
        id_of(&scope->seeds->list[i], scope, number, made);
        if (memcmp(made, id, SNIP52_ID_SIZE) == 0)
            return &scope->seeds->list[i];
    }
    return NULL;
}

const struct seed *counter_find(struct counter *counter, const struct counter_scope *scope,
                                const uint8_t id[SNIP52_ID_SIZE], uint64_t *ret_number) {
    const struct expectation *expectation = counter->expectation;
    if (!expectation || (scope->past && !expectation->past) ||
        expectation->extensions > MAX(EXTENSIONS_PER_BUILD, expectation->count / 2))
        build(counter, scope);
    expectation = counter->expectation;
    struct expected sought = {start_of(id), 0};
    const struct expected *hit = expectation->table
                                     ? bsearch(&sought, expectation->table, expectation->count,
                                               sizeof(sought), compare_expected)
                                     : NULL;
    const struct seed *seed = hit ? seed_that_gives(scope, hit->number, id) : NULL;
    if (!seed)
        return NULL;
    *ret_number = hit->number;
    counter->top = MAX(counter->top, hit->number + 1);
    extend(counter, scope);
    return seed;
}
