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

json_t *snip20_transfer(const char *direction, const char *amount, bool exact,
                        const struct token *token);

/* Gives a token's notification its `transfer`, and adds to `at_least` what the contract may have
 * cut. With `reconciled`, the movement has its exact record already. */
void snip20_annotate(json_t *record, const struct token *token, bool reconciled);
