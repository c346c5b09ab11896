#include <errno.h>
#include <sodium.h>
#include <stdlib.h>

#include "crypto.h"
#include "value.h"

#define CODE_HASH_LENGTH 64
#define ERROR_MARK "encrypted: "
#define BASE64_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
#define JSON_FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL) /* a memo may hold a NUL */

/* X25519 (RFC 7748) agrees on a secret with the enclave. HKDF-SHA256 turns that and the nonce into
 * the key, under the salt that the whole network uses. */
enum snip52_result s52_query_derive(struct snip52_query *query, const uint8_t private_key[32],
                                    const uint8_t io_key[SNIP52_IO_KEY_SIZE]) {
    static const uint8_t salt[S52_HKDF_SALT_SIZE] = {
        0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x4b,
        0xea, 0xd8, 0xdf, 0x69, 0x99, 0x08, 0x52, 0xc2, 0x02, 0xdb, 0x0e,
        0x00, 0x97, 0xc1, 0xa1, 0x2e, 0xa6, 0x37, 0xd7, 0xe9, 0x6d};
    uint8_t secret[crypto_scalarmult_BYTES + sizeof(query->nonce)];
    /* Fails for a key of small order, with which anyone could compute the secret. */
    if (crypto_scalarmult(secret, private_key, io_key) != 0)
        return SNIP52_MALFORMED;
    memcpy(secret + crypto_scalarmult_BYTES, query->nonce, sizeof(query->nonce));
    bool done = crypto_scalarmult_base(query->public_key, private_key) == 0 &&
                s52_hkdf("SHA256", salt, secret, sizeof(secret), query->key, sizeof(query->key));
    sodium_memzero(secret, sizeof(secret));
    return done ? SNIP52_OK : SNIP52_SYSTEM;
}

enum snip52_result snip52_query_init(struct snip52_query *query,
                                     const uint8_t io_key[SNIP52_IO_KEY_SIZE]) {
    uint8_t private_key[crypto_scalarmult_SCALARBYTES];
    randombytes_buf(private_key, sizeof(private_key));
    randombytes_buf(query->nonce, sizeof(query->nonce));
    enum snip52_result result = s52_query_derive(query, private_key, io_key);
    sodium_memzero(private_key, sizeof(private_key));
    if (result != SNIP52_OK)
        snip52_query_clear(query);
    return result;
}

void snip52_query_clear(struct snip52_query *query) {
    sodium_memzero(query, sizeof(*query));
}

/* The nonce, our public key and the sealed text, in base64. */
static char *make_envelope(const struct snip52_query *query, const char *plain, size_t size) {
    size_t total = sizeof(query->nonce) + sizeof(query->public_key) + S52_SIV_TAG_SIZE + size;
    uint8_t *envelope = malloc(total);
    if (!envelope)
        return NULL;
    uint8_t *sealed = mempcpy(envelope, query->nonce, sizeof(query->nonce));
    sealed = mempcpy(sealed, query->public_key, sizeof(query->public_key));
    char *text = s52_siv_seal(query->key, (const uint8_t *)plain, size, sealed)
                     ? snip52_base64_encode(envelope, total)
                     : NULL;
    free(envelope);
    return text;
}

enum snip52_result snip52_query_seal(const struct snip52_query *query, const char *code_hash,
                                     const json_t *request, char **ret) {
    *ret = NULL;
    if (!request || strspn(code_hash, "0123456789abcdefABCDEF") != CODE_HASH_LENGTH ||
        code_hash[CODE_HASH_LENGTH] != '\0')
        return SNIP52_MALFORMED;
    size_t size = 0;
    char *plain = s52_serialize(code_hash, request, 0, SNIP52_QUERY_BLOCK, &size);
    if (plain)
        *ret = make_envelope(query, plain, size);
    s52_wipe_and_free(plain, size);
    return *ret ? SNIP52_OK : SNIP52_SYSTEM;
}

/* Decoders give NULL alike for bad input and without memory. Clear errno before calling one. */
static enum snip52_result undecodable(struct snip52_error *error, const char *cause) {
    return errno == ENOMEM ? S52_NO_MEMORY(error) : S52_FAIL(error, SNIP52_MALFORMED, "%s", cause);
}

/* Gives terminated text. */
static enum snip52_result unseal(const struct snip52_query *query, const char *base64,
                                 size_t length, char **ret, size_t *ret_size,
                                 struct snip52_error *error) {
    size_t size;
    errno = 0;
    uint8_t *sealed = snip52_base64_decode(base64, length, &size);
    if (!sealed || size < S52_SIV_TAG_SIZE) {
        free(sealed);
        return undecodable(error, "the reply's ciphertext is cut short or not base64");
    }
    size -= S52_SIV_TAG_SIZE;
    uint8_t *plain = calloc(1, size + 1);
    enum snip52_result result =
        plain ? s52_siv_open(query->key, sealed, size, plain) : SNIP52_SYSTEM;
    free(sealed);
    if (result != SNIP52_OK) {
        s52_wipe_and_free(plain, size);
        return S52_FAIL(error, result, "the reply cannot be decrypted: %s",
                        snip52_result_text(result));
    }
    *ret = (char *)plain;
    *ret_size = size;
    return SNIP52_OK;
}

/* An answer is JSON inside base64. */
static enum snip52_result read_answer(const char *plain, size_t length, json_t **ret,
                                      struct snip52_error *error) {
    size_t size;
    errno = 0;
    uint8_t *text = snip52_base64_decode(plain, length, &size);
    if (text)
        *ret = size == 0 ? json_null() : json_loadb((const char *)text, size, JSON_FLAGS, NULL);
    s52_wipe_and_free(text, size);
    return *ret ? SNIP52_OK : undecodable(error, "the contract's answer is not JSON");
}

/* An error is JSON such as {"generic_err": {"msg": "..."}}, or from a CosmWasm 1 contract the
 * inside of a JSON string, escapes included. Other shapes are quoted whole. */
static enum snip52_result read_refusal(const char *plain, size_t length,
                                       struct snip52_error *error) {
    json_t *refusal = json_loadb(plain, length, JSON_FLAGS, NULL);
    if (!refusal) {
        json_t *quoted = json_sprintf("\"%s\"", plain);
        refusal = json_loads(json_string_value(quoted), JSON_FLAGS, NULL);
        json_decref(quoted);
    }
    json_t *details = json_object_iter_value(json_object_iter(refusal));
    const char *message = json_string_value(details ? json_object_get(details, "msg") : refusal);
    s52_describe(error, "%s", message ? message : plain);
    json_decref(refusal);
    return SNIP52_REFUSED;
}

enum snip52_result snip52_query_open(const struct snip52_query *query, const json_t *reply,
                                     json_t **ret, struct snip52_error *error) {
    *ret = NULL;
    const char *data = s52_text(json_object_get(reply, "data"));
    const char *message = s52_text(json_object_get(reply, "message"));
    const char *mark = message ? strstr(message, ERROR_MARK) : NULL;
    if (!data && !mark)
        return S52_FAIL(error, SNIP52_MALFORMED, "%s",
                        message ? message : "the reply holds neither data nor an error message");

    const char *base64 = data ? data : mark + strlen(ERROR_MARK);
    size_t length = data ? strlen(data) : strspn(base64, BASE64_CHARACTERS);
    char *plain;
    size_t size;
    enum snip52_result result = unseal(query, base64, length, &plain, &size, error);
    if (result == SNIP52_MALFORMED && !data)
        s52_describe(error, "%s", message);
    if (result != SNIP52_OK)
        return result;
    result = data ? read_answer(plain, size, ret, error) : read_refusal(plain, size, error);
    s52_wipe_and_free(plain, size);
    return result;
}
