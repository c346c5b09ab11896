/* The user's names for addresses, as the commands that print records need them. */
#pragma once

#include "ctl/command.h"

/* An object of names by address, or NULL on failure. */
json_t *contacts_fetch(struct ctl *ctl);

/* Puts names in place of the addresses in a record's `summary`, and adds `contact`: the name of a
 * transfer's other party. */
void contacts_apply(const json_t *names, json_t *record);
