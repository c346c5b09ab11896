/* The user's names for addresses, kept in the store. An address has one name, and no two share one,
 * whatever the letter case. */
#pragma once

#include "api/command.h"
#include "store/store.h"

/* An object with the names, by address, of a record's account and of the parties in its data. */
json_t *contacts_in(struct store *store, const json_t *record);

void contacts_run_add(const struct call *call);
void contacts_run_remove(const struct call *call);
void contacts_run_list(const struct call *call);
