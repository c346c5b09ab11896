/* Encrypted contract queries, each under a fresh key and only ever to the pinned values. */
#pragma once

#include "query/pins.h"

struct lcd {
    sd_event *loop;
    struct http *http;
    struct endpoints endpoints;
    struct pins *pins;
    const struct endpoint *answered_last; /* private */
};

struct lcd_answer {
    json_t *json;
    /* Instead of `json`. FAULT_REJECTED is an authentic error, in the contract's own words. */
    const struct fault *fault;
    struct endpoint *endpoint; /* that answered */
    /* The fault may lie in the data that was asked for, so that a query for less can succeed: the
     * answer was too large or not JSON, or the contract ran out of gas or memory. */
    bool unreadable;
};

typedef void lcd_done(void *context, const struct lcd_answer *answer);

/* Takes over `request`. It goes to `only`, or with NULL to the preferred endpoint first, and on to
 * the next whenever one fails or is slow. The first answer counts, and its endpoint is preferred
 * from then on. A caller that finds an answer out of date prefers another endpoint: the one that
 * gave it is then asked again only if all the others fail. */
void lcd_query(struct lcd *lcd, const char *contract, json_t *request, struct endpoint *only,
               lcd_done *done, void *context);
