/* JSON-RPC calls to an endpoint that has only a WebSocket. A node takes them one at a time, and no
 * batches. The socket is apart from the feed's, so a large answer holds up no events, and it closes
 * when it is idle. */
#pragma once

#include <sys/queue.h>

#include "net/http.h"

/* An endpoint's sockets, one for each `http` that is calling it. Zeroed, it is empty. */
LIST_HEAD(rpc_sockets, rpc_socket);

/* Like http_send(), with `request->url` an entry of a `url_list`. An answer has the status 200. */
void rpc_socket_send(struct http *http, struct rpc_sockets *sockets,
                     const struct http_request *request, http_done *done, void *context);
