/* The one table of commands behind the socket and D-Bus. docs/socket.md describes each. */
#pragma once

#include "api/service.h"
#include "base/reply.h"

/* `params` is an object or NULL, and is only borrowed. Returns false, without replying, if there is
 * no such method. */
bool command_run(struct service *service, const char *method, json_t *params, struct reply reply);
