/* What SNIP-20 tokens' channels mean. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "record/token.h"

/* How a packet names the zero address, which stands for minting or burning. */
#define SNIP20_NOBODY_ID "0000000000000000"

/* Where `actions` and `memo_len` stop counting. */
#define SNIP20_COUNT_MAX 255

/* "in" or "out" for a channel that tells of moving tokens; else NULL. */
const char *snip20_direction(const char *channel);

/* The last 8 bytes of an address, which is all that a packet has of one. */
struct party {
    char hex[sizeof(SNIP20_NOBODY_ID)];
};

/* The other side of a movement, from the `data` of a notification or of a row of the history. */
struct party snip20_party(const json_t *data, const char *direction);

/* Gives a token's notification its `transfer`, and adds to `at_least` what the contract may have
 * cut. `listed` says whether the token is a known one. */
void snip20_annotate(json_t *record, const struct token *token, bool listed);

/* Sets `transfer` by the record's `data`. */
void snip20_put_transfer(json_t *record, const char *direction, bool exact,
                         const struct token *token);

/* Does nothing to a record without a `transfer`. */
void snip20_make_inexact(json_t *record);

bool snip20_is_exact(const json_t *record);

/* A `spent` for a whole batch, which is no single movement. */
bool snip20_is_sum(const json_t *record);

/* Whether its movement may have a memo, which only the history shows. A `spent` does not say. */
bool snip20_may_have_memo(const json_t *record);

/* The direction in which tokens may have moved that this record does not count; else NULL. */
const char *snip20_doubt(const json_t *record);
