/* One client of the socket: its requests, its answers and its stream of records. Its backlog is a
 * position in the store and one bounded buffer. */
#pragma once

#include "api/service.h"

struct connection;

/* Takes over `fd`. `ended` is called from the loop when it is time to free the connection. */
struct connection *connection_new(sd_event *loop, struct service *service, int fd,
                                  void (*ended)(void *context, struct connection *connection),
                                  void *context);

/* Not while a command is still running for it, unless the service has stopped. */
void connection_free(struct connection *connection);

void connection_offer_records(struct connection *connection);
