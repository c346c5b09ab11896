#include "support.h"

#define SPAN 1500 /* of the plain set */

/* Holds every number below `base`, and none from `base + SPAN` on. */
struct plain_set {
    uint64_t base;
    bool has[SPAN];
};

static size_t stored_size(const struct snip52_ledger *ledger) {
    size_t size;
    free(snip52_ledger_save(ledger, &size));
    return size;
}

static struct snip52_ledger *reloaded(struct snip52_ledger *ledger) {
    size_t size;
    uint8_t *bytes = snip52_ledger_save(ledger, &size);
    snip52_ledger_free(ledger);
    assert_int_equal(snip52_ledger_load(bytes, size, &ledger), SNIP52_OK);
    free(bytes);
    return ledger;
}

static void assert_same_set(const struct snip52_ledger *ledger, const struct plain_set *set) {
    uint64_t next_missing = set->base + SPAN, next_present = SNIP52_LEDGER_END;
    for (size_t i = SPAN; i-- > 0;) {
        uint64_t number = set->base + i;
        *(set->has[i] ? &next_present : &next_missing) = number;
        assert_int_equal(snip52_ledger_has(ledger, number), set->has[i]);
        assert_int_equal(snip52_ledger_next_missing(ledger, number), next_missing);
        assert_int_equal(snip52_ledger_next_present(ledger, number), next_present);
    }
    assert_int_equal(snip52_ledger_head(ledger), next_missing);
    assert_int_equal(snip52_ledger_next_missing(ledger, 0), next_missing);
}

static void compare_from(uint64_t base, uint64_t *seed) {
    struct plain_set set = {.base = base};
    struct snip52_ledger *ledger = snip52_ledger_new(base);
    uint64_t longest = UINT64_C(1) << random_below(seed, 10);
    for (int step = 0; step < 60; step++) {
        uint64_t head = snip52_ledger_head(ledger) - base;
        uint64_t first = random_below(seed, 5) == 0 ? head % SPAN : random_below(seed, SPAN);
        uint64_t last = first + random_below(seed, longest);
        last = last < SPAN ? last : SPAN - 1;
        memset(set.has + first, true, last - first + 1);
        assert_int_equal(snip52_ledger_add(ledger, base + first, base + last), SNIP52_OK);
        if (random_below(seed, 4) == 0)
            ledger = reloaded(ledger);
        assert_same_set(ledger, &set);
    }
    snip52_ledger_free(ledger);
}

static void agrees_with_a_plain_set(UNUSED void **state) {
    const uint64_t bases[] = {0, 1, 127, 128, 21423396, UINT64_MAX / 2 - 700, UINT64_MAX - SPAN};
    uint64_t seed = 52;
    for (size_t round = 0; round < 10 * COUNT(bases); round++)
        compare_from(bases[round % COUNT(bases)], &seed);
}

/* Each number waits a random while in a pool, so there is no moment at which all are in order. */
static void stays_flat_over_ten_million_numbers(UNUSED void **state) {
    enum { TOTAL = 10000000, POOL = 32, START = 1000003 };
    struct snip52_ledger *ledger = snip52_ledger_new(START);
    uint64_t pool[POOL], seed = 3;
    size_t largest = 0;
    for (size_t i = 0; i < POOL; i++)
        pool[i] = START + i;
    for (uint64_t next = START + POOL; next < START + TOTAL; next++) {
        uint64_t *drawn = &pool[random_below(&seed, POOL)];
        if (snip52_ledger_add(ledger, *drawn, *drawn) != SNIP52_OK)
            fail();
        *drawn = next;
        if (next % 101 == 0 && stored_size(ledger) > largest)
            largest = stored_size(ledger);
    }
    for (size_t i = 0; i < POOL; i++)
        assert_int_equal(snip52_ledger_add(ledger, pool[i], pool[i]), SNIP52_OK);
    assert_true(largest >= 8 + 24 && largest <= 8 + 8 * 24);
    assert_int_equal(snip52_ledger_head(ledger), START + TOTAL);
    assert_int_equal(stored_size(ledger), 8);
    snip52_ledger_free(ledger);
}

static void what_is_below_the_head_takes_no_space(UNUSED void **state) {
    struct snip52_ledger *ledger = snip52_ledger_new(1000);
    assert_int_equal(snip52_ledger_add(ledger, 5, 5), SNIP52_OK);
    assert_int_equal(snip52_ledger_head(ledger), 1000);
    assert_int_equal(snip52_ledger_add(ledger, 5000, 6000), SNIP52_OK);
    assert_int_equal(snip52_ledger_add(ledger, 0, UINT64_MAX - 1), SNIP52_OK);
    assert_int_equal(stored_size(ledger), 8);
    assert_int_equal(snip52_ledger_head(ledger), SNIP52_LEDGER_END);
    snip52_ledger_free(ledger);
}

static void a_range_past_the_limit_changes_nothing(UNUSED void **state) {
    uint64_t room = 128 * (uint64_t)SNIP52_LEDGER_BATCHES_MAX;
    struct snip52_ledger *ledger = snip52_ledger_new(0);
    assert_int_equal(snip52_ledger_add(ledger, 1, UINT64_MAX - 1), SNIP52_UNSUPPORTED);
    assert_int_equal(snip52_ledger_add(ledger, 0, UINT64_MAX), SNIP52_MALFORMED);
    assert_int_equal(snip52_ledger_add(ledger, 9, 8), SNIP52_MALFORMED);
    assert_int_equal(stored_size(ledger), 8);
    assert_int_equal(snip52_ledger_add(ledger, 1, room - 1), SNIP52_OK);
    assert_int_equal(snip52_ledger_add(ledger, room, room), SNIP52_UNSUPPORTED);
    assert_int_equal(snip52_ledger_add(ledger, 0, 0), SNIP52_OK);
    assert_int_equal(snip52_ledger_head(ledger), room);
    snip52_ledger_free(ledger);
}

static void the_stored_form_is_fixed(UNUSED void **state) {
    struct snip52_ledger *ledger = snip52_ledger_new(5);
    size_t size;
    assert_int_equal(snip52_ledger_add(ledger, 255, 257), SNIP52_OK);
    uint8_t *bytes = keep(snip52_ledger_save(ledger, &size));
    snip52_ledger_free(ledger);
    assert_bytes_equal(bytes, size,
                       from_hex("0000000000000005 "
                                "0000000000000001 8000000000000000 0000000000000000 "
                                "0000000000000002 0000000000000000 0000000000000003"));
}

static void a_damaged_stored_form_is_refused(UNUSED void **state) {
    const char *batches[] = {
        "00",                                                 /* cut short */
        "0000000000000001 0000000000000000 0000000000000000", /* empty */
        "0000000000000000 0000000000000000 0000000000000020", /* holds the head */
        "0200000000000000 0000000000000000 1000000000000000", /* past all numbers */
        "01ffffffffffffff 8000000000000000 0000000000000000", /* holds the end */
        repeated("0000000000000001 0000000000000000 0000000000000001", 2),
    };
    for (size_t i = 0; i < COUNT(batches); i++) {
        struct bytes stored = from_hex(printed("0000000000000005%s", batches[i]));
        struct snip52_ledger *ledger;
        assert_int_equal(snip52_ledger_load(stored.data, stored.size, &ledger), SNIP52_MALFORMED);
        assert_null(ledger);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(agrees_with_a_plain_set),
        TEST(stays_flat_over_ten_million_numbers),
        TEST(what_is_below_the_head_takes_no_space),
        TEST(a_range_past_the_limit_changes_nothing),
        TEST(the_stored_form_is_fixed),
        TEST(a_damaged_stored_form_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) > 0;
}
