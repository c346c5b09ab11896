/* What the books remember of an account on a contract. Like its records, it outlasts the watch. */
#pragma once

#include "base/ranges.h"
#include "store/items.h"

struct account_notes {
    /* The heights whose history has been read. It ends at a row that was seen, and not at the
     * height that the LCD claimed, so a history that lagged unnoticed is made up for the next time.
     */
    struct range read;
    uint64_t left_at; /* the last height that a removed watch had scanned; or 0 */
};

struct account_notes account_notes_load(struct store *store, const char *subject);
void account_notes_set_read(struct store *store, const char *subject, struct range read);

/* A removed watch's name goes on leading to its subject, whatever name its records were made under.
 * The result is NULL if there was none. */
void account_notes_set_removed(struct store *store, const char *subject, const char *name,
                               uint64_t left_at);
char *account_notes_subject_named(struct store *store, const char *name);

void account_notes_erase(struct store *store, const char *subject);
