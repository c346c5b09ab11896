#include "books/bookmark.h"

#include "base/json.h"

struct bookmark bookmark_load(struct store *store, const char *subject) {
    json_auto_t *saved = store_get(store, SHELF_BOOKS, subject);
    return (struct bookmark){{json_number_at(saved, "first"), json_number_at(saved, "last")},
                             json_number_at(saved, "left_at")};
}

void bookmark_save(struct store *store, const char *subject, struct bookmark bookmark) {
    json_t *saved = json_object();
    json_put_nonzero(saved, "first", bookmark.read.first);
    json_put_nonzero(saved, "last", bookmark.read.last);
    json_put_nonzero(saved, "left_at", bookmark.left_at);
    store_put(store, SHELF_BOOKS, subject, saved);
}
