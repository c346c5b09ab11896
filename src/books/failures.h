/* Why reconciling a watch failed when nobody may have been looking, as on a timer. `status` shows
 * it until a later run succeeds. */
#pragma once

#include "model/registry.h"
#include "store/committer.h"

struct failures {
    struct registry *registry;
    struct committer *committer;
    json_t *reasons; /* by subject */
};

void failures_load(struct failures *failures, struct registry *registry,
                   struct committer *committer);
void failures_clear(struct failures *failures);

/* `fault` is NULL for a success. */
void failures_note(struct failures *failures, const char *subject, const struct fault *fault);
