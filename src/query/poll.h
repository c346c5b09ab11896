/* Asks every LCD for one value that none of them can prove: the IO key or a code hash. */
#pragma once

#include "net/endpoint.h"

/* The name of the IO key's pin. A code hash goes by its contract's address. */
#define PIN_IO_KEY "io-key"

struct votes {
    const struct endpoints *endpoints;
    char *values[ENDPOINTS_MAX]; /* NULL where there is no answer */
    size_t outstanding;
    struct fault fault; /* why one gave none */
};

/* Called after each answer or failure. The votes end with the call in which none is outstanding. */
typedef void poll_progress(void *context, const struct votes *votes);

void poll_start(struct http *http, struct endpoints *endpoints, const char *pin,
                poll_progress *progress, void *context);

/* How many operators gave `value`, or with NULL how many there are. Hosts under one domain are one
 * operator. */
size_t votes_operators(const struct votes *votes, const char *value);
