/* What every file of the library shares. Names that start with s52_ are not exported. */
#pragma once

#include <endian.h>
#include <jansson.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <snip52/snip52.h>

#define S52_ADDRESS_SIZE 20

/* Describes a failure, and returns `result`. */
#define S52_FAIL(error, result, ...) (s52_describe(error, __VA_ARGS__), (result))
void s52_describe(struct snip52_error *error, const char *pattern, ...)
    __attribute__((format(printf, 2, 3)));
#define S52_NO_MEMORY(error) S52_FAIL(error, SNIP52_SYSTEM, "out of memory")

void s52_wipe_and_free(void *pointer, size_t size);

static inline void s52_put_big_endian(uint8_t ret[8], uint64_t number) {
    number = htobe64(number);
    memcpy(ret, &number, sizeof(number));
}

static inline uint64_t s52_get_big_endian(const uint8_t bytes[8]) {
    uint64_t number;
    memcpy(&number, bytes, sizeof(number));
    return be64toh(number);
}

/* Upper case and unterminated, as the chain hands a hash to contracts. */
void s52_txhash_text(const uint8_t txhash[SNIP52_TXHASH_SIZE], char ret[2 * SNIP52_TXHASH_SIZE]);

/* False unless the text is base64 of exactly `size` bytes. */
bool s52_base64_exact(const char *text, size_t length, uint8_t *ret, size_t size);
size_t s52_without_trailing_spaces(const char *text, size_t length);

/* The address of `size` bytes, 20 or 32. */
void s52_address_encode(const uint8_t *bytes, size_t size, char ret[SNIP52_ADDRESS_MAX]);
