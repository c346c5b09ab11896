/* The members of desktop_commands that no other subject refers to. */
#pragma once

#include "ctl/command.h"

extern const struct command contact_command, wording_command;
