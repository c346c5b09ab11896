#include "api/consumer.h"

#include <inttypes.h>

#include "model/saved.h"
#include "store/records.h"

struct snip52_ledger *consumer_load(struct store *store, const char *name) {
    json_auto_t *saved = store_get(store, SHELF_CONSUMER, name);
    return saved_ledger_at(saved, "acknowledged", 1);
}

static bool add_seqs(struct snip52_ledger *ledger, const json_t *seqs, uint64_t last_seq,
                     struct fault *fault) {
    size_t i;
    json_t *item;
    json_array_foreach (seqs, i, item) {
        uint64_t seq = (uint64_t)json_integer_value(item);
        if (json_integer_value(item) < 1)
            return fail(fault, FAULT_INVALID, "`seqs` must be whole numbers from 1");
        if (seq > last_seq)
            return fail(fault, FAULT_NOT_FOUND,
                        "there is no record %" PRIu64 "; the last is %" PRIu64, seq, last_seq);
        if (snip52_ledger_add(ledger, seq, seq) != SNIP52_OK)
            return fail(fault, FAULT_INVALID, "too many earlier records are unacknowledged");
    }
    return true;
}

/* Purged records count as acknowledged, or they would pin the head for ever. */
static void pass_holes(struct snip52_ledger *ledger, struct store *store) {
    for (uint64_t next;
         (next = store_next_seq(store, snip52_ledger_head(ledger))) > snip52_ledger_head(ledger);)
        snip52_ledger_add(ledger, 0, next - 1);
}

bool consumer_acknowledge(struct store *store, const char *name, const json_t *seqs,
                          uint64_t *ret_next, struct fault *fault) {
    struct snip52_ledger *ledger = consumer_load(store, name);
    bool valid = add_seqs(ledger, seqs, store_last_seq(store), fault);
    if (valid) {
        pass_holes(ledger, store);
        json_t *saved = json_object();
        saved_put_ledger(saved, "acknowledged", ledger);
        store_put(store, SHELF_CONSUMER, name, saved);
    }
    *ret_next = snip52_ledger_head(ledger);
    snip52_ledger_free(ledger);
    return valid;
}
