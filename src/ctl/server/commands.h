/* The commands for those who run a server. */
#pragma once

#include "ctl/command.h"

extern const struct command consumers_command, test_hook_command, resend_command, metrics_command;
