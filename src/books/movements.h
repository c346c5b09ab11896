/* The movements of an account's tokens, from a SNIP-20 token's paged transaction_history. */
#pragma once

#include "scan/engine.h"

struct movement {
    uint64_t height;
    int64_t time;
    const char *direction; /* "in" or "out" */
    json_t *data;          /* as in a reconciled record */
    bool recorded;         /* an exact record accounts for it */
    bool appended;
};

struct movements {
    struct movement *list; /* oldest first */
    size_t count;
};

typedef void movements_done(void *context, struct movements *movements, const struct fault *fault);

/* Reads back to `first_height`, from one LCD only: pages from two could leave rows out. */
void movements_fetch(struct engine *engine, const struct watch *watch, struct endpoint *endpoint,
                     uint64_t first_height, movements_done *done, void *context);
