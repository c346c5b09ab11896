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
void bookmark_set_read(struct store *store, const char *subject, struct range read);

/* A removed watch's name goes on leading to its subject, whatever name its records were made under.
 * The result is NULL if there was none. */
void bookmark_note_removal(struct store *store, const char *subject, const char *name,
                           uint64_t left_at);
char *bookmark_subject_named(struct store *store, const char *name);

void bookmark_erase(struct store *store, const char *subject);
