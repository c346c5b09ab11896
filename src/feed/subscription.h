/* Takes one source's new blocks as they are made: by subscribing to all transactions and headers,
 * or by polling its height if it has no WebSocket. It keeps the source's `connected`,
 * `head` and `streamed` up to date, and stops by itself when the source fails. */
#pragma once

#include "feed/agreement.h"

struct subscription;

struct subscription *subscription_new(sd_event *loop, struct source *source,
                                      struct agreement *agreement);
void subscription_free(struct subscription *subscription);

/* Neither may be called from a callback of the network. */
void subscription_start(struct subscription *subscription);
void subscription_stop(struct subscription *subscription);

/* When it may start again. The pause grows with each start that brings no fresh block. */
uint64_t subscription_retry_at(const struct subscription *subscription);

/* Ends the pause, or tests that the connection has survived. */
void subscription_network_changed(struct subscription *subscription);
