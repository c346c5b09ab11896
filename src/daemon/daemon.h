/* Wires the service to its outputs, to signals and to systemd. */
#pragma once

#include "daemon/config.h"

/* Takes over `config`, and runs until it is told to stop. Either path may be NULL, for the default.
 */
bool daemon_run(struct config *config, const char *config_path, const char *socket_path,
                struct fault *fault);
