/* The desktop keyring, through the Secret Service API. Nothing here creates a keyring, and only
 * keyring_ask_for_access() prompts. Calls block, each for a short time at most. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct keyring;

enum keyring_state {
    KEYRING_ABSENT,
    KEYRING_LOCKED,     /* so the key may be in it */
    KEYRING_KEY_LOCKED, /* it has the key, and wants the user's consent to hand it out */
    KEYRING_UNLOCKED,
};

/* Only the first use in a process may start the service. Never NULL. */
struct keyring *keyring_open(void);
void keyring_close(struct keyring *keyring);

/* Offers each unlocked secret of the chain to `take`, until that returns true. */
bool keyring_find(struct keyring *keyring, const char *chain_id,
                  bool (*take)(void *context, const char *secret, size_t size), void *context);

/* Why keyring_find() found nothing. */
enum keyring_state keyring_state(struct keyring *keyring);

/* Has the service ask the user for a key that keyring_find() found locked, unless it has asked
 * already. It does not wait: a later keyring_find() has the outcome. */
void keyring_ask_for_access(struct keyring *keyring);

/* Adds a secret to the default collection, beside any that are there. */
bool keyring_add(struct keyring *keyring, const char *chain_id, const char *secret);
