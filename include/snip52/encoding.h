/* Bech32 (BIP-173), Secret addresses and base64. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <snip52/result.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SNIP52_BECH32_MAX 91  /* text, with its terminator */
#define SNIP52_ADDRESS_MAX 66 /* the same for an address, which holds 20 or 32 bytes */

struct snip52_bech32 {
    char prefix[SNIP52_BECH32_MAX];
    uint8_t data[SNIP52_BECH32_MAX];
    size_t size;
};

enum snip52_result snip52_bech32_decode(const char *text, struct snip52_bech32 *ret,
                                        struct snip52_error *error);
enum snip52_result snip52_bech32_encode(const char *prefix, const uint8_t *data, size_t size,
                                        char ret[SNIP52_BECH32_MAX]);

/* Checks an address as a person typed it, in either case and with spaces around it, and gives the
 * form that the chain uses. */
enum snip52_result snip52_address_normalize(const char *text, char ret[SNIP52_ADDRESS_MAX],
                                            struct snip52_error *error);

/* Standard padded base64. Decoding allows trailing spaces, which older contracts add to attributes.
 * Both put a terminator after their output, and return NULL on bad input or without memory. */
char *snip52_base64_encode(const uint8_t *bytes, size_t size);
uint8_t *snip52_base64_decode(const char *text, size_t length, size_t *ret_size);

#ifdef __cplusplus
}
#endif
