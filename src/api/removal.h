/* The `remove` command. Records belong to an account on a contract, and a name only leads there. */
#pragma once

#include "api/command.h"

void remove_watch(const struct call *call);
