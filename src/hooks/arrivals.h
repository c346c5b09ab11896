/* How long a record has been in the store. Its block's time does not say: a look back stores old
 * blocks now, and a consumer must not count as months behind for that. */
#pragma once

#include <stdint.h>

#include "store/store.h"

#define ARRIVALS_KEPT 4096

/* The latest seconds of this run in which records were stored. Zero it and set `last_seq`. */
struct arrivals {
    uint64_t last_seq, count;
    struct arrival {
        uint64_t first_seq, at;
    } ring[ARRIVALS_KEPT];
};

/* Records up to `last_seq` are there now. */
void arrivals_note(struct arrivals *arrivals, uint64_t last_seq);

/* Of the first record from `seq` on, or 0 if there is none. One that came before this run, or too
 * long ago, is as old as its block. */
uint64_t arrivals_age(const struct arrivals *arrivals, struct store *store, uint64_t seq);
