/* Bech32 as BIP-173 defines it: a prefix, "1", then data and a checksum in groups of five bits. */
#include <strings.h>

#include "internal.h"

#define LONGEST (SNIP52_BECH32_MAX - 1)
#define CHECKSUM_LENGTH 6
#define SECRET_PREFIX "secret"
#define WRONG_START "it does not start with a prefix such as \"" SECRET_PREFIX "1\""
#define WHITE_SPACE " \t\r\n"

static const char alphabet[] = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";

static uint32_t checksum_step(uint32_t checksum, unsigned group) {
    static const uint32_t generator[] = {0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd,
                                         0x2a1462b3};
    uint32_t next = (checksum & 0x1ffffff) << 5 ^ group;
    for (unsigned i = 0; i < 5; i++)
        if (checksum >> (25 + i) & 1)
            next ^= generator[i];
    return next;
}

static uint32_t checksum_of(const char *prefix, const uint8_t *groups, size_t count) {
    uint32_t checksum = 1;
    for (const char *c = prefix; *c; c++)
        checksum = checksum_step(checksum, (uint8_t)*c >> 5);
    checksum = checksum_step(checksum, 0);
    for (const char *c = prefix; *c; c++)
        checksum = checksum_step(checksum, (uint8_t)*c & 31);
    for (size_t i = 0; i < count; i++)
        checksum = checksum_step(checksum, groups[i]);
    return checksum;
}

/* Cuts values of `from` bits into values of `to` bits, filling the last one up with zeros. */
static size_t regroup(const uint8_t *values, size_t count, unsigned from, unsigned to,
                      uint8_t *ret) {
    unsigned pending = 0, bits = 0, mask = (1U << to) - 1;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        pending = pending << from | values[i];
        for (bits += from; bits >= to; bits -= to)
            ret[size++] = pending >> (bits - to) & mask;
    }
    if (bits > 0)
        ret[size++] = pending << (to - bits) & mask;
    return size;
}

static enum snip52_result fold_case(const char *text, size_t length, char ret[SNIP52_BECH32_MAX],
                                    struct snip52_error *error) {
    if (length == 0)
        return S52_FAIL(error, SNIP52_MALFORMED, "it is empty");
    if (length > LONGEST)
        return S52_FAIL(error, SNIP52_MALFORMED, "it is longer than %d characters", LONGEST);
    bool any_lower = false, any_upper = false;
    for (size_t i = 0; i < length; i++) {
        uint8_t c = (uint8_t)text[i];
        if (c <= ' ' || c > '~')
            return S52_FAIL(error, SNIP52_MALFORMED,
                            "character %zu is a space, or is not printable ASCII", i + 1);
        bool upper = c >= 'A' && c <= 'Z';
        any_upper |= upper;
        any_lower |= c >= 'a' && c <= 'z';
        ret[i] = (char)(upper ? c - 'A' + 'a' : c);
    }
    ret[length] = '\0';
    if (any_lower && any_upper)
        return S52_FAIL(error, SNIP52_MALFORMED, "it mixes upper and lower case");
    return SNIP52_OK;
}

static enum snip52_result decode_data(const char *prefix, const char *data,
                                      struct snip52_bech32 *ret, struct snip52_error *error) {
    uint8_t groups[LONGEST];
    size_t count = 0;
    for (; data[count]; count++) {
        const char *found = strchr(alphabet, data[count]);
        if (!found)
            return S52_FAIL(error, SNIP52_MALFORMED,
                            "it has a typo: '%c' (character %zu) does not occur in bech32",
                            data[count], strlen(prefix) + count + 2);
        groups[count] = (uint8_t)(found - alphabet);
    }
    if (count < CHECKSUM_LENGTH || checksum_of(prefix, groups, count) != 1)
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "its checksum is wrong, so it has a typo or was cut short");

    count -= CHECKSUM_LENGTH;
    unsigned spare = count * 5 % 8;
    if (spare > 4 || (spare > 0 && (groups[count - 1] & ((1U << spare) - 1)) != 0))
        return S52_FAIL(error, SNIP52_MALFORMED, "its data does not end on a whole byte");
    regroup(groups, count, 5, 8, ret->data);
    ret->size = count * 5 / 8;
    memcpy(ret->prefix, prefix, strlen(prefix) + 1);
    return SNIP52_OK;
}

static enum snip52_result decode(const char *text, size_t length, struct snip52_bech32 *ret,
                                 struct snip52_error *error) {
    *ret = (struct snip52_bech32){0};
    char lower[SNIP52_BECH32_MAX];
    enum snip52_result result = fold_case(text, length, lower, error);
    if (result != SNIP52_OK)
        return result;
    char *separator = strrchr(lower, '1');
    if (!separator || separator == lower)
        return S52_FAIL(error, SNIP52_MALFORMED, WRONG_START);
    *separator = '\0';
    return decode_data(lower, separator + 1, ret, error);
}

enum snip52_result snip52_bech32_decode(const char *text, struct snip52_bech32 *ret,
                                        struct snip52_error *error) {
    return decode(text, strlen(text), ret, error);
}

enum snip52_result snip52_bech32_encode(const char *prefix, const uint8_t *data, size_t size,
                                        char ret[SNIP52_BECH32_MAX]) {
    size_t length = strlen(prefix);
    if (size > LONGEST || length + 1 + (size * 8 + 4) / 5 + CHECKSUM_LENGTH > LONGEST ||
        fold_case(prefix, length, ret, NULL) != SNIP52_OK) {
        ret[0] = '\0';
        return SNIP52_MALFORMED;
    }
    uint8_t groups[LONGEST] = {0};
    size_t count = regroup(data, size, 8, 5, groups) + CHECKSUM_LENGTH;
    uint32_t checksum = checksum_of(ret, groups, count) ^ 1;
    for (size_t i = 0; i < CHECKSUM_LENGTH; i++)
        groups[count - 1 - i] = checksum >> (5 * i) & 31;

    ret[length++] = '1';
    for (size_t i = 0; i < count; i++)
        ret[length++] = alphabet[groups[i]];
    ret[length] = '\0';
    return SNIP52_OK;
}

void s52_address_encode(const uint8_t *bytes, size_t size, char ret[SNIP52_ADDRESS_MAX]) {
    char text[SNIP52_BECH32_MAX];
    snip52_bech32_encode(SECRET_PREFIX, bytes, size, text);
    memcpy(ret, text, strlen(text) + 1);
}

/* The errors do not quote the text, which may be a viewing key pasted into the wrong place. */
enum snip52_result snip52_address_normalize(const char *text, char ret[SNIP52_ADDRESS_MAX],
                                            struct snip52_error *error) {
    ret[0] = '\0';
    text += strspn(text, WHITE_SPACE);
    size_t length = strlen(text);
    while (length > 0 && strchr(WHITE_SPACE, text[length - 1]))
        length--;

    struct snip52_bech32 decoded;
    struct snip52_error cause;
    /* The rules of bech32 explain nothing to someone who gave a symbol or a hex address. */
    bool attempted = length == 0 || strncasecmp(text, SECRET_PREFIX, strlen(SECRET_PREFIX)) == 0;
    if (decode(text, length, &decoded, &cause) != SNIP52_OK)
        return S52_FAIL(error, SNIP52_MALFORMED, "not a valid address: %s",
                        attempted ? cause.text : WRONG_START);
    if (strcmp(decoded.prefix, SECRET_PREFIX) != 0)
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "not a Secret Network address: its prefix is \"%s\", not \"" SECRET_PREFIX
                        "\", so it belongs to another chain or to a validator",
                        decoded.prefix);
    if (decoded.size != S52_ADDRESS_SIZE && decoded.size != 32)
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "not a valid address: it holds %zu bytes, not 20 or 32", decoded.size);
    s52_address_encode(decoded.data, decoded.size, ret);
    return SNIP52_OK;
}
