/* The watches that a hook has chosen by name. It remembers whom each name has stood for, or a
 * rename would silently stop a watch's records, or drop those that wait. */
#pragma once

#include <jansson.h>

#include "api/service.h"

struct choice {
    const json_t *names; /* borrowed; NULL for all watches */
    json_t *subjects;    /* {name: {subject: last seq}}, which the owner stores and frees */
};

/* Call at the start, and when a watch was added or renamed. Returns whether `subjects` changed. */
bool choice_learn(struct choice *choice, const struct service *service);

/* Whether it covers the record `seq` of that subject, whose watch has or had that name. */
bool choice_has(const struct choice *choice, const char *name, const char *subject, uint64_t seq);

/* A name that stands for no watch, not even a renamed one; or NULL. */
const char *choice_unknown_name(const struct choice *choice, const struct service *service);
