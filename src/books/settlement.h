/* Sets one block of a token's history against a watch's records. Each movement gets its exact
 * record unless its id is taken, stored records gain their memos, and the block's doubts are
 * closed. Doing so again changes nothing. */
#pragma once

#include "books/movements.h"
#include "scan/recorder.h"

struct settlement {
    struct store *store;
    struct recorder *recorder;
    const struct watch *watch;
    uint64_t height;
    struct movements movements; /* there may be none; sets their `appended` */
    bool whole;                 /* no skipped row can belong to this block */
    json_t *doubts;             /* stored records of this block */
    json_t *waiting;            /* and those that waited for this, which it stores or drops */
    json_t *gaps;               /* records, of any heights */
};

/* Returns how many exact records it appended. */
uint64_t settlement_run(const struct settlement *settlement);
