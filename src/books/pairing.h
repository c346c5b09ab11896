/* Which movements of one block and direction the exact records already account for.
 * History rows have no transaction hash, so they are paired by amount and counterparty. */
#pragma once

#include "books/movements.h"

/* What reconciling needs of a stored record. */
struct claim {
    uint64_t height;
    const char *direction;
    char *id;
    bool certain;     /* tokens did move */
    char *amount;     /* NULL unless it is exact */
    char *history_id; /* if it was reconciled */
    char party[17];   /* the last 8 bytes of the counterparty, in hex; zeros for nobody */
    uint64_t actions; /* how many movements it sums up */
    bool paired;
};

/* False for a record that says nothing of moving tokens. */
bool claim_read(const json_t *record, struct claim *ret);
void claim_clear(struct claim *claim);

enum pairing {
    PAIRING_COMPLETE, /* what is not marked as recorded now has no exact record */
    PAIRING_BY_SUM,   /* no pairing fits; all are marked, and `ret_remainder` is what is lacking, if
                         anything */
    PAIRING_EXCEEDED, /* the records show more than the history does */
};

enum pairing pairing_run(struct movement *const movements[], size_t movement_count,
                         struct claim claims[], size_t claim_count, char **ret_remainder);
