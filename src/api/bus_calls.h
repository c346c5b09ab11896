/* Method calls in progress. Each is answered once, before its caller's timeout. */
#pragma once

#include <jansson.h>
#include <systemd/sd-bus.h>

#include "api/service.h"

struct bus_call;

struct bus_calls {
    sd_event *loop;
    struct service *service;
    struct bus_call *first;
    size_t count;
};

/* Puts a command's result into a reply. Returns a negative errno on failure. */
typedef int bus_answer(sd_bus_message *reply, json_t *result);

/* These return what a method handler should. `params` and `selection` are borrowed. */
int bus_refuse(sd_bus_message *request, const struct fault *fault);
int bus_run_command(struct bus_calls *calls, sd_bus_message *request, const char *command,
                    json_t *params, bus_answer *answer);

/* Answers with up to `limit` records of a reader, and whether there are more. */
int bus_read_page(struct bus_calls *calls, sd_bus_message *request, const json_t *selection,
                  uint32_t limit);

/* Refuses what is still in progress. Call after service_stop(). */
void bus_calls_end(struct bus_calls *calls);
