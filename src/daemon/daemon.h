/* Wires the service to its outputs, to signals and to systemd. */
#pragma once

#include "daemon/config.h"

/* Each may be NULL, for the default. */
struct daemon_options {
    const char *config, *socket; /* paths */
    const char *group;           /* whose members may use the socket */
};

/* Takes over `config`, and runs until it is told to stop. */
bool daemon_run(struct config *config, const struct daemon_options *options, struct fault *fault);
