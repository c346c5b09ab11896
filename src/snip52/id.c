/* HMAC-SHA256 (RFC 2104) through nettle, whose context keeps the hash of the padded key. An ID then
 * costs half of what a fresh HMAC does. */
#include <assert.h>
#include <inttypes.h>
#include <nettle/hmac.h>
#include <stdio.h>

#include "channel_private.h"

#define KEY_PREFIX "snip52:"

static_assert(sizeof(struct hmac_sha256_ctx) <= sizeof(struct snip52_id_key),
              "too small for nettle");
static_assert(_Alignof(struct hmac_sha256_ctx) <= _Alignof(uint64_t), "misaligned for nettle");

void snip52_id_key_init(struct snip52_id_key *key, const uint8_t seed[SNIP52_SEED_SIZE]) {
    hmac_sha256_set_key((struct hmac_sha256_ctx *)key, SNIP52_SEED_SIZE, seed);
}

void snip52_id(struct snip52_id_key *key, const struct snip52_id_message *message,
               uint8_t ret[SNIP52_ID_SIZE]) {
    struct hmac_sha256_ctx *context = (struct hmac_sha256_ctx *)key;
    hmac_sha256_update(context, message->size, (const uint8_t *)message->text);
    hmac_sha256_digest(context, SNIP52_ID_SIZE, ret); /* and gets ready for the next message */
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
    message->text[message->size] = '\0';
}

void snip52_id_message_for_counter(struct snip52_id_message *message,
                                   const struct snip52_channel *channel, uint64_t counter) {
    message->size = (size_t)snprintf(message->text, sizeof(message->text), "%s:%" PRIu64,
                                     channel->name, counter);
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
