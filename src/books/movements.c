#include "books/movements.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "books/amount.h"
#include "model/credential.h"

/* A page is asked for by its number, so it must start at a multiple of its size. With powers of two
 * the size can shrink anywhere. */
#define PAGE_SIZE_MAX 128
#define PAGE_SIZE_FOR_FEW 8
#define SHRINKING 8

/* Up to so many movements are handed over together, and so become records in the chain's order. */
#define BATCH_SIZE 64

/* Of answers in a row that bring the end no nearer. */
#define STALLS_MAX 256

/* At one page. Behind a balancer, each may reach another backend. */
#define TRIES_MAX 3

#define LABEL_LIMIT 64

struct reader {
    struct lcd *lcd;
    struct endpoint *endpoint;
    char *contract, *account;
    json_t *credential;
    uint64_t first_height;
    uint64_t offset, page_size; /* of the next page, in rows from the newest */
    uint64_t total;             /* by the last page; 0 until one has been read */
    uint64_t unread;            /* how many of the oldest rows are still to come */
    unsigned stalls;
    unsigned tries;     /* at the present page */
    json_t *recent_ids; /* id -> height */
    bool reaches_first, finished;
    struct history_summary summary;
    uint64_t lowest;          /* height of the rows so far */
    bool after_skip;          /* the last row was skipped, and its height is not known */
    struct movements pending; /* newest first */
    movements_batch *on_batch;
    movements_done *done;
    void *context;
};

/* Who gains and who loses in each action. Wrapping and unwrapping name nobody: they are the
 * account's own. A spender or a minter sees rows too that move none of their tokens. */
static const struct action {
    const char *name, *loser, *gainer, *own_direction;
} actions[] = {
    {"transfer", "from", "recipient", NULL}, {"mint", NULL, "recipient", NULL},
    {"burn", "owner", NULL, NULL},           {"deposit", NULL, NULL, "in"},
    {"redeem", NULL, NULL, "out"},
};

static uint64_t height_of(const json_t *row) {
    return (uint64_t)MAX(json_integer_value(json_object_get(row, "block_height")), 0);
}

/* It moves nothing, and its height may be out of order. */
static bool is_migration(const json_t *row) {
    return json_object_get(json_object_get(row, "action"), "migration");
}

/* Takes over `row`. */
static void report_skipped(struct reader *reader, json_t *row) {
    uint64_t height = json_number_at(row, "height");
    reader->after_skip |= height == 0;
    if (height > 0)
        ranges_add(&reader->summary.unsure, (struct range){height, height});
    if (reader->summary.skipped++ < SKIPPED_ROWS_LISTED)
        json_array_append(reader->summary.skipped_rows, row);
    json_decref(row);
}

static void skip_unknown_row(struct reader *reader, const json_t *row, const char *id) {
    json_t *action = json_object_get(row, "action");
    const char *kind = json_is_string(action) ? json_string_value(action)
                                              : json_object_iter_key(json_object_iter(action));
    AUTO_FREE char *label = text_printable(kind ? kind : "", kind ? strlen(kind) : 0, LABEL_LIMIT);
    AUTO_FREE char *reason = format("its kind or form is unknown (\"%s\", at height %" PRIu64 ")",
                                    label, height_of(row));
    json_t *skipped = json_pack("{s:s, s:s*}", "reason", reason, "history_id", id);
    json_put_nonzero(skipped, "height", height_of(row));
    report_skipped(reader, skipped);
}

static void put_memo(json_t *data, const json_t *memo) {
    const char *text = json_string_value(memo);
    size_t length = json_string_length(memo), kept = MIN(length, MOVEMENT_MEMO_LIMIT);
    if (!text)
        return;
    while (kept < length && (text[kept] & 0xc0) == 0x80)
        kept--;
    json_object_set_new(data, "memo", json_stringn(text, kept));
    if (kept < length)
        json_put_digits(data, "memo_len", length);
}

static void add_movement(struct reader *reader, const json_t *row, const char *direction,
                         json_t *data) {
    struct movements *pending = &reader->pending;
    pending->list = grow(pending->list, pending->count, sizeof(struct movement));
    pending->list[pending->count++] =
        (struct movement){.height = height_of(row),
                          .time = (int64_t)json_number_at(row, "block_time"),
                          .direction = direction,
                          .data = json_incref(data)};
}

/* False if the row is not in a known form. */
static bool take_action(struct reader *reader, const json_t *row, const char *id) {
    const struct action *action = actions;
    const json_t *parties;
    while (!(parties = json_object_get(json_object_get(row, "action"), action->name)))
        if (++action == actions + LENGTH(actions))
            return false;
    const char *loser = action->loser ? json_text_at(parties, action->loser) : NULL;
    const char *gainer = action->gainer ? json_text_at(parties, action->gainer) : NULL;
    const char *amount = json_text_at(json_object_get(row, "coins"), "amount");
    if (!id || height_of(row) == 0 || height_of(row) > reader->lowest ||
        (action->loser && !loser) || (action->gainer && !gainer) || !amount_is_valid(amount))
        return false;
    json_auto_t *data = json_pack("{s:s, s:s, s:s, s:s*, s:s*}", "action", action->name, "amount",
                                  amount, "history_id", id, "sender", loser, "recipient", gainer);
    put_memo(data, json_object_get(row, "memo"));
    if (action->own_direction)
        add_movement(reader, row, action->own_direction, data);
    if (text_equal(gainer, reader->account))
        add_movement(reader, row, "in", data);
    if (text_equal(loser, reader->account))
        add_movement(reader, row, "out", data);
    return true;
}

/* The rows are in the order of their heights, so one that was skipped lies between its neighbours.
 */
static void descend_to(struct reader *reader, uint64_t height) {
    if (reader->after_skip)
        ranges_add(&reader->summary.unsure, (struct range){height, reader->lowest});
    reader->after_skip = false;
    reader->lowest = MIN(reader->lowest, height);
}

/* A row is listed once for each part that the account has in it, always within the same block. */
static void take_row(struct reader *reader, const json_t *row) {
    uint64_t height = height_of(row);
    bool too_old = height > 0 && height < reader->first_height;
    reader->reaches_first |= height > 0 && height <= reader->first_height;
    reader->summary.migrated |= is_migration(row);
    if (is_migration(row))
        return;
    reader->summary.newest = MAX(reader->summary.newest, height);
    if (height > 0 && height <= reader->lowest)
        descend_to(reader, height);
    if (too_old)
        return;
    const json_t *id_value = json_object_get(row, "id");
    AUTO_FREE char *id = json_is_string(id_value) ? copy_string(json_string_value(id_value))
                                                  : json_dumps(id_value, JSON_ENCODE_ANY);
    if (id && json_object_get(reader->recent_ids, id))
        return;
    if (id)
        json_put_number(reader->recent_ids, id, height);
    if (!take_action(reader, row, id))
        skip_unknown_row(reader, row, id);
}

static void forget_ids_above(struct reader *reader, uint64_t height) {
    const char *id;
    json_t *value;
    void *next;
    json_object_foreach_safe(reader->recent_ids, next, id,
                             value) if ((uint64_t)json_integer_value(value) > height)
        json_object_del(reader->recent_ids, id);
}

/* New rows push the old ones onto later pages, so a row is known by its place from the oldest. The
 * migration row can appear below and move it up by one, which is why the last row that was read is
 * taken again, and left to its id. */
static void take_rows(struct reader *reader, const json_t *rows) {
    uint64_t highest = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        uint64_t older_rows = reader->total - MIN(reader->total, reader->offset + i + 1);
        if (older_rows > reader->unread)
            continue;
        take_row(reader, row);
        if (is_migration(row) || height_of(row) == 0)
            continue;
        highest = MAX(highest, height_of(row));
        reader->finished = height_of(row) < reader->first_height;
    }
    if (highest > 0)
        forget_ids_above(reader, highest);
}

static bool advance(struct reader *reader, uint64_t rows, struct fault *fault) {
    reader->offset += rows;
    reader->tries = 0;
    uint64_t unread =
        reader->total ? reader->total - MIN(reader->total, reader->offset) : UINT64_MAX;
    reader->stalls = unread < reader->unread ? 0 : reader->stalls + 1;
    reader->unread = MIN(reader->unread, unread);
    /* A page that starts past the total makes the token panic. */
    reader->finished |= unread == 0;
    return reader->stalls < STALLS_MAX ||
           fail(fault, FAULT_UNAVAILABLE, "%s gets no further in the token's history; try later",
                reader->endpoint->name);
}

static void clear_movements(struct movements *movements) {
    for (size_t i = 0; i < movements->count; i++)
        json_decref(movements->list[i].data);
    free(movements->list);
}

/* The lowest block may go on in the next page, so it is kept back. */
static void hand_over(struct reader *reader, struct fault *fault) {
    struct movements *pending = &reader->pending;
    if (reader->finished)
        descend_to(reader, 0);
    size_t count = 0;
    while (count < pending->count && pending->list[count].height > reader->lowest)
        count++;
    if (count == 0 || (count < BATCH_SIZE && !reader->finished))
        return;
    AUTO(clear_movements)
    struct movements batch = {allocate(count * sizeof(struct movement)), count};
    for (size_t i = 0; i < count; i++)
        batch.list[i] = pending->list[count - 1 - i];
    pending->count -= count;
    memmove(pending->list, pending->list + count, pending->count * sizeof(struct movement));
    reader->on_batch(reader->context, &batch, &reader->summary, fault);
}

static bool take_page(struct reader *reader, const json_t *history, struct fault *fault) {
    const json_t *rows = json_object_get(history, "txs");
    uint64_t total = json_number_at(history, "total"), count = json_array_size(rows);
    if (!json_is_array(rows) || count > reader->page_size)
        return fail(fault, FAULT_UNSUPPORTED,
                    "the token's transaction_history has an unknown form");
    /* Behind a balancer, the page may be from a backend that lags. */
    if (total < reader->total || (count < reader->page_size && reader->offset + count < total))
        return ++reader->tries < TRIES_MAX ||
               fail(fault, FAULT_UNAVAILABLE,
                    "the LCD's pages of the history do not fit together; try later");
    reader->total = total;
    take_rows(reader, rows);
    reader->finished |= count < reader->page_size;
    if (!advance(reader, count, fault))
        return false;
    if (reader->page_size < PAGE_SIZE_MAX && reader->offset % (2 * reader->page_size) == 0)
        reader->page_size *= 2;
    return true;
}

/* Memos have no limit, so smaller pages close in on the row that is too much, and pass over it. */
static bool ask_for_less(struct reader *reader, const struct fault *cause, struct fault *fault) {
    if (reader->page_size > 1) {
        reader->page_size = MAX(reader->page_size / SHRINKING, 1);
        return true;
    }
    report_skipped(reader,
                   json_pack("{s:o}", "reason",
                             json_sprintf("row %" PRIu64 " from the newest cannot be read (%s)",
                                          reader->offset + 1, cause->message)));
    return advance(reader, 1, fault) ||
           fail(fault, FAULT_UNAVAILABLE, "no row of the token's history can be read: %s",
                cause->message);
}

static void conclude(struct reader *reader, const struct fault *fault) {
    reader->summary.starts_later = !reader->reaches_first;
    reader->done(reader->context, fault ? NULL : &reader->summary, fault);
    clear_movements(&reader->pending);
    ranges_clear(&reader->summary.unsure);
    json_decref(reader->summary.skipped_rows);
    json_decref(reader->recent_ids);
    json_decref(reader->credential);
    free(reader->contract);
    free(reader->account);
    free(reader);
}

static void ask_for_page(struct reader *reader);

const char *token_refusal(const struct lcd_answer *answer) {
    if (answer->fault && answer->fault->kind == FAULT_REJECTED)
        return answer->fault->message;
    return json_text_at(json_object_get(answer->json, "viewing_key_error"), "msg");
}

static void on_answer(void *context, const struct lcd_answer *answer) {
    struct reader *reader = context;
    const char *refusal = token_refusal(answer);
    struct fault fault = {0};
    if (refusal && ++reader->tries < TRIES_MAX) {
        ask_for_page(reader); /* a backend that lags may not have seen the key yet */
        return;
    }
    if (refusal)
        credential_explain_refusal(reader->credential, refusal, &fault);
    else if (answer->fault && answer->unreadable)
        ask_for_less(reader, answer->fault, &fault);
    else if (answer->fault)
        fault = *answer->fault;
    else
        take_page(reader, json_object_get(answer->json, "transaction_history"), &fault);
    if (!fault.kind)
        hand_over(reader, &fault);
    if (fault.kind || reader->finished)
        conclude(reader, fault.kind ? &fault : NULL);
    else
        ask_for_page(reader);
}

static void ask_for_page(struct reader *reader) {
    json_t *arguments =
        json_pack("{s:I, s:I}", "page", (json_int_t)(reader->offset / reader->page_size),
                  "page_size", (json_int_t)reader->page_size);
    lcd_query(reader->lcd, reader->contract,
              credential_query(reader->credential, "transaction_history", arguments),
              reader->endpoint, on_answer, reader);
}

void movements_read(struct lcd *lcd, const struct history_request *request, movements_batch *batch,
                    movements_done *done, void *context) {
    struct reader *reader = NEW(struct reader);
    *reader = (struct reader){.lcd = lcd,
                              .endpoint = request->endpoint,
                              .contract = copy_string(request->contract),
                              .account = copy_string(request->account),
                              .credential = json_incref(request->credential),
                              .first_height = request->first_height,
                              .page_size = request->expects_few ? PAGE_SIZE_FOR_FEW : PAGE_SIZE_MAX,
                              .lowest = INT64_MAX,
                              .unread = UINT64_MAX,
                              .recent_ids = json_object(),
                              .summary.skipped_rows = json_array(),
                              .on_batch = batch,
                              .done = done,
                              .context = context};
    ask_for_page(reader);
}
