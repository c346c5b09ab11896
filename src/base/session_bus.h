/* Connecting to the user's session bus. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/memory.h"

#define AUTO_MESSAGE AUTO(sd_bus_message_unrefp)

/* A connection of the caller's own, on which `timeout` bounds the handshake and then each call.
 * NULL if no bus answers; none is ever launched. */
sd_bus *session_bus_open(uint64_t timeout);
