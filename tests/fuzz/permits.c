/* Input: a permit in any of its forms, then perhaps a signature of its own. */
#include "fuzz.h"

static void try_as_permit(const json_t *input, const json_t *signature) {
    json_t *permit;
    char account[SNIP52_ADDRESS_MAX], normal[SNIP52_ADDRESS_MAX];
    struct snip52_error error;
    if (snip52_permit_assemble(input, signature, &permit, &error) == SNIP52_OK &&
        snip52_permit_verify(permit, account, &error) == SNIP52_OK)
        CHECK(snip52_address_normalize(account, normal, NULL) == SNIP52_OK);
    else
        check_explained(&error);
    snip52_permit_covers(input, "secret1");
    json_decref(permit);
}

static void try_as_seed_update(const json_t *signature) {
    const struct snip52_seed_update update = {
        .chain_id = "secret-4", .contract = "secret1nj2fc0ac7da2uzvvqp99fvuykql5p5gvxpnu0h"};
    json_t *message;
    char account[SNIP52_ADDRESS_MAX];
    struct snip52_error error;
    /* Nothing was ever signed for a seed of zeros. */
    CHECK(snip52_seed_update_message(&update, signature, &message, account, &error) != SNIP52_OK);
    check_explained(&error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *input = take_json(&data, &size);
    json_t *signature = take_json(&data, &size);
    try_as_permit(input, signature);
    try_as_seed_update(input);
    json_decref(input);
    json_decref(signature);
    return 0;
}
