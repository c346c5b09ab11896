/* Where the outcome of a request goes. */
#pragma once

#include <jansson.h>

#include "base/fault.h"

/* `send` is called exactly once, at once or later, with a result or a fault. It borrows them. */
struct reply {
    void (*send)(void *context, json_t *result, const struct fault *fault);
    void *context;
};

/* Takes over `result`. */
static inline void reply_result(struct reply reply, json_t *result) {
    reply.send(reply.context, result, NULL);
    json_decref(result);
}

static inline void reply_fault(struct reply reply, const struct fault *fault) {
    reply.send(reply.context, NULL, fault);
}
