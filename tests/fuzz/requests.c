/* Input: a line from the socket. It goes through all that reads a request, but no command runs. */
#include "fuzz.h"

#include "api/params.h"
#include "api/request.h"
#include "model/credential.h"
#include "model/name.h"
#include "scan/point.h"

#define CONTRACT "secret1nj2fc0ac7da2uzvvqp99fvuykql5p5gvxpnu0h"

/* That of `add`, with a member of each remaining type. */
#define SIGNATURE                                                                                  \
    "name:s contract:s! channels:a since:* address:s viewing_key:s permit:o signature:* limit:n "  \
    "purge:b"

static bool read_params(const json_t *params, struct fault *fault) {
    json_auto_t *checked = params_check(params, SIGNATURE, fault);
    const char *name = json_string_value(json_object_get(checked, "name"));
    struct point point;
    if (!checked || (name && !name_is_valid(name, fault)) ||
        !point_read(checked, "since", &point, fault) ||
        !point_read_end(checked, "since", &point, fault))
        return false;
    char account[SNIP52_ADDRESS_MAX];
    json_auto_t *credential = credential_read(checked, CONTRACT, account, fault);
    return credential != NULL;
}

/* Every request has an answer, whatever it holds. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct request request;
    struct fault fault = {0};
    json_t *response = request_parse((const char *)data, size, &request);
    if (!response) {
        CHECK(request.method && (!request.params || json_is_object(request.params)));
        bool accepted = read_params(request.params, &fault);
        CHECK(accepted == (fault.kind == FAULT_NONE));
        response = accepted ? response_result(request.id, json_true())
                            : response_fault(request.id, &fault);
    }
    check_writable(response);
    json_decref(response);
    json_decref(request.root);
    return 0;
}
