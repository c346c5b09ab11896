/* HMAC-SHA256 (RFC 2104) on nettle's SHA-256. A key keeps the hash state after each of its two
 * pads, and a message is padded (FIPS 180-4, 5.1.1) once for all keys. What is left for each ID is
 * three compressions, which takes 30% less than nettle's own HMAC. */
#include <endian.h>
#include <inttypes.h>
#include <nettle/sha2.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/param.h>

#include "channel_private.h"

#define KEY_PREFIX "snip52:"
#define INNER_PAD 0x36
#define OUTER_PAD 0x5c
#define SIDE_BY_SIDE 4

static void absorb_key(const uint8_t seed[SNIP52_SEED_SIZE], uint8_t pad, uint32_t ret_state[8]) {
    uint8_t block[SHA256_BLOCK_SIZE];
    for (size_t i = 0; i < sizeof(block); i++)
        block[i] = i < SNIP52_SEED_SIZE ? seed[i] ^ pad : pad;
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, sizeof(block), block);
    memcpy(ret_state, hash.state, sizeof(hash.state));
    sodium_memzero(block, sizeof(block));
    sodium_memzero(&hash, sizeof(hash));
}

void snip52_id_key_init(struct snip52_id_key *key, const uint8_t seed[SNIP52_SEED_SIZE]) {
    absorb_key(seed, INNER_PAD, key->inner);
    absorb_key(seed, OUTER_PAD, key->outer);
}

static size_t padded_size(size_t size) {
    return ((size + sizeof(uint64_t)) / SHA256_BLOCK_SIZE + 1) * SHA256_BLOCK_SIZE;
}

/* The length in it counts the key's block, which came first. */
static void pad(void *text, size_t size) {
    uint8_t *bytes = text;
    uint64_t bits = htobe64(8 * (SHA256_BLOCK_SIZE + size));
    memset(bytes + size, 0, padded_size(size) - size);
    bytes[size] = 0x80;
    memcpy(bytes + padded_size(size) - sizeof(bits), &bits, sizeof(bits));
}

static void resume_hash(struct sha256_ctx *hash, const uint32_t state[8]) {
    memcpy(hash->state, state, sizeof(hash->state));
    hash->count = hash->index = 0;
}

static void read_hash(const struct sha256_ctx *hash, uint8_t *ret) {
    for (size_t i = 0; i < 8; i++)
        memcpy(ret + sizeof(uint32_t) * i, &(uint32_t){htobe32(hash->state[i])}, sizeof(uint32_t));
}

void snip52_id(const struct snip52_id_key *key, const struct snip52_id_message *message,
               uint8_t ret[SNIP52_ID_SIZE]) {
    struct sha256_ctx hash;
    uint8_t inner[SHA256_BLOCK_SIZE];
    pad(inner, SHA256_DIGEST_SIZE);
    resume_hash(&hash, key->inner);
    sha256_update(&hash, padded_size(message->size), (const uint8_t *)message->text);
    read_hash(&hash, inner);
    resume_hash(&hash, key->outer);
    sha256_update(&hash, SHA256_BLOCK_SIZE, inner);
    read_hash(&hash, ret);
}

/* Each step is taken for all messages before the next. A compression has to wait for the one before
 * it in the same hash, but the processor can overlap it with another's. */
static void make_ids(const struct snip52_id_key *key,
                     const struct snip52_id_message *const messages[], size_t count,
                     uint8_t ret[][SNIP52_ID_SIZE]) {
    struct sha256_ctx hashes[SIDE_BY_SIDE];
    uint8_t inner[SIDE_BY_SIDE][SHA256_BLOCK_SIZE];
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        resume_hash(&hashes[i], key->inner);
        pad(inner[i], SHA256_DIGEST_SIZE);
        longest = MAX(longest, padded_size(messages[i]->size));
    }
    for (size_t at = 0; at < longest; at += SHA256_BLOCK_SIZE)
        for (size_t i = 0; i < count; i++)
            if (at < padded_size(messages[i]->size))
                sha256_update(&hashes[i], SHA256_BLOCK_SIZE,
                              (const uint8_t *)messages[i]->text + at);
    for (size_t i = 0; i < count; i++) {
        read_hash(&hashes[i], inner[i]);
        resume_hash(&hashes[i], key->outer);
    }
    for (size_t i = 0; i < count; i++)
        sha256_update(&hashes[i], SHA256_BLOCK_SIZE, inner[i]);
    for (size_t i = 0; i < count; i++)
        read_hash(&hashes[i], ret[i]);
}

void snip52_ids(const struct snip52_id_key *key, const struct snip52_id_message *const messages[],
                size_t count, uint8_t ret[][SNIP52_ID_SIZE]) {
    for (size_t done = 0; done < count; done += SIDE_BY_SIDE)
        make_ids(key, messages + done, MIN(count - done, SIDE_BY_SIDE), ret + done);
}

void s52_txhash_text(const uint8_t txhash[SNIP52_TXHASH_SIZE], char ret[2 * SNIP52_TXHASH_SIZE]) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < SNIP52_TXHASH_SIZE; i++) {
        ret[2 * i] = digits[txhash[i] >> 4];
        ret[2 * i + 1] = digits[txhash[i] & 15];
    }
}

void snip52_id_message_for_tx(struct snip52_id_message *message,
                              const struct snip52_channel *channel,
                              const uint8_t txhash[SNIP52_TXHASH_SIZE]) {
    char *salt = stpcpy(message->text, channel->name);
    *salt++ = ':';
    s52_txhash_text(txhash, salt);
    message->size = (size_t)(salt - message->text) + 2 * SNIP52_TXHASH_SIZE;
    pad(message->text, message->size);
}

void snip52_id_message_for_counter(struct snip52_id_message *message,
                                   const struct snip52_channel *channel, uint64_t counter) {
    message->size = (size_t)snprintf(message->text, sizeof(message->text), "%s:%" PRIu64,
                                     channel->name, counter);
    pad(message->text, message->size);
}

bool snip52_attribute_key_parse(const char *text, size_t length, struct snip52_attribute_key *ret) {
    size_t prefix = strlen(KEY_PREFIX);
    *ret = (struct snip52_attribute_key){0};
    length = s52_without_trailing_spaces(text, length);
    if (length < prefix + 2 || memcmp(text, KEY_PREFIX, prefix) != 0)
        return false;
    if (text[prefix] != '#')
        return s52_base64_exact(text + prefix, length - prefix, ret->id, SNIP52_ID_SIZE);
    ret->bloom_channel = text + prefix + 1;
    ret->bloom_channel_length = length - prefix - 1;
    return true;
}
