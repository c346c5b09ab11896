/* Copies the store and its key into a folder, a little at a time, while the daemon goes on. */
#pragma once

#include "store/store.h"

struct backup;

/* Refuses a folder that holds a store of this chain already. */
struct backup *backup_begin(struct store *store, const char *folder, struct fault *fault);

/* The copy has its name only once `ret_done` is set, and is then as the store is at that moment. */
bool backup_step(struct backup *backup, bool *ret_done, struct fault *fault);

/* Removes an unfinished copy. */
void backup_free(struct backup *backup);
