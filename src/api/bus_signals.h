/* The signals of org.snip52.Listener1. They go out as fast as the bus takes them and no faster. */
#pragma once

#include <systemd/sd-bus.h>

#include "api/service.h"

struct bus_signals;

struct bus_signals *bus_signals_new(sd_event *loop, struct service *service);
void bus_signals_free(struct bus_signals *signals);

/* Signals what happens from now on, on a connection that it borrows; or with NULL nothing. */
void bus_signals_set_bus(struct bus_signals *signals, sd_bus *bus);
