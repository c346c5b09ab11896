/* Keeps one live subscription to all transactions and headers, on whichever endpoint works. */
#pragma once

#include "feed/prover.h"
#include "net/endpoint.h"

struct feed;

struct feed_status {
    bool connected; /* subscribed, with no reason to doubt that blocks arrive */
    bool behind;    /* its blocks are old */
    uint64_t tip;   /* the newest block that any endpoint has shown */
    uint64_t past;  /* heights up to here were made while no subscription could bring them */
};

/* `changed` follows every burst of messages and every change of status. */
struct feed *feed_new(sd_event *loop, struct endpoints *endpoints, struct prover *prover,
                      uint64_t known_tip, void (*changed)(void *context), void *context);
void feed_free(struct feed *feed);

const struct feed_status *feed_status(const struct feed *feed);

/* Retries at once if it is waiting to, and otherwise tests that the connection survived. */
void feed_network_changed(struct feed *feed);
