/* The desktop keyring, through the Secret Service API. Nothing here prompts, unlocks or creates a
 * keyring. Calls block, each for a short time at most. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct keyring;

enum keyring_state { KEYRING_ABSENT, KEYRING_LOCKED, KEYRING_UNLOCKED };

/* Only the first use in a process may start the service. Never NULL. */
struct keyring *keyring_open(void);
void keyring_close(struct keyring *keyring);

/* Of the default collection. */
enum keyring_state keyring_state(const struct keyring *keyring);

/* Offers each unlocked secret of the chain to `take`, until that returns true. */
bool keyring_find(struct keyring *keyring, const char *chain_id,
                  bool (*take)(void *context, const char *secret, size_t size), void *context);

/* Adds a secret to the default collection, beside any that are there. */
bool keyring_add(struct keyring *keyring, const char *chain_id, const char *secret);
