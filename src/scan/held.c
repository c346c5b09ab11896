#include "scan/held.h"

#include <sodium.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/sha256.h"

void held_put(struct by_height *held, const struct registry *registry,
              const struct delivery *block) {
    json_auto_t *txs = NULL;
    for (const struct tx *tx = block->txs; tx; tx = tx->next)
        for (size_t i = 0; i < tx->emission_count; i++) {
            const struct contract *contract =
                registry_contract(registry, tx->emissions[i].contract);
            if (!contract || !contract_has_counters(contract))
                continue;
            txs = txs ? txs : json_array();
            json_array_append_new(txs, tx_save(tx, &tx->emissions[i]));
        }
    if (!txs)
        return;
    json_t *saved =
        json_pack("{s:b, s:O}", "confirmed", block->kind == DELIVERY_CONFIRMED, "txs", txs);
    /* Under its content, so that a second reading of a block never replaces the first. */
    AUTO_FREE char *text = must(json_dumps(saved, JSON_COMPACT));
    uint8_t digest[SHA256_SIZE];
    char key[2 * SHA256_SIZE + 1];
    sha256(text, strlen(text), digest);
    by_height_put(held, block->heights.first,
                  sodium_bin2hex(key, sizeof(key), digest, sizeof(digest)), saved);
}

/* NULL for one operator's word on a height that has been settled since. */
static struct delivery *load(const json_t *saved, const struct coverage *coverage) {
    const json_t *txs = json_object_get(saved, "txs");
    uint64_t height = json_number_at(json_array_get(txs, 0), "height");
    bool confirmed = json_flag_at(saved, "confirmed");
    if (height == 0 || (!confirmed && !ranges_run_at(&coverage->unconfirmed, height)))
        return NULL;
    struct tx *first = NULL, **end = &first;
    for (size_t i = 0; i < json_array_size(txs); i++, end = &(*end)->next)
        *end = tx_load(json_array_get(txs, i));
    return delivery_new(confirmed ? DELIVERY_CONFIRMED : DELIVERY_UNCONFIRMED,
                        (struct range){height, height}, first);
}

struct delivery *held_next(struct by_height *held, const struct coverage *coverage) {
    struct range due = {0, coverage_lowest_unread(coverage)};
    while (by_height_any(held, due)) {
        json_auto_t *saved = by_height_first(held, due);
        struct delivery *block = load(saved, coverage);
        if (block)
            return block;
        json_decref(by_height_take(held, due));
    }
    return NULL;
}

void held_drop(struct by_height *held, const struct delivery *block) {
    json_decref(by_height_take(held, block->heights));
}
