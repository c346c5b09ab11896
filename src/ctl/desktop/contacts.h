/* The user's names for addresses, as the commands that print records need them. */
#pragma once

#include "ctl/command.h"

/* An object of names by address, or NULL on failure. */
json_t *contacts_fetch(struct ctl *ctl);

/* Replaces a record's summary by one with names in place of the addresses that are in its `data`.
 */
void contacts_name_in_summary(const json_t *names, json_t *data, char **summary);
