#include "crypto.h"

#include <limits.h>
#include <nettle/cmac.h>
#include <nettle/sha2.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <sodium.h>

#define BLOCK S52_SIV_TAG_SIZE

void s52_sha256(const void *bytes, size_t size, uint8_t ret[S52_SHA256_SIZE]) {
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, size, bytes);
    FINISH_DIGEST(sha256_digest, &context, S52_SHA256_SIZE, ret);
}

bool s52_hkdf(const char *digest, const uint8_t salt[S52_HKDF_SALT_SIZE], const uint8_t *secret,
              size_t secret_size, uint8_t *ret, size_t size) {
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, (char *)digest, 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, (void *)salt, S52_HKDF_SALT_SIZE),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)secret, secret_size),
        OSSL_PARAM_construct_end(),
    };
    EVP_KDF *kdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new(kdf) : NULL;
    bool done = context && EVP_KDF_derive(context, ret, size, parameters) == 1;
    EVP_KDF_CTX_free(context);
    EVP_KDF_free(kdf);
    return done;
}

/* Decrypts if there is a `tag` to check, and otherwise encrypts. */
static EVP_CIPHER_CTX *siv_start(const uint8_t key[S52_SIV_KEY_SIZE], const uint8_t *tag) {
    EVP_CIPHER *cipher = EVP_CIPHER_fetch(NULL, "AES-128-SIV", NULL);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int written;
    /* The empty item needs a pointer: with NULL, OpenSSL leaves it out. */
    bool ready =
        cipher && context && EVP_CipherInit_ex2(context, cipher, key, NULL, !tag, NULL) == 1 &&
        (!tag || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, BLOCK, (void *)tag) == 1) &&
        EVP_CipherUpdate(context, NULL, &written, (const uint8_t *)"", 0) == 1;
    EVP_CIPHER_free(cipher);
    if (ready)
        return context;
    EVP_CIPHER_CTX_free(context);
    return NULL;
}

static bool siv_run(EVP_CIPHER_CTX *context, const uint8_t *input, size_t size, uint8_t *ret) {
    int written;
    return size <= INT_MAX && EVP_CipherUpdate(context, ret, &written, input, (int)size) == 1 &&
           EVP_CipherFinal_ex(context, ret + size, &written) == 1;
}

bool s52_siv_seal(const uint8_t key[S52_SIV_KEY_SIZE], const uint8_t *plain, size_t size,
                  uint8_t *ret) {
    EVP_CIPHER_CTX *context = siv_start(key, NULL);
    bool done = context && siv_run(context, plain, size, ret + BLOCK) &&
                EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, BLOCK, ret) == 1;
    EVP_CIPHER_CTX_free(context);
    return done;
}

/* OpenSSL 3.0 cannot process an empty plaintext, so it is given an input with the same tag.
 *
 * RFC 5297, section 2.4, doubles a running value D for each string. For an empty plaintext it ends
 * with the CMAC of dbl(D) xor pad(""). For one more empty item and then a one-block plaintext P, it
 * ends with the CMAC of dbl(D) xor CMAC("") xor P. So P = CMAC("") xor pad("") gives that tag. */
static enum snip52_result siv_check_empty(const uint8_t key[S52_SIV_KEY_SIZE],
                                          const uint8_t tag[BLOCK]) {
    struct cmac_aes128_ctx cmac;
    uint8_t block[BLOCK], unused[BLOCK], expected[BLOCK];
    cmac_aes128_set_key(&cmac, key);
    FINISH_DIGEST(cmac_aes128_digest, &cmac, BLOCK, block);
    block[0] ^= 0x80;

    EVP_CIPHER_CTX *context = siv_start(key, NULL);
    int written;
    bool done = context && EVP_CipherUpdate(context, NULL, &written, block, 0) == 1 &&
                siv_run(context, block, BLOCK, unused) &&
                EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, BLOCK, expected) == 1;
    EVP_CIPHER_CTX_free(context);
    sodium_memzero(&cmac, sizeof(cmac));
    sodium_memzero(block, sizeof(block));
    if (!done)
        return SNIP52_SYSTEM;
    return sodium_memcmp(tag, expected, BLOCK) == 0 ? SNIP52_OK : SNIP52_AUTH_FAIL;
}

enum snip52_result s52_siv_open(const uint8_t key[S52_SIV_KEY_SIZE], const uint8_t *sealed,
                                size_t size, uint8_t *ret) {
    if (size == 0)
        return siv_check_empty(key, sealed);
    EVP_CIPHER_CTX *context = siv_start(key, sealed);
    if (!context)
        return SNIP52_SYSTEM;
    /* An error left in the thread's queue would be taken for a TLS failure by its next reader. */
    ERR_set_mark();
    bool authentic = siv_run(context, sealed + BLOCK, size, ret);
    ERR_pop_to_mark();
    EVP_CIPHER_CTX_free(context);
    return authentic ? SNIP52_OK : SNIP52_AUTH_FAIL;
}

/* Builds with CVE-2023-2975 ignore the empty item. Distributions backport the fix, so the version
 * does not tell. */
static bool siv_gives_known_answer(void) {
    static const uint8_t key[] = {0xb5, 0x7f, 0xc1, 0x38, 0x68, 0xb1, 0x4c, 0xee, 0x35, 0x99, 0x65,
                                  0xbc, 0x3c, 0xdb, 0xca, 0x61, 0x9f, 0xab, 0x7a, 0x7c, 0x00, 0xbd,
                                  0xfe, 0x2a, 0x05, 0x2b, 0x28, 0x6b, 0xf6, 0xe3, 0x18, 0xf3};
    static const uint8_t expected[] = {0xe6, 0x5e, 0xd4, 0x2b, 0xb7, 0x79, 0xea, 0xc8, 0x60, 0x61,
                                       0x2c, 0xd9, 0x98, 0x17, 0x69, 0x49, 0x07, 0x47, 0x5b, 0xac,
                                       0x48, 0xcb, 0xc3, 0x46, 0x43, 0x01, 0x02, 0xec};
    static const uint8_t plain[] = "eyJhIjoxfQ==";
    uint8_t sealed[sizeof(expected)];
    return s52_siv_seal(key, plain, sizeof(sealed) - BLOCK, sealed) &&
           memcmp(sealed, expected, sizeof(sealed)) == 0;
}

enum snip52_result snip52_init(struct snip52_error *error) {
    if (sodium_init() < 0)
        return S52_FAIL(error, SNIP52_SYSTEM, "libsodium cannot start");
    if (!siv_gives_known_answer())
        return S52_FAIL(error, SNIP52_SYSTEM,
                        "%s lacks AES-SIV or computes it wrongly (CVE-2023-2975); update OpenSSL",
                        OpenSSL_version(OPENSSL_VERSION));
    return SNIP52_OK;
}
