/* Checks a request's parameters against a signature such as "name:s! limit:n".
 *
 * The types are s (string), n (whole number from 0), b (boolean), a (array), o (object) and *
 * (any). A `!` marks what is required. Null counts as absent, and an unknown name is an error. */
#pragma once

#include <jansson.h>

#include "base/fault.h"

/* The parameters without their nulls, or NULL on failure. */
json_t *params_check(const json_t *params, const char *signature, struct fault *fault);
