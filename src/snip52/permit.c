/* A contract never sees the signed document. It rebuilds it from the params, with a fixed fee,
 * memo, account number and sequence, and so do we. */

#include "signature.h"
#include "value.h"

#define PERMIT_TYPE "query_permit"
#define SEED_TYPE "notification_seed"

/* Takes `value`. */
static json_t *make_document(const char *chain_id, const char *type, json_t *value) {
    return json_pack("{ss ss ss s{s[{ss ss}] ss} s[{ss so}] ss}", "chain_id", chain_id,
                     "account_number", "0", "sequence", "0", "fee", "amount", "denom", "uscrt",
                     "amount", "0", "gas", "1", "msgs", "type", type, "value", value, "memo", "");
}

static json_t *first_message(const json_t *document, const char *member) {
    return json_object_get(json_array_get(json_object_get(document, "msgs"), 0), member);
}

static bool is_list_of_texts(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!s52_text(json_array_get(list, i)))
            return false;
    return json_is_array(list);
}

/* The first member that is missing or of the wrong type. */
static const char *bad_param(const json_t *params) {
    if (!s52_text(json_object_get(params, "chain_id")))
        return "chain_id";
    if (!json_is_string(json_object_get(params, "permit_name")))
        return "permit_name";
    if (!is_list_of_texts(json_object_get(params, "allowed_tokens")))
        return "allowed_tokens";
    if (!is_list_of_texts(json_object_get(params, "permissions")))
        return "permissions";
    if (s52_member(params, "created") && !s52_text(s52_member(params, "created")))
        return "created";
    if (s52_member(params, "expires") && !s52_text(s52_member(params, "expires")))
        return "expires";
    return NULL;
}

json_t *snip52_permit_document(const json_t *params) {
    if (bad_param(params))
        return NULL;
    json_t *value = json_pack(
        "{sO sO sO sO* sO*}", "permit_name", s52_member(params, "permit_name"), "allowed_tokens",
        s52_member(params, "allowed_tokens"), "permissions", s52_member(params, "permissions"),
        "created", s52_member(params, "created"), "expires", s52_member(params, "expires"));
    return make_document(s52_text(json_object_get(params, "chain_id")), PERMIT_TYPE, value);
}

static enum snip52_result rebuild_document(const json_t *params, json_t **ret,
                                           struct snip52_error *error) {
    const char *bad = bad_param(params);
    if (bad)
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "the permit's \"%s\" is missing or has the wrong type", bad);
    *ret = snip52_permit_document(params);
    return *ret ? SNIP52_OK : S52_NO_MEMORY(error);
}

/* The name of a member that two objects do not have alike. */
static const char *first_difference(const json_t *a, const json_t *b) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)a, name, value) {
        if (!json_equal(value, json_object_get(b, name)))
            return name;
    }
    json_object_foreach ((json_t *)b, name, value) {
        if (!json_object_get(a, name))
            return name;
    }
    return NULL;
}

static enum snip52_result check_message_type(const json_t *document, const char *type,
                                             struct snip52_error *error) {
    if (json_array_size(json_object_get(document, "msgs")) != 1 ||
        !s52_text_is(first_message(document, "type"), type))
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "the signed document must hold exactly one message, of type \"%s\"", type);
    return SNIP52_OK;
}

static enum snip52_result check_same_document(const json_t *given, const json_t *rebuilt,
                                              struct snip52_error *error) {
    const char *name =
        first_difference(first_message(rebuilt, "value"), first_message(given, "value"));
    if (!name)
        name = first_difference(rebuilt, given);
    if (!name)
        return SNIP52_OK;
    if (strcmp(name, "previous_seed") == 0)
        return S52_FAIL(
            error, SNIP52_MALFORMED,
            "the signed document's \"previous_seed\" is not the current seed; make a new "
            "document and sign that");
    return S52_FAIL(error, SNIP52_MALFORMED,
                    "the signed document's \"%s\" differs from what the contract will check the "
                    "signature against; sign the document unchanged (in Keplr, with preferNoSetFee "
                    "and preferNoSetMemo)",
                    name);
}

/* The params of a signed document are its message's value and its chain id. */
static enum snip52_result params_of_document(const json_t *document, json_t **ret,
                                             struct snip52_error *error) {
    enum snip52_result result = check_message_type(document, PERMIT_TYPE, error);
    if (result != SNIP52_OK)
        return result;
    json_t *value = first_message(document, "value");
    json_t *chain_id = json_object_get(document, "chain_id");
    *ret = json_is_object(value) ? json_deep_copy(value) : json_object();
    if (!*ret || (chain_id && json_object_set(*ret, "chain_id", chain_id) != 0))
        return S52_NO_MEMORY(error);
    return SNIP52_OK;
}

/* Even after a failure, `ret` holds what there is to release. */
static enum snip52_result find_params(const json_t *input, json_t **ret,
                                      struct snip52_error *error) {
    const json_t *params = s52_member(input, "params");
    const json_t *document = s52_member(input, "msgs") ? input : s52_member(input, "signed");
    enum snip52_result result;
    if (params)
        result = (*ret = json_deep_copy(params)) ? SNIP52_OK : S52_NO_MEMORY(error);
    else if (document)
        result = params_of_document(document, ret, error);
    else
        result = S52_FAIL(error, SNIP52_MALFORMED,
                          "not a permit, since it has none of \"params\", \"signed\" and \"msgs\"");

    json_t *rebuilt = NULL;
    if (result == SNIP52_OK)
        result = rebuild_document(*ret, &rebuilt, error);
    if (result == SNIP52_OK && !params)
        result = check_same_document(document, rebuilt, error);
    json_decref(rebuilt);
    return result;
}

/* Keplr wraps the signature beside the document that it signed. */
static const json_t *bare_signature(const json_t *json) {
    const json_t *inner = json_object_get(json, "signature");
    return json_is_object(inner) ? inner : json;
}

enum snip52_result snip52_permit_assemble(const json_t *input, const json_t *signature,
                                          json_t **ret, struct snip52_error *error) {
    *ret = NULL;
    signature = signature ? bare_signature(signature) : s52_member(input, "signature");
    json_t *params = NULL;
    enum snip52_result result = find_params(input, &params, error);
    if (result == SNIP52_OK)
        result = signature ? s52_signature_check_form(signature, error)
                           : S52_FAIL(error, SNIP52_MALFORMED,
                                      "the permit has no signature; a wallet must sign it first");
    if (result == SNIP52_OK) {
        *ret = json_pack("{sO so}", "params", params, "signature", json_deep_copy(signature));
        result = *ret ? SNIP52_OK : S52_NO_MEMORY(error);
    }
    json_decref(params);
    return result;
}

enum snip52_result snip52_permit_verify(const json_t *permit, char ret_account[SNIP52_ADDRESS_MAX],
                                        struct snip52_error *error) {
    ret_account[0] = '\0';
    json_t *document = NULL;
    enum snip52_result result =
        rebuild_document(json_object_get(permit, "params"), &document, error);
    if (result == SNIP52_OK)
        result = s52_signature_verify(json_object_get(permit, "signature"), document, ret_account,
                                      error);
    json_decref(document);
    return result;
}

bool snip52_permit_covers(const json_t *permit, const char *contract) {
    const json_t *tokens = json_object_get(json_object_get(permit, "params"), "allowed_tokens");
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *token = json_array_get(tokens, i);
        if (s52_text_is(token, contract) || s52_text_is(token, "ANY_TOKEN"))
            return true;
    }
    return false;
}

json_t *snip52_seed_update_document(const struct snip52_seed_update *update) {
    char *seed = snip52_base64_encode(update->previous_seed, sizeof(update->previous_seed));
    if (!seed)
        return NULL;
    json_t *value = json_pack("{ss ss}", "contract", update->contract, "previous_seed", seed);
    s52_wipe_and_free(seed, strlen(seed));
    return make_document(update->chain_id, SEED_TYPE, value);
}

static enum snip52_result verify_seed_update(const json_t *document, const json_t *signature,
                                             char ret_account[SNIP52_ADDRESS_MAX],
                                             struct snip52_error *error) {
    const json_t *given = s52_member(signature, "signed");
    enum snip52_result result = given ? check_message_type(given, SEED_TYPE, error) : SNIP52_OK;
    if (result == SNIP52_OK && given)
        result = check_same_document(given, document, error);
    if (result == SNIP52_OK)
        result = s52_signature_verify(bare_signature(signature), document, ret_account, error);
    return result;
}

enum snip52_result snip52_seed_update_message(const struct snip52_seed_update *update,
                                              const json_t *signature, json_t **ret,
                                              char ret_account[SNIP52_ADDRESS_MAX],
                                              struct snip52_error *error) {
    *ret = NULL;
    ret_account[0] = '\0';
    json_t *document = snip52_seed_update_document(update);
    if (!document)
        return S52_NO_MEMORY(error);
    enum snip52_result result = verify_seed_update(document, signature, ret_account, error);
    if (result == SNIP52_OK) {
        json_t *seed = json_object_get(first_message(document, "value"), "previous_seed");
        *ret =
            json_pack("{s{s{s{ss ss sO} so}}}", "update_seed", "signed_doc", "params", "chain_id",
                      update->chain_id, "contract", update->contract, "previous_seed", seed,
                      "signature", json_deep_copy(bare_signature(signature)));
        result = *ret ? SNIP52_OK : S52_NO_MEMORY(error);
    }
    json_decref(document);
    return result;
}
