/* What the libFuzzer targets share. Each also checks what must hold for any input. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <snip52/snip52.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);              \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* The JSON at the start of the input, which is stepped over. NULL if there is none. */
static inline json_t *take_json(const uint8_t **data, size_t *size) {
    json_error_t status;
    json_t *json =
        json_loadb((const char *)*data, *size, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &status);
    if (json) {
        *data += status.position;
        *size -= (size_t)status.position;
    }
    return json;
}

/* Whatever goes into a record or a message must be JSON that can be written out. */
static inline void check_writable(const json_t *value) {
    CHECK(json_dumpb(value, NULL, 0, JSON_ENCODE_ANY) > 0);
}

static inline void check_explained(const struct snip52_error *error) {
    json_t *text = json_string(error->text);
    CHECK(json_string_length(text) > 0);
    json_decref(text);
}
