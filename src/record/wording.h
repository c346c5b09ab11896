/* What a record says, in words for a person. */
#pragma once

#include <jansson.h>

#include "record/token.h"

/* Printable, one line each. */
struct wording {
    char *headline; /* "Received 1.25 sSCRT" */
    char *detail;   /* "from secret1dg4g…2gv5"; may be empty */
};

/* `token` is NULL unless the record's contract is a SNIP-20 token. */
struct wording wording_of(const json_t *record, const struct token *token);
void wording_clear(struct wording *wording);

/* The headline and the detail as one sentence: the record's `summary`. */
char *wording_summary(const json_t *record, const struct token *token);
