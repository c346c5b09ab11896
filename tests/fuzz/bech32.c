/* Input: any text. */
#include <strings.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    char encoded[SNIP52_BECH32_MAX], address[SNIP52_ADDRESS_MAX];
    struct snip52_bech32 decoded;
    struct snip52_error error;
    if (snip52_bech32_decode(text, &decoded, NULL) == SNIP52_OK) {
        CHECK(snip52_bech32_encode(decoded.prefix, decoded.data, decoded.size, encoded) ==
              SNIP52_OK);
        CHECK(strcasecmp(encoded, text) == 0);
    }
    if (snip52_address_normalize(text, address, &error) == SNIP52_OK)
        CHECK(strcasestr(text, address));
    else
        check_explained(&error);

    /* Mutation seldom finds a right checksum, so the input is also encoded. */
    size_t length = strlen(text);
    if (snip52_bech32_encode(text, data + length, size - length, encoded) == SNIP52_OK) {
        CHECK(snip52_bech32_decode(encoded, &decoded, NULL) == SNIP52_OK);
        CHECK(decoded.size == size - length &&
              memcmp(decoded.data, data + length, decoded.size) == 0);
    }
    free(text);
    return 0;
}
