/* Encrypted contract queries, each under a fresh key and only ever to the pinned values. */
#pragma once

#include "query/pins.h"

struct lcd {
    sd_event *loop;
    struct http *http;
    struct endpoints endpoints;
    struct pins *pins;
};

struct lcd_answer {
    json_t *json;
    /* Instead of `json`. FAULT_REJECTED is an authentic error, in the contract's own words. */
    const struct fault *fault;
    struct endpoint *endpoint; /* that answered */
};

typedef void lcd_done(void *context, const struct lcd_answer *answer);

/* Takes over `request`. It goes to `only`, or with NULL to each endpoint until one answers. */
void lcd_query(struct lcd *lcd, const char *contract, json_t *request, struct endpoint *only,
               lcd_done *done, void *context);
