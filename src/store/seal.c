#include "store/seal.h"

#include <sodium.h>
#include <string.h>

#include "base/memory.h"

#define NONCE_SIZE crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define OVERHEAD (NONCE_SIZE + crypto_aead_xchacha20poly1305_ietf_ABYTES)
/* Hides how many digits an amount has. */
#define PADDING_BLOCK 128

void sealer_init(struct sealer *sealer, const struct store_key *key) {
    crypto_kdf_derive_from_key(sealer->cipher_key, sizeof(sealer->cipher_key), 1, "snip52d.",
                               key->bytes);
    crypto_kdf_derive_from_key(sealer->tag_key, sizeof(sealer->tag_key), 2, "snip52d.", key->bytes);
}

struct tag seal_tag(const struct sealer *sealer, uint8_t domain, const char *name) {
    struct tag tag;
    uint8_t salt[crypto_generichash_blake2b_SALTBYTES] = {domain};
    crypto_generichash_blake2b_salt_personal(tag.bytes, TAG_SIZE, (const uint8_t *)name,
                                             strlen(name), sealer->tag_key, sizeof(sealer->tag_key),
                                             salt, NULL);
    return tag;
}

uint8_t *seal(const struct sealer *sealer, const struct tag *place, const void *plain, size_t size,
              size_t *ret_size) {
    uint8_t *sealed = allocate(OVERHEAD + size + PADDING_BLOCK), *body = sealed + NONCE_SIZE;
    randombytes_buf(sealed, NONCE_SIZE);
    memcpy(body, plain, size);
    sodium_pad(&size, body, size, PADDING_BLOCK, size + PADDING_BLOCK);
    crypto_aead_xchacha20poly1305_ietf_encrypt(body, NULL, body, size, place->bytes, TAG_SIZE, NULL,
                                               sealed, sealer->cipher_key);
    *ret_size = size + OVERHEAD;
    return sealed;
}

void *unseal(const struct sealer *sealer, const struct tag *place, const uint8_t *sealed,
             size_t size, size_t *ret_size) {
    if (size < OVERHEAD)
        return NULL;
    uint8_t *plain = allocate(size - OVERHEAD);
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL, sealed + NONCE_SIZE,
                                                   size - NONCE_SIZE, place->bytes, TAG_SIZE,
                                                   sealed, sealer->cipher_key) == 0 &&
        sodium_unpad(ret_size, plain, size - OVERHEAD, PADDING_BLOCK) == 0)
        return plain;
    wipe_and_free(plain);
    return NULL;
}
