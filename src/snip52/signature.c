/* ECDSA (SEC 1, section 4.1.4) on the curve secp256k1, over the SHA-256 of the document as compact
 * JSON with sorted keys. That is Cosmos's "Amino JSON" signing. */
#include "signature.h"

#include <nettle/ripemd160.h>
#include <nettle/sha2.h>
#include <secp256k1.h>
#include <secp256k1_preallocated.h>
#include <stdio.h>
#include <stdlib.h>

#include "crypto.h"
#include "value.h"

#define HTML_CHARACTERS "<>&"

struct signature {
    uint8_t public_key[33];
    uint8_t r_and_s[64];
};

static enum snip52_result read_signature(const json_t *json, struct signature *ret,
                                         struct snip52_error *error) {
    const json_t *key = json_object_get(json, "pub_key");
    if (!s52_text(json_object_get(key, "type")) ||
        !s52_bytes(json_object_get(key, "value"), ret->public_key, sizeof(ret->public_key)))
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "the signature needs a \"pub_key\" with a \"type\", and a \"value\" of 33 "
                        "bytes in base64");
    if (!s52_bytes(json_object_get(json, "signature"), ret->r_and_s, sizeof(ret->r_and_s)))
        return S52_FAIL(error, SNIP52_MALFORMED, "the signature is not 64 bytes in base64");
    return SNIP52_OK;
}

enum snip52_result s52_signature_check_form(const json_t *signature, struct snip52_error *error) {
    struct signature unused;
    return read_signature(signature, &unused, error);
}

/* Wallets write HTML_CHARACTERS as escapes before they sign. Contracts do not. */
static void hash_as_wallet(const char *text, uint8_t ret[S52_SHA256_SIZE]) {
    struct sha256_ctx context;
    sha256_init(&context);
    for (; *text; text++) {
        char escape[sizeof("\\u0000")] = {*text};
        if (strchr(HTML_CHARACTERS, *text))
            snprintf(escape, sizeof(escape), "\\u%04x", (uint8_t)*text);
        sha256_update(&context, strlen(escape), (const uint8_t *)escape);
    }
    FINISH_DIGEST(sha256_digest, &context, S52_SHA256_SIZE, ret);
}

static enum snip52_result verify(const secp256k1_context *context, const struct signature *bytes,
                                 const char *text, struct snip52_error *error) {
    secp256k1_pubkey key;
    secp256k1_ecdsa_signature signature;
    if (!secp256k1_ec_pubkey_parse(context, &key, bytes->public_key, sizeof(bytes->public_key)))
        return S52_FAIL(error, SNIP52_MALFORMED, "the signature's pub_key is not a secp256k1 key");
    if (!secp256k1_ecdsa_signature_parse_compact(context, &signature, bytes->r_and_s))
        return S52_FAIL(error, SNIP52_AUTH_FAIL, "the signature is not a secp256k1 signature");

    uint8_t digest[S52_SHA256_SIZE];
    s52_sha256(text, strlen(text), digest);
    bool high_s = secp256k1_ecdsa_signature_normalize(context, &signature, &signature);
    if (secp256k1_ecdsa_verify(context, &signature, digest, &key))
        return !high_s ? SNIP52_OK
                       : S52_FAIL(error, SNIP52_AUTH_FAIL,
                                  "the signature is in high-S form, which contracts reject; sign "
                                  "again with a wallet that gives low-S signatures");
    hash_as_wallet(text, digest);
    if (secp256k1_ecdsa_verify(context, &signature, digest, &key))
        return S52_FAIL(error, SNIP52_AUTH_FAIL,
                        "the wallet escaped <, > or & before signing and contracts do not, so they "
                        "reject the signature; sign again under a name without those characters");
    /* MetaMask's signatures have the same form, but are over another hash of another text. */
    return S52_FAIL(
        error, SNIP52_AUTH_FAIL,
        "the signature cannot be verified for this document: it belongs to another one, "
        "or is of a kind that is not supported, such as MetaMask's; sign with Keplr or "
        "secretcli, or use a viewing key");
}

/* A Cosmos address is the RIPEMD-160 of the SHA-256 of the compressed public key. */
static void derive_address(const struct signature *signature, char ret[SNIP52_ADDRESS_MAX]) {
    uint8_t digest[S52_SHA256_SIZE], address[RIPEMD160_DIGEST_SIZE];
    struct ripemd160_ctx context;
    s52_sha256(signature->public_key, sizeof(signature->public_key), digest);
    ripemd160_init(&context);
    ripemd160_update(&context, sizeof(digest), digest);
    FINISH_DIGEST(ripemd160_digest, &context, sizeof(address), address);
    s52_address_encode(address, sizeof(address), ret);
}

enum snip52_result s52_signature_verify(const json_t *signature, const json_t *document,
                                        char ret_account[SNIP52_ADDRESS_MAX],
                                        struct snip52_error *error) {
    struct signature bytes;
    enum snip52_result result = read_signature(signature, &bytes, error);
    if (result != SNIP52_OK)
        return result;

    size_t size = 0;
    char *text = s52_serialize("", document, JSON_SORT_KEYS, 1, &size);
    /* libsecp256k1 aborts if an allocation of its own fails. */
    void *memory = malloc(secp256k1_context_preallocated_size(SECP256K1_CONTEXT_VERIFY));
    if (text && memory) {
        secp256k1_context *context =
            secp256k1_context_preallocated_create(memory, SECP256K1_CONTEXT_VERIFY);
        result = verify(context, &bytes, text, error);
        secp256k1_context_preallocated_destroy(context);
    } else {
        result = S52_NO_MEMORY(error);
    }
    free(memory);
    s52_wipe_and_free(text, size);
    if (result == SNIP52_OK)
        derive_address(&bytes, ret_account);
    return result;
}
