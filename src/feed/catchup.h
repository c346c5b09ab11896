/* Fetches heights, a few requests at a time, from whichever endpoint has them. What it asks for
 * depends on heights alone, never on what was in them. */
#pragma once

#include "feed/queue.h"
#include "net/endpoint.h"

/* The heights to fetch. Each leaves both sets when its delivery is queued. */
struct wanted {
    struct ranges missing;   /* not proven yet, the future included; these go first */
    struct ranges requested; /* by a look back */
    uint64_t due;            /* later heights may still come live */
    bool online;             /* the feed is connected, so a silent endpoint has itself to blame */
};

struct catchup;

/* `changed` follows deliveries and failures. */
struct catchup *catchup_new(sd_event *loop, struct endpoints *endpoints, struct wanted *wanted,
                            struct queue *queue, void (*changed)(void *context), void *context);
void catchup_free(struct catchup *catchup);

/* Call when more is wanted. */
void catchup_wake(struct catchup *catchup);
