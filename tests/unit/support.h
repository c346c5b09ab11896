/* What the unit tests share. Every helper fails the running test rather than return an error. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <snip52/snip52.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* What these give lives until release_all(), which is the teardown of every test. */
void *keep(void *pointer) __attribute__((returns_nonnull));
json_t *keep_json(json_t *value) __attribute__((returns_nonnull));
char *printed(const char *pattern, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *repeated(const char *text, size_t count) __attribute__((returns_nonnull));
int release_all(void **state);
#define TEST(function) cmocka_unit_test_teardown(function, release_all)

/* cmocka hands every test a state, and few need one. */
#define UNUSED __attribute__((unused))

/* JSON written with single quotes, which keeps C strings readable. */
json_t *parsed(const char *text);

struct bytes {
    uint8_t *data;
    size_t size;
};

struct bytes from_hex(const char *hex);
struct bytes from_base64(const char *text);

/* A member by its path, such as "expect.result". Only at() gives NULL if there is none. */
json_t *at(const json_t *object, const char *path);
const char *text_at(const json_t *object, const char *path) __attribute__((returns_nonnull));
uint64_t number_at(const json_t *object, const char *path);
bool says(const json_t *object, const char *path, const char *text);

void assert_json_equal(const json_t *actual, const json_t *expected);
void assert_bytes_equal(const uint8_t *actual, size_t size, struct bytes expected);
void assert_contains(const char *text, const char *part);

/* A whole file of tests/vectors, and one of its entries. */
json_t *vector_file(const char *file);
json_t *vector_named(const char *file, const char *name);

/* Runs `check` as a test of its own for each vector, which is its state. Counts the failures. */
int run_vectors(const char *file, CMUnitTestFunction check);

struct snip52_channel *channel_from(const json_t *row);
int start_library(void **state);

/* A seeded generator: the same `state` gives the same numbers everywhere. */
uint64_t random_below(uint64_t *state, uint64_t bound);
