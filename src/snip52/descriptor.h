/* The fixed-width types that describe the data of a bloom channel. */
#pragma once

#include "internal.h"

struct descriptor;

/* Borrows its labels from `json`. */
enum snip52_result s52_descriptor_parse(const json_t *json, struct descriptor **ret,
                                        struct snip52_error *error);
void s52_descriptor_free(struct descriptor *descriptor);

size_t s52_descriptor_size(const struct descriptor *descriptor);

/* Fills in `data` and `at_least` from the start of `raw`, unless that is too short.
 * False without memory. */
bool s52_descriptor_read(const struct descriptor *descriptor, struct snip52_notice *notice);
