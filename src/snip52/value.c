#include "value.h"

#include <openssl/bn.h>
#include <sodium.h>
#include <stdlib.h>

json_t *s52_member(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

const char *s52_text(const json_t *value) {
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool s52_text_is(const json_t *value, const char *expected) {
    const char *text = s52_text(value);
    return text && strcmp(text, expected) == 0;
}

bool s52_scan_number(const char **text, uint64_t *ret) {
    const char *start = *text;
    for (*ret = 0; **text >= '0' && **text <= '9'; ++*text)
        if (__builtin_mul_overflow(*ret, 10, ret) ||
            __builtin_add_overflow(*ret, **text - '0', ret))
            return false;
    return *text > start;
}

bool s52_number(const json_t *value, uint64_t *ret) {
    const char *digits = s52_text(value);
    if (digits)
        return s52_scan_number(&digits, ret) && *digits == '\0';
    *ret = (uint64_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

bool s52_bytes(const json_t *value, uint8_t *ret, size_t size) {
    const char *text = json_string_value(value);
    return text && s52_base64_exact(text, json_string_length(value), ret, size);
}

char *s52_serialize(const char *before, const json_t *value, size_t flags, size_t block,
                    size_t *ret_size) {
    flags |= JSON_COMPACT | JSON_ENCODE_ANY;
    size_t length = json_dumpb(value, NULL, 0, flags);
    size_t size = (strlen(before) + length + block - 1) / block * block;
    char *text = length > 0 ? malloc(size + 1) : NULL;
    if (!text)
        return NULL;
    memset(text, ' ', size);
    text[size] = '\0';
    if (json_dumpb(value, stpcpy(text, before), length, flags) != length) {
        s52_wipe_and_free(text, size);
        return NULL;
    }
    *ret_size = size;
    return text;
}

json_t *s52_json_decimal(const uint8_t *big_endian, size_t size, bool negative) {
    BIGNUM *number = BN_bin2bn(big_endian, (int)size, NULL);
    char *digits = NULL;
    if (number && (!negative || BN_add_word(number, 1))) {
        BN_set_negative(number, negative);
        digits = BN_bn2dec(number);
    }
    json_t *value = json_string_nocheck(digits);
    OPENSSL_clear_free(digits, digits ? strlen(digits) : 0);
    BN_clear_free(number);
    return value;
}

json_t *s52_json_hex(const uint8_t *bytes, size_t size) {
    char *hex = malloc(2 * size + 1);
    if (!hex)
        return NULL;
    json_t *value = json_string_nocheck(sodium_bin2hex(hex, 2 * size + 1, bytes, size));
    s52_wipe_and_free(hex, 2 * size);
    return value;
}

json_t *s52_json_address(const uint8_t bytes[S52_ADDRESS_SIZE]) {
    char address[SNIP52_ADDRESS_MAX];
    s52_address_encode(bytes, S52_ADDRESS_SIZE, address);
    return json_string_nocheck(address);
}
