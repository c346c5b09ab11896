/* JSON-RPC 2.0, as one line of the socket has it. */
#pragma once

#include <jansson.h>

#include "base/fault.h"

#define RPC_METHOD_NOT_FOUND (-32601)
#define RPC_INVALID_REQUEST (-32600)

struct request {
    json_t *root; /* owns the rest */
    json_t *id;   /* NULL if no answer is wanted */
    const char *method;
    json_t *params; /* an object, or NULL */
    size_t size;    /* of the line */
};

/* On failure gives the response to send instead, and else NULL. Free `root` either way. */
json_t *request_parse(const char *line, size_t size, struct request *ret);

/* Each borrows `id`, and takes NULL for JSON's null. */
json_t *response_result(json_t *id, json_t *result);
json_t *response_fault(json_t *id, const struct fault *fault);
json_t *response_error(json_t *id, int code, const char *message);
