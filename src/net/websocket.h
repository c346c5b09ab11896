/* One WebSocket connection to a node. */
#pragma once

#include "net/http.h"

struct websocket;

/* None of them may free the websocket. */
struct websocket_handlers {
    void (*opened)(void *context);
    /* A message past MESSAGE_LIMIT is skipped. */
    void (*message)(void *context, const char *text, size_t size);
    /* No more messages for now. */
    void (*drained)(void *context);
    void (*closed)(void *context, const char *reason);
};

/* `base_url` is an RPC endpoint's. */
struct websocket *websocket_open(sd_event *loop, const struct network *network,
                                 const char *base_url, const struct websocket_handlers *handlers,
                                 void *context);
void websocket_free(struct websocket *websocket);

void websocket_send(struct websocket *websocket, const char *text);
