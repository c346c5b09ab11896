/* Notification IDs: HMAC-SHA256(seed, channel ":" salt).
 *
 * The key and the message are prepared apart, because a listener tries one message under many keys
 * and one key on many messages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <snip52/result.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SNIP52_SEED_SIZE 32
#define SNIP52_ID_SIZE 32
#define SNIP52_TXHASH_SIZE 32
#define SNIP52_CHANNEL_NAME_MAX 128

/* As secret as the seed that it was made from: wipe it after use. It may be copied or moved. */
struct snip52_id_key {
    uint32_t inner[8], outer[8];
};

struct snip52_id_message {
    char text[256]; /* followed by padding, not by a terminator */
    size_t size;
};

struct snip52_channel;

void snip52_id_key_init(struct snip52_id_key *key, const uint8_t seed[SNIP52_SEED_SIZE]);

/* For txhash and bloom mode. */
void snip52_id_message_for_tx(struct snip52_id_message *message,
                              const struct snip52_channel *channel,
                              const uint8_t txhash[SNIP52_TXHASH_SIZE]);
void snip52_id_message_for_counter(struct snip52_id_message *message,
                                   const struct snip52_channel *channel, uint64_t counter);

void snip52_id(const struct snip52_id_key *key, const struct snip52_id_message *message,
               uint8_t ret[SNIP52_ID_SIZE]);

/* The same for several messages, in less time for each. */
void snip52_ids(const struct snip52_id_key *key, const struct snip52_id_message *const messages[],
                size_t count, uint8_t ret[][SNIP52_ID_SIZE]);

/* What the key of an event attribute announces. */
struct snip52_attribute_key {
    uint8_t id[SNIP52_ID_SIZE]; /* for "snip52:<base64 id>" */
    const char *bloom_channel;  /* for "snip52:#<channel>": points into the text; else NULL */
    size_t bloom_channel_length;
};

/* Allows trailing spaces. False for any other key, those without the prefix included. */
bool snip52_attribute_key_parse(const char *text, size_t length, struct snip52_attribute_key *ret);

#ifdef __cplusplus
}
#endif
