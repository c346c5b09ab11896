/* The Unix socket, for processes of the same user, and if asked for those of one group. */
#pragma once

#include "api/service.h"

struct socket_api;

/* Listens on the socket that systemd passed, else at `path`, else (NULL) at the default path.
 * With a `group`, its members get the methods of a client, and root gets all. */
struct socket_api *socket_api_new(sd_event *loop, struct service *service, const char *path,
                                  const char *group, struct fault *fault);

/* Stop the service first. */
void socket_api_free(struct socket_api *api);
