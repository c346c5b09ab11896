/* Asks a contract for all that a watch needs: its channels, its token, and the account's seeds. */
#pragma once

#include <snip52/info.h>

#include "scan/engine.h"

struct findings {
    json_t *listed; /* the contract's channels */
    struct token token;
    bool asked_singly;
    struct snip52_info *answers; /* at least one row among them is usable */
    size_t answer_count;
    uint64_t
        as_of; /* the oldest state that an answer came from, or 0 if the contract does not say */
    json_t *skipped; /* {"channel", "reason"} */
    struct endpoint *endpoint;
};

struct question {
    const char *contract;
    json_t *credential;
    json_t *wanted; /* channel names, or NULL for all */
    bool strict;    /* a wanted channel that the contract lacks is an error, not one to skip */
};

/* `findings` is NULL with a fault. The callback may take the channels out of its rows.
 * `queries` counts those sent. */
typedef void inquiry_done(void *context, struct findings *findings, unsigned queries,
                          const struct fault *fault);

void inquiry_start(struct engine *engine, const struct question *question, inquiry_done *done,
                   void *context);

void findings_skip(struct findings *findings, const char *channel, const char *reason);
