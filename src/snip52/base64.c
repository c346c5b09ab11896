/* Base64 (RFC 4648, section 4) through OpenSSL, held to the one canonical spelling. */
#include <limits.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "internal.h"

#define LONGEST (INT_MAX / 2) /* OpenSSL counts in ints */

char *snip52_base64_encode(const uint8_t *bytes, size_t size) {
    char *text = size <= LONGEST ? malloc((size + 2) / 3 * 4 + 1) : NULL;
    if (text)
        EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
    return text;
}

size_t s52_without_trailing_spaces(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

static size_t decoded_size(const char *text, size_t length) {
    if (length < 4)
        return 0;
    size_t padding = text[length - 1] != '=' ? 0 : text[length - 2] != '=' ? 1 : 2;
    return length / 4 * 3 - padding;
}

/* OpenSSL reads '=' anywhere as zero, and skips white space at the ends, which shows in the size.
 */
static bool decode_whole_groups(const char *text, size_t groups, uint8_t *ret) {
    return groups == 0 || (!memchr(text, '=', 4 * groups) &&
                           EVP_DecodeBlock(ret, (const unsigned char *)text, (int)(4 * groups)) ==
                               (int)(3 * groups));
}

/* The last group, when it holds one or two bytes. Its spare bits must be zero. */
static bool decode_padded_group(const char text[4], size_t size, uint8_t *ret) {
    char filled[4] = {'A', 'A', 'A', 'A'};
    uint8_t bytes[3];
    memcpy(filled, text, size + 1);
    if (!decode_whole_groups(filled, 1, bytes) || bytes[size] != 0)
        return false;
    memcpy(ret, bytes, size);
    return true;
}

bool s52_base64_exact(const char *text, size_t length, uint8_t *ret, size_t size) {
    if (length % 4 != 0 || length > LONGEST || decoded_size(text, length) != size)
        return false;
    size_t groups = size / 3, rest = size % 3;
    return decode_whole_groups(text, groups, ret) &&
           (rest == 0 || decode_padded_group(text + 4 * groups, rest, ret + 3 * groups));
}

uint8_t *snip52_base64_decode(const char *text, size_t length, size_t *ret_size) {
    *ret_size = 0;
    length = s52_without_trailing_spaces(text, length);
    size_t size = decoded_size(text, length);
    uint8_t *bytes = malloc(size + 1);
    if (!bytes || !s52_base64_exact(text, length, bytes, size)) {
        s52_wipe_and_free(bytes, size);
        return NULL;
    }
    bytes[size] = 0;
    *ret_size = size;
    return bytes;
}
