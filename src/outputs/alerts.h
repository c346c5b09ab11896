/* Desktop alerts through org.freedesktop.Notifications. Nothing here ever waits for the server. */
#pragma once

#include <systemd/sd-bus.h>

#include "api/service.h"

enum alerts_show { ALERTS_DETAILS, ALERTS_DISCREET, ALERTS_OFF };

struct alerts;

/* Call before service_start(). */
struct alerts *alerts_new(sd_event *loop, sd_bus *bus, struct service *service,
                          enum alerts_show show);
void alerts_free(struct alerts *alerts);

void alerts_set_show(struct alerts *alerts, enum alerts_show show);

/* Returns false, with the reason, if no alert can be shown. */
bool alerts_test(struct alerts *alerts, struct fault *fault);
