/* What keeps the database unreadable without its key. */
#pragma once

#include <stddef.h>

#include "store/key.h"

#define TAG_SIZE 16

struct sealer {
    uint8_t cipher_key[32], tag_key[32];
};

/* A keyed hash, by which a row is found without naming it. */
struct tag {
    uint8_t bytes[TAG_SIZE];
};

void sealer_init(struct sealer *sealer, const struct store_key *key);

/* The same `name` gives unrelated tags in each `domain`. */
struct tag seal_tag(const struct sealer *sealer, uint8_t domain, const char *name);

/* Pads and encrypts. The result opens only under the same `place`, so rows cannot be swapped. */
uint8_t *seal(const struct sealer *sealer, const struct tag *place, const void *plain, size_t size,
              size_t *ret_size);

/* NULL if it was altered or the key is another. */
void *unseal(const struct sealer *sealer, const struct tag *place, const uint8_t *sealed,
             size_t size, size_t *ret_size);
