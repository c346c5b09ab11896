/* JSON values: reading what contracts send, and writing the fields of a payload. */
#pragma once

#include "internal.h"

/* NULL if the member is absent or null: contracts write either. */
json_t *s52_member(const json_t *object, const char *name);

/* NULL unless `value` is a string without a NUL in it. */
const char *s52_text(const json_t *value);
bool s52_text_is(const json_t *value, const char *expected);

/* Reads the digits at `*text` and steps past them. False if there are none, or on overflow. */
bool s52_scan_number(const char **text, uint64_t *ret);

/* A JSON integer from 0 up, or the same as a decimal string. */
bool s52_number(const json_t *value, uint64_t *ret);

/* False unless `value` is base64 of exactly `size` bytes. */
bool s52_bytes(const json_t *value, uint8_t *ret, size_t size);

/* `before`, then `value` as compact JSON, then spaces up to a multiple of `block`. The buffer is
 * ours and not jansson's, so it can be wiped and freed whichever allocator jansson uses. */
char *s52_serialize(const char *before, const json_t *value, size_t flags, size_t block,
                    size_t *ret_size);

/* These give NULL without memory. A `negative` number n stands for -1 - n, as in CBOR. */
json_t *s52_json_decimal(const uint8_t *big_endian, size_t size, bool negative);
json_t *s52_json_hex(const uint8_t *bytes, size_t size);
json_t *s52_json_address(const uint8_t bytes[S52_ADDRESS_SIZE]);
