#include "books/books.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "books/bookmark.h"
#include "books/completer.h"
#include "books/sweeper.h"
#include "store/records.h"

static void on_gave_up(void *context, const char *subject) {
    sweeper_hurry(((struct books *)context)->sweeper, subject);
}

static struct store *store_of(const struct books *books) {
    return books->workspace.registry->store;
}

struct books *books_new(struct workspace parts, struct locator *locator) {
    struct books *books = NEW(struct books);
    struct workspace *workspace = &books->workspace;
    *workspace = parts;
    workspace_open(workspace);
    waiting_load(&books->waiting, store_of(books));
    failures_load(&books->failures, parts.registry, parts.committer);
    books->rounds = (struct rounds){.workspace = workspace,
                                    .waiting = &books->waiting,
                                    .failures = &books->failures,
                                    .locator = locator};
    books->sweeper = sweeper_new(workspace, &books->waiting, &books->failures);
    books->completer = completer_new(workspace, &books->waiting, on_gave_up, books);
    return books;
}

void books_stop(struct books *books) {
    books->workspace.closing = true;
}

void books_free(struct books *books) {
    workspace_close(&books->workspace);
    completer_free(books->completer);
    sweeper_free(books->sweeper);
    failures_clear(&books->failures);
    waiting_clear(&books->waiting);
    free(books);
}

bool books_are_waiting(const struct books *books) {
    return books->waiting.queues.count > 0;
}

uint64_t books_first_open(const struct books *books, const struct watch *watch) {
    const struct coverage *coverage = scanner_coverage(books->workspace.scanner);
    const struct needs *needs = &watch->needs;
    uint64_t scanned = coverage_scanned_for(coverage, needs);
    AUTO(ranges_clear) struct ranges unconfirmed = {0};
    ranges_add_within(&unconfirmed, &coverage->unconfirmed,
                      (struct range){MAX(needs->start, needs->settled + 1), scanned});
    return unconfirmed.count > 0 ? unconfirmed.runs[0].first : MAX(scanned + 1, needs->start);
}

void books_note_removal(struct books *books, const struct watch *watch) {
    completer_release(books->completer, watch);
    failures_note(&books->failures, watch->subject, NULL);
    bookmark_note_removal(store_of(books), watch->subject, watch->name,
                          watch->health == HEALTH_DAMAGED ? 0 : books_first_open(books, watch) - 1);
}

char *books_subject_named(const struct books *books, const char *name) {
    const struct watch *watch = registry_by_name(books->workspace.registry, name);
    return watch ? copy_string(watch->subject) : bookmark_subject_named(store_of(books), name);
}

struct range books_unwatched(const struct books *books, const struct watch *watch) {
    uint64_t left_at = bookmark_load(store_of(books), watch->subject).left_at;
    return left_at ? (struct range){left_at + 1, watch->needs.start - 1} : (struct range){1, 0};
}

uint64_t books_purge(struct books *books, const char *subject) {
    bookmark_erase(store_of(books), subject);
    recorder_forget(books->workspace.recorder, subject);
    return store_purge(store_of(books), subject);
}

uint64_t books_purge_all(struct books *books) {
    books_stop(books);
    for (size_t i = 0; i < books->waiting.queues.count; i++)
        json_object_clear(((struct queue *)books->waiting.queues.items[i])->records);
    store_delete_all(store_of(books), SHELF_WAITING);
    store_delete_all(store_of(books), SHELF_BOOKS);
    return store_purge(store_of(books), NULL);
}
