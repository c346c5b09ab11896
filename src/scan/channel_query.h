/* Asks a contract for all that a watch needs: its channels, its token, and the account's seeds. */
#pragma once

#include "model/learn.h"
#include "query/lcd.h"

struct findings {
    json_t *listed; /* the contract's channels */
    struct token token;
    bool asked_singly;
    struct answers answers; /* at least one row among them is usable */
    json_t *skipped;        /* {"channel", "reason"} */
    struct endpoint *endpoint;
    bool listed_there; /* the list came from that endpoint too, just before */
};

struct question {
    const char *contract;
    const struct contract *known; /* what is known of it already, or NULL; read only at the start */
    bool list_is_fresh;           /* its list of channels need not be asked for again */
    json_t *credential;
    json_t *wanted; /* channel names, or NULL for all */
    bool strict;    /* a wanted channel that the contract lacks is an error, not one to skip */
};

/* `findings` is NULL with a fault. The callback may take the channels out of its rows.
 * `queries` counts those sent. */
typedef void channel_query_done(void *context, struct findings *findings, unsigned queries,
                                const struct fault *fault);

void channel_query_start(struct lcd *lcd, const struct question *question, channel_query_done *done,
                         void *context);

void findings_skip(struct findings *findings, const char *channel, const char *reason);
