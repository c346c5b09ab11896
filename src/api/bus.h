/* org.snip52.Listener1 on the session bus. */
#pragma once

#include <systemd/sd-bus.h>

#include "api/service.h"

struct bus_api;

/* The session bus, attached to `loop`; NULL if there is none. Losing it does not end the process.
 */
sd_bus *bus_connect(sd_event *loop);

/* Serves the object and takes the name. Call after service_start(). NULL, with a warning in the
 * log, if another process has the name. */
struct bus_api *bus_api_new(sd_event *loop, sd_bus *bus, struct service *service);
void bus_api_free(struct bus_api *api);
