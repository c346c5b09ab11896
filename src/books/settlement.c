#include "books/settlement.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "books/amount.h"
#include "books/doubts.h"
#include "record/snip20.h"
#include "store/records.h"

/* Every record of a block names the vague doubts there, but a longer list is given only once. */
#define REPEATED_IDS_MAX 16

struct row {
    struct movement *movement;
    const char *amount;
    struct party party;
    struct record_id id;
    bool recorded;
    struct claim *claim; /* that tells of this very movement */
};

/* A doubt, stored or waiting. */
struct claim {
    json_t *record;
    const char *direction;
    struct party party;
    bool stored;
    bool vague; /* a possible transfer, or a sum */
    bool borne_out, resolved;
};

struct block {
    const struct settlement *settlement;
    struct owner owner;
    struct row *rows;
    struct claim *claims;
    size_t row_count, claim_count;
    json_t *equal_counts;
    char *mark; /* NULL unless the block is whole */
    uint64_t appended;
};

static struct record_id next_id(const struct block *block, const struct row *row,
                                const char *amount, json_t *equal_counts) {
    AUTO_FREE char *key = movement_key(block->settlement->height, row->movement->direction, amount,
                                       row->movement->data);
    return movement_next_id(block->owner, key, equal_counts);
}

static bool is_incoming(const struct row *row) {
    return text_equal(row->movement->direction, "in");
}

static json_t *memo_of(const struct row *row) {
    json_t *memo = json_object_get(row->movement->data, "memo");
    return json_string_length(memo) > 0 ? memo : NULL;
}

/* Notifications take the lowest numbers among equal movements. So those that are stored without
 * waiting for a memo come first, and wraps, which are never notified, last. */
enum rank { RANK_PLAIN, RANK_MEMO, RANK_WRAP, RANKS };

static enum rank rank_of(const struct row *row) {
    const char *action = json_text_at(row->movement->data, "action");
    if (text_equal(action, "deposit") || text_equal(action, "redeem"))
        return RANK_WRAP;
    return is_incoming(row) && memo_of(row) ? RANK_MEMO : RANK_PLAIN;
}

static void number_rows(struct block *block) {
    for (size_t i = 0; i < block->row_count; i++) {
        struct movement *movement = &block->settlement->movements.list[i];
        block->rows[i] = (struct row){.movement = movement,
                                      .amount = json_text_at(movement->data, "amount"),
                                      .party = snip20_party(movement->data, movement->direction)};
    }
    for (unsigned rank = 0; rank < RANKS; rank++)
        for (struct row *row = block->rows; row < block->rows + block->row_count; row++)
            if (rank_of(row) == rank) {
                row->id = next_id(block, row, row->amount, block->equal_counts);
                row->recorded = store_knows(block->settlement->store, row->id.hex);
            }
}

static const char *history_id_in(const json_t *record) {
    return json_text_at(json_object_get(record, "data"), "history_id");
}

/* Of equal incoming movements, the next whose notification says that there is a memo. NULL if the
 * row became a record itself, which has the memo. */
static json_t *record_for_memo(const struct block *block, const struct row *row,
                               json_t *equal_counts) {
    struct store *store = block->settlement->store;
    json_auto_t *own = store_record(store, row->id.hex);
    if (!is_incoming(row))
        return json_incref(own);
    if (text_equal(history_id_in(own), json_text_at(row->movement->data, "history_id")))
        return NULL;
    json_t *record;
    while ((record = store_record(store, next_id(block, row, row->amount, equal_counts).hex)) &&
           (history_id_in(record) || !snip20_may_have_memo(record)))
        json_decref(record);
    return record;
}

static void keep_memos(const struct block *block) {
    json_auto_t *equal_counts = json_object();
    for (const struct row *row = block->rows; row < block->rows + block->row_count; row++) {
        json_auto_t *record =
            row->recorded && memo_of(row) ? record_for_memo(block, row, equal_counts) : NULL;
        json_t *data = json_object_get(record, "data");
        if (!data || json_object_get(data, "memo"))
            continue;
        json_object_set(data, "memo", memo_of(row));
        json_object_set(data, "memo_len", json_object_get(row->movement->data, "memo_len"));
        record_amend(block->settlement->store, block->settlement->watch, record);
    }
}

static void add_claims(struct block *block, json_t *records, bool stored) {
    size_t i;
    json_t *record;
    json_array_foreach (records, i, record) {
        const char *direction = snip20_doubt(record);
        block->claims[block->claim_count++] =
            (struct claim){.record = record,
                           .direction = direction,
                           .party = snip20_party(json_object_get(record, "data"), direction),
                           .stored = stored,
                           .vague = !json_object_get(record, "transfer") || snip20_is_sum(record)};
    }
}

static bool tells_of(const struct claim *claim, const struct row *row) {
    if (claim->vague || claim->borne_out ||
        !text_equal(claim->direction, row->movement->direction) ||
        !text_equal(claim->party.hex, row->party.hex) || rank_of(row) == RANK_WRAP)
        return false;
    const char *claimed = json_text_at(json_object_get(claim->record, "transfer"), "amount");
    if (text_equal(claimed, row->amount))
        return true;
    if (text_equal(json_text_at(claim->record, "mode"), "bloom"))
        return json_array_has_text(json_object_get(claim->record, "at_least"), "amount") &&
               amount_exceeds(row->amount, claimed);
    AUTO_FREE char *cut = amount_cut_to_64_bits(row->amount);
    return text_equal(cut, claimed);
}

static void assign_claims(struct block *block, bool recorded) {
    for (struct row *row = block->rows; row < block->rows + block->row_count; row++)
        for (size_t i = 0; i < block->claim_count && row->recorded == recorded && !row->claim; i++)
            if (tells_of(&block->claims[i], row)) {
                row->claim = &block->claims[i];
                row->claim->borne_out = true;
            }
}

/* A possible transfer is true if there was one that no other record tells of. */
static bool could_be(const struct claim *claim, const struct row *row) {
    return claim->vague && text_equal(claim->direction, row->movement->direction) &&
           rank_of(row) != RANK_WRAP &&
           (snip20_is_sum(claim->record) || (!row->recorded && !row->claim));
}

static void resolve(json_t *ids, struct claim *claim) {
    if (claim->stored)
        json_array_append(ids, json_object_get(claim->record, "id"));
    claim->borne_out = claim->resolved = true;
}

static json_t *explained_by(struct block *block, const struct row *row) {
    json_t *ids = json_array(), *gap;
    size_t i;
    if (row->claim)
        resolve(ids, row->claim);
    for (i = 0; i < block->claim_count && !row->claim; i++) {
        struct claim *claim = &block->claims[i];
        if (!could_be(claim, row))
            continue;
        claim->borne_out = true;
        /* An unconfirmed one gets a verdict of its own. */
        if (!json_flag_at(claim->record, "unconfirmed") &&
            (!claim->resolved || json_array_size(ids) < REPEATED_IDS_MAX))
            resolve(ids, claim);
    }
    json_array_foreach (block->settlement->gaps, i, gap)
        if (gap_heights(gap).first <= block->settlement->height &&
            block->settlement->height <= gap_heights(gap).last)
            json_array_append(ids, json_object_get(gap, "id"));
    return ids;
}

static void drop_bound(json_t *record, const char *field) {
    json_t *bounds = json_object_get(record, "at_least");
    for (size_t i = json_array_size(bounds); i-- > 0;)
        if (text_equal(json_string_value(json_array_get(bounds, i)), field))
            json_array_remove(bounds, i);
    if (json_array_size(bounds) == 0)
        json_object_del(record, "at_least");
}

/* A notification that nobody has been able to credit yet becomes the exact record itself. */
static json_t *begin_record(const struct block *block, const struct row *row) {
    const struct claim *claim = row->claim;
    bool completes = claim && (!claim->stored || json_flag_at(claim->record, "unconfirmed"));
    const char *kind = !completes ? "reconciled" : claim->stored ? "confirmed" : "notification";
    json_t *record = record_new(block->settlement->watch, kind, row->id);
    if (completes)
        json_object_update_missing_new(record, json_deep_copy(claim->record));
    else
        json_object_set_new(record, "data", json_object());
    json_put_number(record, "height", block->settlement->height);
    record_put_time(record, row->movement->time);
    json_object_update(json_object_get(record, "data"), row->movement->data);
    json_object_del(record, "unconfirmed");
    drop_bound(record, "amount");
    return record;
}

/* `remainder`, unless NULL, is the part of the row that exact records lack. */
static void append_row(struct block *block, struct row *row, const char *remainder) {
    const struct settlement *settlement = block->settlement;
    json_auto_t *record = begin_record(block, row), *resolves = explained_by(block, row);
    if (remainder) {
        json_put_text(json_object_get(record, "data"), "action", "remainder");
        json_put_text(json_object_get(record, "data"), "amount", remainder);
    }
    if (json_array_size(resolves) > 0 || !json_object_get(record, "txhash"))
        json_object_set(record, "resolves", resolves);
    snip20_put_transfer(record, row->movement->direction, true,
                        contract_token(settlement->watch->contract));
    recorder_append(settlement->recorder, settlement->watch, record, block->mark);
    row->movement->appended = true;
    block->appended++;
}

/* If a token moved more than it seemed able to, an exact record holds the low 64 bits. */
static void append_unless_cut(struct block *block, struct row *row) {
    AUTO_FREE char *cut = amount_cut_to_64_bits(row->amount), *remainder = NULL;
    if (!text_equal(cut, row->amount) && !row->claim && rank_of(row) != RANK_WRAP &&
        store_knows(block->settlement->store, next_id(block, row, cut, block->equal_counts).hex)) {
        amount_add(&remainder, row->amount);
        amount_subtract(&remainder, cut);
    }
    append_row(block, row, remainder);
}

/* Store format 1 counted a batch's sum as exact. What the block's other rows add is one record. */
static void settle_old_sums(struct block *block) {
    const struct settlement *settlement = block->settlement;
    AUTO_FREE char *mark = mark_of_sum(settlement->watch->subject, settlement->height);
    AUTO_FREE char *remainder = NULL;
    uint64_t after = 0;
    for (json_t *sum; (sum = store_next_marked(settlement->store, mark, &after)); json_decref(sum))
        amount_subtract(&remainder, json_text_at(json_object_get(sum, "transfer"), "amount"));
    struct row *last = NULL;
    for (struct row *row = block->rows; after && row < block->rows + block->row_count; row++) {
        if (row->recorded || is_incoming(row))
            continue;
        amount_add(&remainder, row->amount);
        row->recorded = true;
        last = row;
    }
    if (!last || !block->mark || !amount_exceeds(remainder, "0"))
        return;
    struct movement rest = *last->movement;
    json_auto_t *data = json_object();
    rest.data = data;
    append_row(block, &(struct row){.movement = &rest, .id = last->id}, remainder);
}

static void close_claim(const struct block *block, const struct claim *claim) {
    const struct settlement *settlement = block->settlement;
    bool borne_out = claim->borne_out;
    for (size_t i = 0; i < block->row_count && snip20_is_sum(claim->record); i++)
        borne_out |= could_be(claim, &block->rows[i]);
    if (claim->stored && borne_out)
        recorder_uphold(settlement->recorder, settlement->watch, claim->record);
    else if (claim->stored && settlement->whole)
        recorder_refute(settlement->recorder, settlement->watch, claim->record);
    else if (!claim->stored && !borne_out &&
             (doubt_surely_moved(claim->record) || !settlement->whole))
        recorder_append(settlement->recorder, settlement->watch, claim->record, NULL);
}

uint64_t settlement_run(const struct settlement *settlement) {
    size_t claim_count = json_array_size(settlement->doubts) + json_array_size(settlement->waiting);
    AUTO_FREE struct row *rows = allocate((settlement->movements.count + 1) * sizeof(*rows));
    AUTO_FREE struct claim *claims = allocate((claim_count + 1) * sizeof(*claims));
    AUTO_FREE char *mark = mark_of_block(settlement->watch->subject, settlement->height);
    json_auto_t *equal_counts = json_object();
    struct block block = {.settlement = settlement,
                          .owner = record_owner(settlement->store, settlement->watch),
                          .rows = rows,
                          .claims = claims,
                          .row_count = settlement->movements.count,
                          .equal_counts = equal_counts,
                          .mark = settlement->whole ? mark : NULL};
    number_rows(&block);
    keep_memos(&block);
    /* Store format 1 gave other ids to what it reconciled, but the same mark. */
    bool accounted_for = store_has_mark(settlement->store, mark);
    for (size_t i = 0; i < block.row_count; i++)
        rows[i].recorded |= accounted_for;
    settle_old_sums(&block);
    add_claims(&block, settlement->doubts, true);
    add_claims(&block, settlement->waiting, false);
    assign_claims(&block, false);
    assign_claims(&block, true);
    for (size_t i = 0; i < block.row_count; i++)
        if (!rows[i].recorded)
            append_unless_cut(&block, &rows[i]);
    for (size_t i = 0; i < block.claim_count; i++)
        if (!claims[i].resolved)
            close_claim(&block, &claims[i]);
    return block.appended;
}
