/* Who is at the other end of a TCP connection on loopback. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* Whether this user owns the socket at `peer` that is connected to `local`. False in any doubt. */
bool peer_is_this_user(const struct sockaddr_in *peer, const struct sockaddr_in *local);
