/* Where a watch's stored doubts and open gaps are, for one reading of its history. The doubts
 * themselves stay in the store, since strangers can cause any number. */
#pragma once

#include <jansson.h>

#include "base/ranges.h"
#include "store/store.h"

struct doubts {
    struct store *store;
    const char *subject;
    json_t *gaps; /* their records */

    /* Private. */
    struct doubt *list; /* by height */
    size_t count;
    uint64_t last_doubt, last_gap; /* seqs */
    bool unsorted;
};

/* Borrows `subject`. */
struct doubts doubts_new(struct store *store, const char *subject);
void doubts_clear(struct doubts *doubts);

/* Finds those that were stored since the last call. At `deadline` it returns false, to be called
 * again. The other functions need it to have finished. */
bool doubts_update(struct doubts *doubts, uint64_t deadline);

/* The lowest height from `first` on that has had a doubt, or UINT64_MAX. */
uint64_t doubts_next_height(const struct doubts *doubts, uint64_t first);

/* The highest of these heights with a doubt that surely moved tokens, or 0. */
uint64_t doubts_highest_sure(const struct doubts *doubts, const struct ranges *heights);

/* The records of that height that are still doubts, as an array. */
json_t *doubts_at(const struct doubts *doubts, uint64_t height);

/* Whether two operators showed its transfer, so that only the amount is in doubt. */
bool doubt_surely_moved(const json_t *doubt);

struct range gap_heights(const json_t *gap);
