#include "store/items.h"

#include <sodium.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/database.h"

static struct tag bind_name(struct store *store, sqlite3_stmt *statement, enum item_kind kind,
                            const char *name) {
    struct tag tag = seal_tag(&store->sealer, kind, name);
    sqlite3_bind_int(statement, 1, kind);
    database_bind_tag(statement, 2, &tag);
    return tag;
}

struct tag_text {
    char hex[2 * TAG_SIZE + 1];
};

static struct tag_text text_of(const struct tag *tag) {
    struct tag_text text;
    sodium_bin2hex(text.hex, sizeof(text.hex), tag->bytes, TAG_SIZE);
    return text;
}

static void forget_damage(struct store *store, const struct tag *tag) {
    json_object_del(store->damaged_items, text_of(tag).hex);
}

void store_put(struct store *store, enum item_kind kind, const char *name, json_t *value) {
    sqlite3_stmt *replace = database_change(store, "REPLACE INTO items VALUES (?, ?, ?)");
    struct tag tag = bind_name(store, replace, kind, name);
    AUTO(wipe_indirect) char *text = must(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    json_decref(value);
    database_bind_sealed(store, replace, 3, &tag, text, strlen(text));
    database_step(store, replace);
    forget_damage(store, &tag);
}

static void delete_tagged(struct store *store, enum item_kind kind, struct tag tag) {
    sqlite3_stmt *delete = database_change(store, "DELETE FROM items WHERE shelf = ? AND tag = ?");
    sqlite3_bind_int(delete, 1, kind);
    database_bind_tag(delete, 2, &tag);
    database_step(store, delete);
    forget_damage(store, &tag);
}

void store_delete(struct store *store, enum item_kind kind, const char *name) {
    delete_tagged(store, kind, seal_tag(&store->sealer, kind, name));
}

size_t store_count_damaged(const struct store *store, enum item_kind kind) {
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach (store->damaged_items, key, value)
        count += json_integer_value(value) == kind;
    return count;
}

void store_delete_damaged(struct store *store, enum item_kind kind) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(store->damaged_items, next, key, value) {
        struct tag tag;
        text_to_bytes(key, strlen(key), tag.bytes, TAG_SIZE);
        if (json_integer_value(value) == kind)
            delete_tagged(store, kind, tag);
    }
}

bool store_is_damaged(const struct store *store, enum item_kind kind, const char *name) {
    struct tag tag = seal_tag(&store->sealer, kind, name);
    return json_object_get(store->damaged_items, text_of(&tag).hex);
}

void store_delete_all(struct store *store, enum item_kind kind) {
    store_delete_damaged(store, kind);
    sqlite3_stmt *delete = database_change(store, "DELETE FROM items WHERE shelf = ?");
    sqlite3_bind_int(delete, 1, kind);
    database_step(store, delete);
}

/* A damaged item is its owner's trouble, and does not stop the store as a damaged record does. */
static json_t *open_value(struct store *store, enum item_kind kind, sqlite3_stmt *row,
                          const struct tag *tag) {
    const uint8_t *sealed = sqlite3_column_blob(row, 0);
    size_t size = (size_t)sqlite3_column_bytes(row, 0);
    AUTO(wipe_indirect) char *text = unseal(&store->sealer, tag, sealed, size, &size);
    json_t *value = text ? json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
    if (!value) {
        log_error("an item in %s is damaged", store->path);
        json_put_number(store->damaged_items, text_of(tag).hex, kind);
    }
    return value;
}

json_t *store_get(struct store *store, enum item_kind kind, const char *name) {
    sqlite3_stmt *select =
        database_query(store, "SELECT sealed FROM items WHERE shelf = ? AND tag = ?");
    struct tag tag = bind_name(store, select, kind, name);
    return database_step(store, select) ? open_value(store, kind, select, &tag) : NULL;
}

size_t store_each(struct store *store, enum item_kind kind,
                  void (*visit)(void *context, json_t *value), void *context) {
    sqlite3_stmt *select = database_query(store, "SELECT sealed, tag FROM items WHERE shelf = ?");
    sqlite3_bind_int(select, 1, kind);
    size_t damaged = 0;
    while (database_step(store, select)) {
        struct tag tag = database_column_tag(select, 1);
        json_auto_t *value = open_value(store, kind, select, &tag);
        if (value)
            visit(context, value);
        else
            damaged++;
    }
    return damaged;
}
