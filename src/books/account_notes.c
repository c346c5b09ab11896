#include "books/account_notes.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

struct account_notes account_notes_load(struct store *store, const char *subject) {
    json_auto_t *saved = store_get(store, ITEM_BOOKS, subject);
    return (struct account_notes){{json_number_at(saved, "first"), json_number_at(saved, "last")},
                                  json_number_at(saved, "left_at")};
}

static json_t *load_or_begin(struct store *store, const char *subject) {
    json_t *saved = store_get(store, ITEM_BOOKS, subject);
    return saved ? saved : json_object();
}

void account_notes_set_read(struct store *store, const char *subject, struct range read) {
    json_t *saved = load_or_begin(store, subject);
    json_put_number(saved, "first", read.first);
    json_put_number(saved, "last", read.last);
    store_put(store, ITEM_BOOKS, subject, saved);
}

static char *key_for_name(const char *name) {
    return format("named %s", name);
}

char *account_notes_subject_named(struct store *store, const char *name) {
    AUTO_FREE char *key = key_for_name(name);
    json_auto_t *subject = store_get(store, ITEM_BOOKS, key);
    return copy_string(json_string_value(subject));
}

/* Another watch may have had the name since. */
static void forget_name(struct store *store, const char *subject, const json_t *saved) {
    const char *name = json_text_at(saved, "name");
    if (!name)
        return;
    AUTO_FREE char *key = key_for_name(name), *named = account_notes_subject_named(store, name);
    if (text_equal(named, subject))
        store_delete(store, ITEM_BOOKS, key);
}

void account_notes_set_removed(struct store *store, const char *subject, const char *name,
                               uint64_t left_at) {
    json_t *saved = load_or_begin(store, subject);
    AUTO_FREE char *key = key_for_name(name);
    forget_name(store, subject, saved);
    json_put_text(saved, "name", name);
    json_put_number(saved, "left_at", left_at);
    store_put(store, ITEM_BOOKS, subject, saved);
    store_put(store, ITEM_BOOKS, key, json_string(subject));
}

void account_notes_erase(struct store *store, const char *subject) {
    json_auto_t *saved = store_get(store, ITEM_BOOKS, subject);
    forget_name(store, subject, saved);
    store_delete(store, ITEM_BOOKS, subject);
}
