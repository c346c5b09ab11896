/* Secret Network's encryption of contract queries: X25519, HKDF-SHA256 and AES-SIV. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include <snip52/result.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SNIP52_IO_KEY_SIZE 32
#define SNIP52_QUERY_BLOCK 256

/* One query's keys. Use it once, and wipe it with snip52_query_clear(). */
struct snip52_query {
    uint8_t nonce[32];
    uint8_t public_key[32];
    uint8_t key[32];
};

/* Draws a fresh key pair and nonce. */
enum snip52_result snip52_query_init(struct snip52_query *query,
                                     const uint8_t io_key[SNIP52_IO_KEY_SIZE]);
void snip52_query_clear(struct snip52_query *query);

/* Gives the base64 for the LCD's `query` parameter, not yet percent-encoded. The plaintext is
 * padded to a multiple of SNIP52_QUERY_BLOCK, so that its length says little. */
enum snip52_result snip52_query_seal(const struct snip52_query *query, const char *code_hash,
                                     const json_t *request, char **ret);

/* Reads the LCD's JSON reply, whatever its HTTP status.
 *   SNIP52_OK         `ret` is the contract's answer, or JSON null if that is empty
 *   SNIP52_REFUSED    an encrypted, and so authentic, error of the contract
 *   SNIP52_AUTH_FAIL  the ciphertext is not from the enclave
 *   SNIP52_MALFORMED  anything else; `error` has the node's own message if it sent one */
enum snip52_result snip52_query_open(const struct snip52_query *query, const json_t *reply,
                                     json_t **ret, struct snip52_error *error);

#ifdef __cplusplus
}
#endif
