/* What the books remember of an account on a contract. Like its records, it outlasts the watch. */
#pragma once

#include "base/ranges.h"
#include "store/items.h"

struct bookmark {
    /* The heights whose history has been read. It ends at a row that was seen, and not at the
     * height that the LCD claimed, so a history that lagged unnoticed is made up for the next time.
     */
    struct range read;
    uint64_t left_at; /* the last height that a removed watch had scanned; or 0 */
};

struct bookmark bookmark_load(struct store *store, const char *subject);
void bookmark_save(struct store *store, const char *subject, struct bookmark bookmark);
