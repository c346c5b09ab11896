#include "support.h"

#include <sodium.h>
#include <stdio.h>

struct kept {
    void *pointer;
    void (*release)(void *pointer);
    struct kept *older;
};

static struct kept *newest;

static void *keep_with(void *pointer, void (*release)(void *pointer)) {
    assert_non_null(pointer);
    struct kept *kept = malloc(sizeof(*kept));
    if (!kept || !pointer)
        abort();
    *kept = (struct kept){pointer, release, newest};
    newest = kept;
    return pointer;
}

void *keep(void *pointer) {
    return keep_with(pointer, free);
}

static void release_json(void *value) {
    json_decref(value);
}

json_t *keep_json(json_t *value) {
    return keep_with(value, release_json);
}

int release_all(UNUSED void **state) {
    while (newest) {
        struct kept *kept = newest;
        newest = kept->older;
        kept->release(kept->pointer);
        free(kept);
    }
    return 0;
}

char *printed(const char *pattern, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return keep(length < 0 ? NULL : text);
}

char *repeated(const char *text, size_t count) {
    char *all = keep(calloc(1, count * strlen(text) + 1));
    for (char *end = all; count > 0; count--)
        end = stpcpy(end, text);
    return all;
}

json_t *parsed(const char *text) {
    char *copy = keep(strdup(text));
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_error_t error;
    json_t *value = json_loads(copy, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!value)
        fail_msg("%s in %.200s", error.text, copy);
    return keep_json(value);
}

struct bytes from_hex(const char *hex) {
    size_t length = strlen(hex);
    struct bytes bytes = {.data = keep(malloc(length / 2 + 1))};
    assert_int_equal(sodium_hex2bin(bytes.data, length / 2, hex, length, " ", &bytes.size, NULL),
                     0);
    return bytes;
}

struct bytes from_base64(const char *text) {
    size_t length = strlen(text);
    struct bytes bytes = {.data = keep(malloc(length + 1))};
    assert_int_equal(sodium_base642bin(bytes.data, length, text, length, " ", &bytes.size, NULL,
                                       sodium_base64_VARIANT_ORIGINAL),
                     0);
    return bytes;
}

json_t *at(const json_t *object, const char *path) {
    char *rest = keep(strdup(path));
    json_t *value = (json_t *)object;
    for (const char *name; (name = strsep(&rest, "."));)
        value = json_is_array(value) ? json_array_get(value, strtoul(name, NULL, 10))
                                     : json_object_get(value, name);
    return json_is_null(value) ? NULL : value;
}

const char *text_at(const json_t *object, const char *path) {
    const char *text = json_string_value(at(object, path));
    if (text)
        return text;
    fail_msg("no text at %s", path);
    abort();
}

uint64_t number_at(const json_t *object, const char *path) {
    return strtoull(text_at(object, path), NULL, 10);
}

bool says(const json_t *object, const char *path, const char *text) {
    return at(object, path) && strcmp(text_at(object, path), text) == 0;
}

static const char *shown(const json_t *value) {
    char *text = keep(calloc(1, 2000));
    if (value)
        json_dumpb(value, text, 1999, JSON_ENCODE_ANY | JSON_COMPACT);
    return value ? text : "nothing";
}

void assert_json_equal(const json_t *actual, const json_t *expected) {
    if (actual != expected && !json_equal(actual, expected))
        fail_msg("got %s, expected %s", shown(actual), shown(expected));
}

void assert_bytes_equal(const uint8_t *actual, size_t size, struct bytes expected) {
    assert_non_null(actual);
    assert_int_equal(size, expected.size);
    assert_memory_equal(actual, expected.data, size);
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

json_t *vector_file(const char *file) {
    return keep_json(json_load_file(printed("%s/%s", VECTORS, file), JSON_ALLOW_NUL, NULL));
}

json_t *vector_named(const char *file, const char *name) {
    size_t i;
    json_t *vectors = at(vector_file(file), "vectors"), *vector;
    json_array_foreach (vectors, i, vector) {
        if (says(vector, "name", name))
            return vector;
    }
    fail_msg("%s has no vector %s", file, name);
    return NULL;
}

int run_vectors(const char *file, CMUnitTestFunction check) {
    json_t *vectors = json_incref(at(vector_file(file), "vectors"));
    size_t count = json_array_size(vectors);
    struct CMUnitTest *tests = calloc(count + 1, sizeof(*tests));
    if (!tests || count == 0)
        abort();
    for (size_t i = 0; i < count; i++) {
        json_t *vector = json_array_get(vectors, i);
        tests[i] = (struct CMUnitTest){text_at(vector, "name"), check, NULL, release_all, vector};
    }
    int failures = _cmocka_run_group_tests(file, tests, count, start_library, NULL);
    free(tests);
    json_decref(vectors);
    return failures;
}

static void release_channel(void *channel) {
    snip52_channel_free(channel);
}

struct snip52_channel *channel_from(const json_t *row) {
    struct snip52_channel *channel;
    struct snip52_error error;
    if (snip52_channel_parse(row, &channel, &error) != SNIP52_OK)
        fail_msg("%s", error.text);
    return keep_with(channel, release_channel);
}

int start_library(UNUSED void **state) {
    return snip52_init(NULL) == SNIP52_OK ? 0 : -1;
}

/* A linear congruential step, of which only the better, upper bits are used. */
uint64_t random_below(uint64_t *state, uint64_t bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % bound;
}
