#include "scan/by_height.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"

static char *name_for(uint64_t height, const char *key) {
    return format("%020" PRIu64 " %s", height, key);
}

static uint64_t height_in(const char *name) {
    return strtoull(name, NULL, 10);
}

static const char *itself(const void *name) {
    return name;
}

static void load_name(void *names, json_t *value) {
    if (json_text_at(value, "name"))
        sorted_append(names, copy_string(json_text_at(value, "name")));
}

void by_height_load(struct by_height *items, struct store *store, enum item_kind kind) {
    *items = (struct by_height){.store = store, .kind = kind, .names.key_of = itself};
    store_each(store, kind, load_name, &items->names);
    sorted_sort(&items->names);
}

void by_height_clear(struct by_height *items) {
    for (size_t i = 0; i < items->names.count; i++)
        free(items->names.items[i]);
    free(items->names.items);
}

void by_height_put(struct by_height *items, uint64_t height, const char *key, json_t *value) {
    AUTO_FREE char *name = name_for(height, key);
    json_put_text(value, "name", name);
    store_put(items->store, items->kind, name, value);
    if (!sorted_find(&items->names, name))
        sorted_insert(&items->names, copy_string(name));
}

static bool drop(struct by_height *items, char *name) {
    if (!name)
        return false;
    store_delete(items->store, items->kind, name);
    sorted_remove(&items->names, name);
    free(name);
    return true;
}

bool by_height_drop(struct by_height *items, uint64_t height, const char *key) {
    AUTO_FREE char *name = name_for(height, key);
    return drop(items, sorted_find(&items->names, name));
}

void by_height_drop_if(struct by_height *items,
                       bool (*condition)(const json_t *value, const void *context),
                       const void *context) {
    for (size_t i = items->names.count; i-- > 0;) {
        json_auto_t *value = store_get(items->store, items->kind, items->names.items[i]);
        if (value && condition(value, context))
            drop(items, items->names.items[i]);
    }
}

struct ranges by_height_heights(const struct by_height *items) {
    struct ranges heights = {0};
    for (size_t i = 0; i < items->names.count; i++) {
        uint64_t height = height_in(items->names.items[i]);
        ranges_add(&heights, (struct range){height, height});
    }
    return heights;
}

static char *first_name(const struct by_height *items, struct range heights) {
    if (items->names.count == 0)
        return NULL;
    AUTO_FREE char *lowest = name_for(heights.first, "");
    size_t at = sorted_position(&items->names, lowest);
    char *name = at < items->names.count ? items->names.items[at] : NULL;
    return name && height_in(name) <= heights.last ? name : NULL;
}

bool by_height_any(const struct by_height *items, struct range heights) {
    return first_name(items, heights);
}

json_t *by_height_first(const struct by_height *items, struct range heights) {
    const char *name = first_name(items, heights);
    return name ? store_get(items->store, items->kind, name) : NULL;
}

json_t *by_height_take(struct by_height *items, struct range heights) {
    json_t *value = by_height_first(items, heights);
    drop(items, first_name(items, heights));
    return value;
}
