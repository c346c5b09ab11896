/* The user's names for addresses, as the commands that print records need them. */
#pragma once

#include "ctl/command.h"

/* An object of names by address, or NULL on failure. */
json_t *contacts_fetch(struct ctl *ctl);
