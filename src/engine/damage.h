/* Damaged items that the daemon cannot make anew, and that no watch's health tells of. */
#pragma once

#include "store/items.h"

/* A sentence for `status`, or NULL if there are none. */
char *damage_describe(const struct store *store);

/* Erases them, and returns how many there were. */
size_t damage_dismiss(struct store *store);
