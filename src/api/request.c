#include "api/request.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#define RPC_PARSE_ERROR (-32700)
#define RPC_INVALID_PARAMS (-32602)

json_t *response_result(json_t *id, json_t *result) {
    return json_pack("{s:s, s:O?, s:O}", "jsonrpc", "2.0", "id", id, "result", result);
}

json_t *response_error(json_t *id, int code, const char *message) {
    return json_pack("{s:s, s:O?, s:{s:i, s:s}}", "jsonrpc", "2.0", "id", id, "error", "code", code,
                     "message", message);
}

json_t *response_fault(json_t *id, const struct fault *fault) {
    int code = fault->kind == FAULT_INVALID ? RPC_INVALID_PARAMS : (int)fault->kind;
    json_t *response = response_error(id, code, fault->message);
    json_object_set_new(json_object_get(response, "error"), "data",
                        json_pack("{s:s}", "kind", fault_kind_name(fault->kind)));
    return response;
}

json_t *request_parse(const char *line, size_t size, struct request *ret) {
    json_error_t error;
    *ret = (struct request){.root = json_loadb(line, size, JSON_DECODE_ANY, &error), .size = size};
    if (!ret->root) {
        /* jansson's own text quotes the input, which may be a credential. */
        AUTO_FREE char *message =
            format("the line is not valid JSON, from byte %d", error.position);
        return response_error(NULL, RPC_PARSE_ERROR, message);
    }
    json_t *id = json_object_get(ret->root, "id"), *params = json_object_get(ret->root, "params");
    if (id && !json_is_string(id) && !json_is_number(id) && !json_is_null(id))
        return response_error(NULL, RPC_INVALID_REQUEST, "`id` must be a string or a number");
    ret->id = id;
    ret->method = json_text_at(ret->root, "method");
    if (!ret->method || !text_equal(json_text_at(ret->root, "jsonrpc"), "2.0"))
        return response_error(id, RPC_INVALID_REQUEST,
                              "a request is one object with \"jsonrpc\":\"2.0\" and a `method`");
    if (json_is_object(params))
        ret->params = params;
    else if (params && !json_is_null(params) &&
             !(json_is_array(params) && json_array_size(params) == 0))
        return response_error(id, RPC_INVALID_PARAMS, "`params` must be an object");
    return NULL;
}
