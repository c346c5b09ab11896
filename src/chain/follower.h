/* The network thread, as the main thread sees it. It follows the chain, fetches what is missing,
 * and is told nothing but heights, so nothing that it sends can depend on a match. */
#pragma once

#include <systemd/sd-event.h>

#include "chain/network.h"
#include "chain/queue.h"

struct follower;

struct follower_status {
    bool connected, behind; /* as in struct feed_status */
    size_t endpoint;        /* which of the configured ones it is on */
    uint64_t tip;
    uint64_t owed; /* the highest height that the live feed has failed to bring */
};

/* Delivers every height in `missing`, whose last run has no end. `news` is called on `loop` when
 * there are deliveries to take or the status changed. */
struct follower *follower_start(sd_event *loop, const struct network *network,
                                const struct ranges *missing, void (*news)(void *context),
                                void *context);
void follower_stop(struct follower *follower);

/* Has these heights delivered again, each whole and after this call. */
void follower_request(struct follower *follower, const struct ranges *heights);

struct delivery *follower_take(struct follower *follower);
struct follower_status follower_status(struct follower *follower);

/* As endpoints_describe() gives them. */
json_t *follower_endpoints(struct follower *follower);
