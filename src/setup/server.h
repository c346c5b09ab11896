/* Serves the page on a free port of 127.0.0.1, from threads of its own, until the process ends.
 *
 * Only this user's processes can connect. Only the page can make calls: a request must name this
 * host, which defeats DNS rebinding, and a call must come from this origin and hold the secret that
 * is in the fragment of the page's address. The secret alone would not do, since other users can
 * read it in the browser's command line. */
#pragma once

#include <stdint.h>

#include "base/fault.h"

struct server;

/* `done` is called, on a thread of the server, once the user has finished and the page has its
 * answer. `socket_path` is the daemon's, or NULL, and must stay valid. */
struct server *server_start(const char *socket_path, void (*done)(void), struct fault *fault);

/* With the secret. */
const char *server_url(const struct server *server);

/* When the user last did something on the page, by clock_now(). */
uint64_t server_last_activity(const struct server *server);
