/* Input: a stored ledger. */
#include "fuzz.h"

/* Fills the first hole, which must move the head to the next one. */
static void close_first_hole(struct snip52_ledger *ledger) {
    uint64_t head = snip52_ledger_head(ledger);
    uint64_t present = snip52_ledger_next_present(ledger, head);
    CHECK(!snip52_ledger_has(ledger, head));
    if (present == SNIP52_LEDGER_END)
        return;
    uint64_t next_hole = snip52_ledger_next_missing(ledger, present);
    CHECK(snip52_ledger_add(ledger, present - 1, present) == SNIP52_OK);
    CHECK(snip52_ledger_add(ledger, head, present - 1) == SNIP52_OK);
    CHECK(snip52_ledger_head(ledger) == next_hole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct snip52_ledger *ledger;
    if (snip52_ledger_load(data, size, &ledger) != SNIP52_OK)
        return 0;
    size_t saved_size;
    uint8_t *saved = snip52_ledger_save(ledger, &saved_size);
    CHECK(saved && saved_size == size && memcmp(saved, data, size) == 0);
    free(saved);

    close_first_hole(ledger);
    saved = snip52_ledger_save(ledger, &saved_size);
    snip52_ledger_free(ledger);
    CHECK(snip52_ledger_load(saved, saved_size, &ledger) == SNIP52_OK);
    snip52_ledger_free(ledger);
    free(saved);
    return 0;
}
