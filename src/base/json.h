/* Short forms of jansson calls. Getters take a missing object or member for NULL, 0 or false. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

const char *json_text_at(const json_t *object, const char *key);
uint64_t json_number_at(const json_t *object, const char *key);
bool json_flag_at(const json_t *object, const char *key);

/* Leaves the member out if `text` is NULL. */
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_number(json_t *object, const char *key, uint64_t number);

bool json_array_has_text(const json_t *array, const char *text);
