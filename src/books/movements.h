/* Reads the movements of an account's tokens from a SNIP-20 token's transaction_history, newest
 * first and a page at a time. It keeps no more than a few pages, or one block's rows.
 *
 * Strangers can put rows into a history, so no row stops the reading: one that is of an unknown
 * kind, or that the LCD cannot deliver, is skipped and reported. */
#pragma once

#include "base/ranges.h"
#include "query/lcd.h"

/* A longer memo is cut to this many bytes, and its `data` gains `memo_len`, the true length. */
#define MOVEMENT_MEMO_LIMIT 4096

#define SKIPPED_ROWS_LISTED 20

struct movement {
    uint64_t height;
    int64_t time;
    const char *direction; /* "in" or "out"; a transfer to oneself is one of each */
    json_t *data;          /* as in a reconciled record */
    bool appended;
};

struct movements {
    struct movement *list;
    size_t count;
};

struct history_request {
    struct endpoint *endpoint; /* one LCD only: pages from two could leave rows out */
    const char *contract, *account;
    json_t *credential;
    uint64_t first_height; /* older rows are left out */
    bool expects_few;      /* it starts with small pages */
};

struct history_summary {
    uint64_t newest;      /* the height of its newest row, up to which it is sure to be complete */
    struct ranges unsure; /* the heights at which skipped rows may be */
    bool starts_later;    /* even the oldest row is above `first_height` */
    bool migrated;        /* it has the row that carries a balance over from before a migration */
    uint64_t skipped;
    json_t *skipped_rows; /* the first of them, as {"reason", "height"?, "history_id"?} */
};

/* Gets whole blocks, oldest first, and older ones with each call. They last only for the call.
 * Returning false, with `fault` filled in, ends the reading with that fault. */
typedef bool movements_batch(void *context, const struct movements *batch,
                             const struct history_summary *so_far, struct fault *fault);

typedef void movements_done(void *context, const struct history_summary *summary,
                            const struct fault *fault);

/* What a token said against a query, or NULL. */
const char *token_refusal(const struct lcd_answer *answer);

/* Copies what it needs of `request`. Rows that arrive meanwhile are left for the next reading. */
void movements_read(struct lcd *lcd, const struct history_request *request, movements_batch *batch,
                    movements_done *done, void *context);
