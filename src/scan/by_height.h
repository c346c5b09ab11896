/* Items of one kind that wait for something to happen at their height. Their names are kept in
 * memory, in the order of the chain, and their values stay in the store. */
#pragma once

#include "base/ranges.h"
#include "base/sorted.h"
#include "store/items.h"

struct by_height {
    struct store *store;
    enum item_kind kind;
    struct sorted names;
};

void by_height_load(struct by_height *items, struct store *store, enum item_kind kind);
void by_height_clear(struct by_height *items);

/* Takes over `value`, an object, which replaces any under the same height and key. */
void by_height_put(struct by_height *items, uint64_t height, const char *key, json_t *value);
/* Returns whether it was there. */
bool by_height_drop(struct by_height *items, uint64_t height, const char *key);

/* Drops those whose values meet the condition. */
void by_height_drop_if(struct by_height *items,
                       bool (*condition)(const json_t *value, const void *context),
                       const void *context);

/* The heights that have an item. */
struct ranges by_height_heights(const struct by_height *items);

bool by_height_any(const struct by_height *items, struct range heights);
/* Erases the first one within `heights` and returns it; NULL if there is none, or it is damaged. */
json_t *by_height_take(struct by_height *items, struct range heights);
/* The same, but it stays. */
json_t *by_height_first(const struct by_height *items, struct range heights);
