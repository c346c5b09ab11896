#include "store/records.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "store/database.h"

#define ROWS_PER_READ 512

/* Past those of the shelves. The numbers are part of the store's format. */
enum { DOMAIN_ID = 128, DOMAIN_WATCH, DOMAIN_SUBJECT, DOMAIN_CHANNEL, DOMAIN_MARK };

/* Sealed ahead of the JSON, so that a search by date parses nothing. Little-endian. */
struct preamble {
    uint64_t seq, height, time;
};

static int64_t short_tag(const struct store *store, uint8_t domain, const char *name) {
    uint64_t bits;
    struct tag tag = seal_tag(&store->sealer, domain, name ? name : "");
    memcpy(&bits, tag.bytes, sizeof(bits));
    return (int64_t)le64toh(bits);
}

static void bind_sealed_record(struct store *store, sqlite3_stmt *insert, const struct tag *id,
                               uint64_t seq, const struct new_record *record) {
    struct preamble preamble = {htole64(seq), htole64(record->height),
                                htole64((uint64_t)record->time)};
    size_t room = strlen(record->json) + sizeof("\"seq\":18446744073709551615,");
    AUTO(wipe_indirect) char *plain = allocate(sizeof(preamble) + room);
    memcpy(plain, &preamble, sizeof(preamble));
    int size =
        snprintf(plain + sizeof(preamble), room, "{\"seq\":%" PRIu64 ",%s", seq, record->json + 1);
    database_bind_sealed(store, insert, 7, id, plain, sizeof(preamble) + (size_t)size);
}

void store_append(struct store *store, const struct new_record *record) {
    sqlite3_stmt *insert =
        database_change(store, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)");
    if (!insert)
        return;
    struct tag id = seal_tag(&store->sealer, DOMAIN_ID, record->id);
    sqlite3_bind_int64(insert, 1, (int64_t)++store->last_seq);
    database_bind_tag(insert, 2, &id);
    sqlite3_bind_int64(insert, 3, short_tag(store, DOMAIN_WATCH, record->keys.watch));
    sqlite3_bind_int64(insert, 4, short_tag(store, DOMAIN_SUBJECT, record->keys.subject));
    sqlite3_bind_int64(insert, 5, short_tag(store, DOMAIN_CHANNEL, record->keys.channel));
    sqlite3_bind_null(insert, 6);
    if (record->mark) {
        struct tag mark = seal_tag(&store->sealer, DOMAIN_MARK, record->mark);
        database_bind_tag(insert, 6, &mark);
    }
    bind_sealed_record(store, insert, &id, store->last_seq, record);
    database_step(store, insert);
}

static bool exists(struct store *store, const char *sql, uint8_t domain, const char *name) {
    sqlite3_stmt *select = database_query(store, sql);
    struct tag tag = seal_tag(&store->sealer, domain, name);
    database_bind_tag(select, 1, &tag);
    return database_step(store, select);
}

bool store_has_record(struct store *store, const char *id) {
    return exists(store, "SELECT 1 FROM records WHERE id = ?", DOMAIN_ID, id);
}

bool store_has_mark(struct store *store, const char *mark) {
    return exists(store, "SELECT 1 FROM records WHERE mark = ?", DOMAIN_MARK, mark);
}

bool store_has_uncommitted_records(const struct store *store) {
    return store->last_seq > store->committed_seq;
}

uint64_t store_last_seq(const struct store *store) {
    return store->committed_seq;
}

uint64_t store_next_seq(struct store *store, uint64_t seq) {
    sqlite3_stmt *select = database_query(
        store, "SELECT seq FROM records WHERE seq BETWEEN ? AND ? ORDER BY seq LIMIT 1");
    sqlite3_bind_int64(select, 1, (int64_t)seq);
    sqlite3_bind_int64(select, 2, (int64_t)store->committed_seq);
    return database_step(store, select) ? (uint64_t)sqlite3_column_int64(select, 0)
                                        : store->committed_seq + 1;
}

uint64_t store_seq_of(struct store *store, const char *id) {
    sqlite3_stmt *select =
        database_query(store, "SELECT seq FROM records WHERE id = ? AND seq <= ?");
    struct tag tag = seal_tag(&store->sealer, DOMAIN_ID, id);
    database_bind_tag(select, 1, &tag);
    sqlite3_bind_int64(select, 2, (int64_t)store->committed_seq);
    return database_step(store, select) ? (uint64_t)sqlite3_column_int64(select, 0) : 0;
}

uint64_t store_count(struct store *store, uint64_t first, uint64_t last) {
    sqlite3_stmt *select =
        database_query(store, "SELECT count(*) FROM records WHERE seq BETWEEN ? AND ?");
    sqlite3_bind_int64(select, 1, (int64_t)first);
    sqlite3_bind_int64(select, 2, (int64_t)last);
    return database_step(store, select) ? (uint64_t)sqlite3_column_int64(select, 0) : 0;
}

static int64_t owner_tag(const struct store *store, const struct record_keys *filter) {
    return filter->subject ? short_tag(store, DOMAIN_SUBJECT, filter->subject)
                           : short_tag(store, DOMAIN_WATCH, filter->watch);
}

#define SELECT_RECORDS(condition)                                                                  \
    "SELECT seq, id, channel, sealed FROM records WHERE seq > ?1 AND seq <= ?2" condition          \
    " ORDER BY seq"

static sqlite3_stmt *select_records(struct store *store, const struct record_keys *filter) {
    if (!filter->subject && !filter->watch)
        return database_query(store, SELECT_RECORDS(""));
    sqlite3_stmt *select =
        database_query(store, filter->subject ? SELECT_RECORDS(" AND subject = ?3")
                                              : SELECT_RECORDS(" AND watch = ?3"));
    sqlite3_bind_int64(select, 3, owner_tag(store, filter));
    return select;
}

static bool visit_row(struct store *store, sqlite3_stmt *row, store_visit *visit, void *context) {
    struct tag id = database_column_tag(row, 1);
    struct preamble preamble;
    size_t size;
    AUTO(wipe_indirect) char *plain = database_unseal(store, row, 3, &id, &size);
    if (!plain)
        return false;
    memcpy(&preamble, plain, sizeof(preamble));
    if (le64toh(preamble.seq) != (uint64_t)sqlite3_column_int64(row, 0))
        return database_report_damage(store, "a record is out of its place");
    return visit(context,
                 &(struct stored_record){le64toh(preamble.seq), le64toh(preamble.height),
                                         (int64_t)le64toh(preamble.time), plain + sizeof(preamble),
                                         size - sizeof(preamble)});
}

bool store_read(struct store *store, const struct record_keys *filter, uint64_t *after,
                store_visit *visit, void *context, struct fault *fault) {
    unsigned errors = store->errors;
    sqlite3_stmt *select = select_records(store, filter);
    sqlite3_bind_int64(select, 1, (int64_t)*after);
    sqlite3_bind_int64(select, 2, (int64_t)store->committed_seq);
    int64_t channel = filter->channel ? short_tag(store, DOMAIN_CHANNEL, filter->channel) : 0;
    uint64_t reached = *after;
    bool more = true;
    for (unsigned rows = 0; more && rows < ROWS_PER_READ; rows++) {
        more = database_step(store, select);
        uint64_t seq = more ? (uint64_t)sqlite3_column_int64(select, 0) : store->committed_seq;
        if (more && (!filter->channel || sqlite3_column_int64(select, 2) == channel))
            more = visit_row(store, select, visit, context);
        if (store->errors == errors)
            reached = seq;
    }
    *after = reached;
    if (store->errors != errors)
        *fault = store->failure;
    return store->errors == errors;
}

uint64_t store_purge(struct store *store, const struct record_keys *filter) {
    sqlite3_stmt *delete =
        database_change(store, filter->subject ? "DELETE FROM records WHERE subject = ?"
                               : filter->watch ? "DELETE FROM records WHERE watch = ?"
                                               : "DELETE FROM records WHERE ? IS NOT NULL");
    sqlite3_bind_int64(delete, 1, owner_tag(store, filter));
    database_step(store, delete);
    store->scrub = true;
    return (uint64_t)sqlite3_changes64(store->database);
}
