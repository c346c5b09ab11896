/* org.snip52.Listener1 on the session bus. */
#pragma once

#include <systemd/sd-bus.h>

#include "api/service.h"

struct bus_api;

/* Call after service_start(). */
struct bus_api *bus_api_new(sd_event *loop, struct service *service);
void bus_api_free(struct bus_api *api);

/* Serves the object on a connection that it borrows, and takes the name; or with NULL on none. If
 * another process has the name, it says so in the log and serves nothing. */
void bus_api_set_bus(struct bus_api *api, sd_bus *bus);
