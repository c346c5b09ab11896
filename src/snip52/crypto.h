/* Standard constructions, each a call into a crypto library. */
#pragma once

#include <nettle/version.h>

#include "internal.h"

/* Nettle 4 dropped the size argument of its digest functions. */
#if NETTLE_VERSION_MAJOR >= 4
#define FINISH_DIGEST(function, context, size, ret) function(context, ret)
#else
#define FINISH_DIGEST(function, context, size, ret) function(context, size, ret)
#endif

#define S52_SHA256_SIZE 32
#define S52_SIV_KEY_SIZE 32
#define S52_SIV_TAG_SIZE 16
#define S52_HKDF_SALT_SIZE 32

/* SHA-256 (FIPS 180-4). */
void s52_sha256(const void *bytes, size_t size, uint8_t ret[S52_SHA256_SIZE]);

/* HKDF (RFC 5869) with empty info: stretches a secret into a key of any size. `digest` is OpenSSL's
 * name for the hash. */
bool s52_hkdf(const char *digest, const uint8_t salt[S52_HKDF_SALT_SIZE], const uint8_t *secret,
              size_t secret_size, uint8_t *ret, size_t size);

/* AES-SIV (RFC 5297) with one empty item of associated data, as the enclave uses it. The sealed
 * form is the tag and then the ciphertext; `size` is that of the plaintext. Only opening takes size
 * 0. */
bool s52_siv_seal(const uint8_t key[S52_SIV_KEY_SIZE], const uint8_t *plain, size_t size,
                  uint8_t *ret);
enum snip52_result s52_siv_open(const uint8_t key[S52_SIV_KEY_SIZE], const uint8_t *sealed,
                                size_t size, uint8_t *ret);

/* Fills in the public key and the key of a query that has its nonce. */
enum snip52_result s52_query_derive(struct snip52_query *query, const uint8_t private_key[32],
                                    const uint8_t io_key[SNIP52_IO_KEY_SIZE]);
