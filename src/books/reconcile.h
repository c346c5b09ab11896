/* Reads a watch's history, and settles its records block by block. */
#pragma once

#include "books/lcd_session.h"
#include "books/waiting.h"

/* The newest transfers that a result lists. */
#define RECONCILE_LISTED 1000

struct reconcile_request {
    /* Without it, the reading goes back to what has not been read before, or to an open doubt. */
    uint64_t since;
    /* Unless NULL, only these blocks of waiting records, whatever the scan's height. Copied. */
    const struct ranges *only_waiting;
    bool expects_few;
    size_t listed;       /* transfers in the result, at most */
    uint64_t *rows_read; /* is counted up meanwhile, unless NULL */
};

/* Replies as the socket's `reconcile` does, and never at once. */
void reconcile(struct books_parts *parts, struct waiting *waiting, const struct watch *watch,
               struct reconcile_request request, struct reply reply);
