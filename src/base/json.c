#include "base/json.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const char *json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

uint64_t json_number_at(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

bool json_flag_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

void json_put_text(json_t *object, const char *key, const char *text) {
    if (text)
        json_object_set_new(object, key, json_string(text));
}

void json_put_number(json_t *object, const char *key, uint64_t number) {
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

bool json_array_has_text(const json_t *array, const char *text) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (text_equal(json_string_value(json_array_get(array, i)), text))
            return true;
    return false;
}

void json_put_bytes(json_t *object, const char *key, const uint8_t *bytes, size_t size) {
    AUTO(wipe_indirect) char *hex = allocate(2 * size + 1);
    json_put_text(object, key, sodium_bin2hex(hex, 2 * size + 1, bytes, size));
}

bool json_bytes_at(const json_t *object, const char *key, uint8_t *ret, size_t size) {
    const char *hex = json_text_at(object, key);
    return hex && text_to_bytes(hex, strlen(hex), ret, size);
}

void json_put_digits(json_t *object, const char *key, uint64_t number) {
    json_object_set_new(object, key, json_sprintf("%" PRIu64, number));
}

uint64_t json_digits_at(const json_t *object, const char *key) {
    const char *digits = json_text_at(object, key);
    uint64_t number;
    return digits && text_to_number(digits, strlen(digits), &number) ? number : 0;
}

void json_put_nonzero(json_t *object, const char *key, uint64_t number) {
    if (number)
        json_put_number(object, key, number);
}
