/* The signals of org.snip52.Listener1. They go out as fast as the bus takes them and no faster. */
#pragma once

#include <systemd/sd-bus.h>

#include "api/service.h"

struct bus_signals;

/* Signals the records that are stored from now on. */
struct bus_signals *bus_signals_new(sd_event *loop, sd_bus *bus, struct service *service);
void bus_signals_free(struct bus_signals *signals);
