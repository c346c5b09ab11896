/* bech32.json, addresses as people type them, base64 and attribute keys. */
#include <sodium.h>

#include "support.h"

#define ADDRESS "secret16tk7kz30kxjcx23z48ntg02sfsww0wyxyr45dd"
#define ID "t2DZe67GRHb5MirSdJGEcUomxvPJnwiET0Hod2+O/cI="

static void check_vector(void **state) {
    const json_t *vector = *state;
    struct snip52_bech32 decoded;
    bool valid = json_is_true(at(vector, "expect.valid"));
    assert_int_equal(snip52_bech32_decode(text_at(vector, "text"), &decoded, NULL),
                     valid ? SNIP52_OK : SNIP52_MALFORMED);
    if (!valid)
        return;
    char text[SNIP52_BECH32_MAX];
    assert_string_equal(decoded.prefix, text_at(vector, "expect.hrp"));
    assert_bytes_equal(decoded.data, decoded.size, from_hex(text_at(vector, "expect.data_hex")));
    assert_int_equal(snip52_bech32_encode(decoded.prefix, decoded.data, decoded.size, text),
                     SNIP52_OK);
    assert_string_equal(text, text_at(vector, "expect.canonical"));
}

static void addresses_are_taken_as_typed(UNUSED void **state) {
    char address[SNIP52_ADDRESS_MAX];
    const char *longer = text_at(vector_named("bech32.json", "32-bytes"), "text");
    const char *typed = " \tSECRET16TK7KZ30KXJCX23Z48NTG02SFSWW0WYXYR45DD \r\n";
    assert_int_equal(snip52_address_normalize(typed, address, NULL), SNIP52_OK);
    assert_string_equal(address, ADDRESS);
    assert_int_equal(snip52_address_normalize(longer, address, NULL), SNIP52_OK);
    assert_string_equal(address, longer);
}

static void a_bad_address_is_explained(UNUSED void **state) {
    const char *cases[][2] = {
        {"changed-data", "typo"},       {"bad-character", "'b' (character 13)"},
        {"cut-short", "cut short"},     {"mixed-case", "upper and lower case"},
        {"other-prefix", "\"cosmos\""}, {"19-bytes", "19 bytes"},
        {"no-separator", "secret1"},    {"empty", "empty"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char address[SNIP52_ADDRESS_MAX];
        struct snip52_error error;
        const char *text = text_at(vector_named("bech32.json", cases[i][0]), "text");
        assert_int_equal(snip52_address_normalize(text, address, &error), SNIP52_MALFORMED);
        assert_contains(error.text, cases[i][1]);
    }
}

static void bech32_stops_at_90_characters(UNUSED void **state) {
    uint8_t data[1000] = {0};
    char text[SNIP52_BECH32_MAX];
    struct snip52_bech32 decoded;
    assert_int_equal(snip52_bech32_encode("a", data, 51, text), SNIP52_OK);
    assert_int_equal(strlen(text), 90);
    assert_int_equal(snip52_bech32_decode(text, &decoded, NULL), SNIP52_OK);
    assert_int_equal(snip52_bech32_encode("ab", data, 51, text), SNIP52_MALFORMED);
    assert_int_equal(snip52_bech32_encode("a", data, sizeof(data), text), SNIP52_MALFORMED);
    assert_int_equal(snip52_bech32_decode(repeated("a1", 1000000), &decoded, NULL),
                     SNIP52_MALFORMED);
}

/* libsodium's decoder is strict too, and shares no code with the one that the library uses. */
static void assert_decodes_like_libsodium(const char *text, size_t length) {
    uint8_t expected[64];
    size_t size, expected_size, trimmed = length;
    while (trimmed > 0 && text[trimmed - 1] == ' ')
        trimmed--;
    bool valid = sodium_base642bin(expected, sizeof(expected), text, trimmed, NULL, &expected_size,
                                   NULL, sodium_base64_VARIANT_ORIGINAL) == 0;
    uint8_t *bytes = snip52_base64_decode(text, length, &size);
    assert_int_equal(bytes != NULL, valid);
    if (bytes) {
        assert_bytes_equal(bytes, size, (struct bytes){expected, expected_size});
        assert_int_equal(bytes[size], 0);
    }
    free(bytes);
}

static void base64_has_one_spelling(UNUSED void **state) {
    static const char damage[] = "AB/+=== \n\r\t-_"; /* and its terminator */
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        uint8_t bytes[12];
        size_t size = random_below(&seed, sizeof(bytes));
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_below(&seed, 256);
        char text[32] = "";
        char *encoded = snip52_base64_encode(bytes, size);
        size_t length = strlen(encoded);
        memcpy(text, encoded, length + 1);
        free(encoded);
        for (uint64_t changes = random_below(&seed, 4); changes > 0; changes--) {
            size_t place = random_below(&seed, length + 1);
            text[place] = damage[random_below(&seed, sizeof(damage))];
            length += place == length;
        }
        assert_decodes_like_libsodium(text, length);
    }
    size_t size;
    assert_null(snip52_base64_decode("AA\xc3\xa9", 4, &size));
}

static void attribute_keys(UNUSED void **state) {
    struct snip52_attribute_key key;
    const char *padded = "snip52:" ID "   ", *bloom = "snip52:#multi  ";
    assert_true(snip52_attribute_key_parse(padded, strlen(padded), &key));
    assert_bytes_equal(key.id, sizeof(key.id), from_base64(ID));
    assert_true(snip52_attribute_key_parse(bloom, strlen(bloom), &key));
    assert_ptr_equal(key.bloom_channel, bloom + 8);
    assert_int_equal(key.bloom_channel_length, 5);

    const char *others[] = {"",
                            "snip52:",
                            "snip52:#",
                            ID,
                            ("wasm.snip52:" ID),
                            ("SNIP52:" ID),
                            ("snip52:AAAA" ID),
                            ("snip52: " ID),
                            "snip52:AAAA",
                            "contract_address"};
    for (size_t i = 0; i < COUNT(others); i++)
        assert_false(snip52_attribute_key_parse(others[i], strlen(others[i]), &key));
    assert_false(snip52_attribute_key_parse(padded, strlen("snip52:" ID) - 1, &key));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(addresses_are_taken_as_typed),
        TEST(a_bad_address_is_explained),
        TEST(bech32_stops_at_90_characters),
        TEST(base64_has_one_spelling),
        TEST(attribute_keys),
    };
    return run_vectors("bech32.json", check_vector) +
               cmocka_run_group_tests(tests, start_library, NULL) >
           0;
}
