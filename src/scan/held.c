#include "scan/held.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

static char *name_for(const struct tx *tx, const struct emission *emission) {
    return format("%020" PRIu64 " %020" PRIu64 " %s", tx->height, tx->index, emission->contract);
}

static const char *itself(const void *name) {
    return name;
}

static void load_name(void *context, json_t *saved) {
    struct tx *tx = tx_load(saved);
    sorted_append(context, name_for(tx, &tx->emissions[0]));
    tx_free(tx);
}

void held_load(struct held *held, struct store *store) {
    *held = (struct held){.store = store, .names.key_of = itself};
    store_each(store, SHELF_HELD, load_name, &held->names);
    sorted_sort(&held->names);
}

void held_clear(struct held *held) {
    for (size_t i = 0; i < held->names.count; i++)
        free(held->names.items[i]);
    free(held->names.items);
}

void held_put(struct held *held, const struct tx *tx, const struct emission *emission) {
    AUTO_FREE char *name = name_for(tx, emission);
    store_put(held->store, SHELF_HELD, name, tx_save(tx, emission));
    if (!sorted_find(&held->names, name))
        sorted_insert(&held->names, copy_string(name));
}

bool held_has_any(const struct held *held, uint64_t height) {
    return held->names.count > 0 && strtoull(held->names.items[0], NULL, 10) <= height;
}

struct tx *held_first(struct held *held, uint64_t height) {
    if (!held_has_any(held, height))
        return NULL;
    json_auto_t *saved = store_get(held->store, SHELF_HELD, held->names.items[0]);
    return saved ? tx_load(saved) : NULL;
}

void held_drop(struct held *held, const struct tx *tx) {
    AUTO_FREE char *name = name_for(tx, &tx->emissions[0]);
    AUTO_FREE char *kept = sorted_find(&held->names, name);
    sorted_remove(&held->names, kept);
    store_delete(held->store, SHELF_HELD, name);
}
