/* One thing that `explain` has to say: {"code", "text"}. docs/contracts.md lists the codes. */
#pragma once

#include <jansson.h>

/* Appends it to the array `findings`, and lends it out for more members. The text is made
 * printable. */
json_t *finding_add(json_t *findings, const char *code, const char *pattern, ...)
    __attribute__((format(printf, 3, 4)));
