#include "books/books.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "books/account_notes.h"
#include "books/auto_reconciler.h"
#include "books/completer.h"
#include "store/records.h"

static void on_gave_up(void *context, const char *subject) {
    auto_reconciler_hurry(((struct books *)context)->auto_reconciler, subject);
}

static struct store *store_of(const struct books *books) {
    return books->parts.registry->store;
}

struct books *books_new(struct books_parts given, struct locator *locator) {
    struct books *books = NEW(struct books);
    struct books_parts *parts = &books->parts;
    *parts = given;
    books_parts_open(parts);
    waiting_load(&books->waiting, store_of(books));
    failures_load(&books->failures, given.registry, given.committer);
    books->commands = (struct reconcile_commands){.parts = parts,
                                                  .waiting = &books->waiting,
                                                  .failures = &books->failures,
                                                  .locator = locator};
    books->auto_reconciler = auto_reconciler_new(parts, &books->waiting, &books->failures);
    books->completer = completer_new(parts, &books->waiting, on_gave_up, books);
    return books;
}

void books_stop(struct books *books) {
    books->parts.closing = true;
}

void books_free(struct books *books) {
    books_parts_close(&books->parts);
    completer_free(books->completer);
    auto_reconciler_free(books->auto_reconciler);
    failures_clear(&books->failures);
    waiting_clear(&books->waiting);
    free(books);
}

bool books_are_waiting(const struct books *books) {
    return books->waiting.queues.count > 0;
}

uint64_t books_first_open(const struct books *books, const struct watch *watch) {
    const struct coverage *coverage = scanner_coverage(books->parts.scanner);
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
    account_notes_set_removed(store_of(books), watch->subject, watch->name,
                              watch->health == HEALTH_DAMAGED ? 0
                                                              : books_first_open(books, watch) - 1);
}

char *books_subject_named(const struct books *books, const char *name) {
    const struct watch *watch = registry_by_name(books->parts.registry, name);
    return watch ? copy_string(watch->subject) : account_notes_subject_named(store_of(books), name);
}

struct range books_unwatched(const struct books *books, const struct watch *watch) {
    uint64_t left_at = account_notes_load(store_of(books), watch->subject).left_at;
    return left_at ? (struct range){left_at + 1, watch->needs.start - 1} : (struct range){1, 0};
}

uint64_t books_purge(struct books *books, const char *subject) {
    account_notes_erase(store_of(books), subject);
    recorder_forget(books->parts.recorder, subject);
    return store_purge(store_of(books), subject);
}

uint64_t books_purge_all(struct books *books) {
    books_stop(books);
    for (size_t i = 0; i < books->waiting.queues.count; i++)
        json_object_clear(((struct queue *)books->waiting.queues.items[i])->heights);
    store_delete_all(store_of(books), ITEM_WAITING);
    store_delete_all(store_of(books), ITEM_BOOKS);
    return store_purge(store_of(books), NULL);
}
