/* The `reconcile` command: goes through one watch, or through all that are on a token. */
#pragma once

#include "books/errand.h"
#include "books/failures.h"
#include "books/waiting.h"
#include "scan/point.h"

struct rounds {
    struct workspace *workspace;
    struct waiting *waiting;
    struct failures *failures;
    struct locator *locator;
    LIST_HEAD(, round) running;
};

/* `watch` is NULL for all. Then one watch's failure does not keep the others from their turn. */
void round_start(struct rounds *rounds, const struct watch *watch, struct point since,
                 struct reply reply);

/* {"watches", "done", "transfers"} over those that are running, or NULL if none is. */
json_t *rounds_progress(const struct rounds *rounds);
