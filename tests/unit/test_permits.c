/* permits.json, and the forms in which wallets hand a permit over. */
#include <secp256k1.h>

#include "support.h"

#include "crypto.h"

static const char *sign_bytes(const json_t *document) {
    return keep(json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS));
}

static json_t *keplr_form(const json_t *document, const json_t *signature) {
    return keep_json(json_pack("{sO sO}", "signed", document, "signature", signature));
}

static void check_verdict(const json_t *vector, enum snip52_result result, const char *account,
                          const struct snip52_error *error) {
    if (json_is_true(at(vector, "expect.valid"))) {
        assert_int_equal(result, SNIP52_OK);
        assert_string_equal(account, text_at(vector, "expect.address"));
        return;
    }
    const char *name = text_at(vector, "name");
    assert_int_equal(result, SNIP52_AUTH_FAIL);
    assert_string_equal(account, "");
    assert_contains(error->text, strstr(name, "high-s") ? "high-S"
                                 : strstr(name, "html") ? "<, > or &"
                                                        : "cannot be verified");
}

static void assert_assembles(const json_t *input, const json_t *signature, const json_t *expected) {
    json_t *permit;
    assert_int_equal(snip52_permit_assemble(input, signature, &permit, NULL), SNIP52_OK);
    assert_json_equal(keep_json(permit), expected);
}

static void check_permit(const json_t *vector) {
    const json_t *permit = at(vector, "permit"), *signature = at(permit, "signature");
    json_t *document = keep_json(snip52_permit_document(at(permit, "params")));
    assert_string_equal(sign_bytes(document), text_at(vector, "sign_bytes"));
    assert_assembles(permit, NULL, permit);
    assert_assembles(keplr_form(document, signature), NULL, permit);
    assert_assembles(document, signature, permit);
    assert_assembles(document, keplr_form(document, signature), permit);

    char account[SNIP52_ADDRESS_MAX];
    struct snip52_error error;
    check_verdict(vector, snip52_permit_verify(permit, account, &error), account, &error);
}

static struct snip52_seed_update update_from(const char *seed) {
    struct snip52_seed_update update = {
        .chain_id = "secret-4", .contract = "secret1nj2fc0ac7da2uzvvqp99fvuykql5p5gvxpnu0h"};
    memcpy(update.previous_seed, from_base64(seed).data, sizeof(update.previous_seed));
    return update;
}

/* The contract refuses these messages although their signatures are sound. We never build them. */
static void check_refused_message(const json_t *vector, const json_t *signature) {
    struct snip52_seed_update update = update_from(text_at(vector, "current_seed"));
    json_t *given =
        keplr_form(keep_json(json_loads(text_at(vector, "sign_bytes"), 0, NULL)), signature);
    json_t *message;
    char account[SNIP52_ADDRESS_MAX];
    struct snip52_error error;
    enum snip52_result result =
        snip52_seed_update_message(&update, given, &message, account, &error);
    if (says(vector, "name", "seed-stale-previous")) {
        assert_int_equal(result, SNIP52_MALFORMED);
        assert_contains(error.text, "not the current seed");
        assert_int_equal(snip52_seed_update_message(&update, signature, &message, account, NULL),
                         SNIP52_AUTH_FAIL);
    } else {
        assert_int_equal(result, SNIP52_OK);
        assert_json_equal(keep_json(message),
                          at(vector_named("permits.json", "seed-secretjs"), "message"));
    }
}

static void check_seed_update(const json_t *vector) {
    const json_t *sent = at(vector, "message.update_seed.signed_doc"),
                 *signature = at(sent, "signature");
    if (says(vector, "name", "seed-stale-previous") ||
        says(vector, "name", "seed-params-as-in-spec")) {
        check_refused_message(vector, signature);
        return;
    }
    struct snip52_seed_update update = update_from(text_at(sent, "params.previous_seed"));
    json_t *document = keep_json(snip52_seed_update_document(&update));
    assert_string_equal(sign_bytes(document), text_at(vector, "sign_bytes"));

    const json_t *forms[] = {signature, keplr_form(document, signature)};
    for (size_t i = 0; i < COUNT(forms); i++) {
        json_t *message;
        char account[SNIP52_ADDRESS_MAX];
        struct snip52_error error;
        enum snip52_result result =
            snip52_seed_update_message(&update, forms[i], &message, account, &error);
        check_verdict(vector, result, account, &error);
        assert_json_equal(message, result == SNIP52_OK ? at(vector, "message") : NULL);
        json_decref(message);
    }
    if (at(vector, "expect.seed")) {
        uint8_t seed[SNIP52_SEED_SIZE];
        s52_sha256(from_base64(text_at(signature, "signature")).data, 64, seed);
        assert_bytes_equal(seed, sizeof(seed), from_base64(text_at(vector, "expect.seed")));
    }
}

static void check_vector(void **state) {
    if (says(*state, "kind", "permit"))
        check_permit(*state);
    else
        check_seed_update(*state);
}

static json_t *signature_on(const char *text) {
    const json_t *key = at(vector_file("permits.json"), "test_key");
    uint8_t digest[S52_SHA256_SIZE], bytes[64];
    secp256k1_ecdsa_signature signature;
    secp256k1_context *context = secp256k1_context_create(SECP256K1_CONTEXT_SIGN);
    s52_sha256(text, strlen(text), digest);
    assert_true(secp256k1_ecdsa_sign(context, &signature, digest,
                                     from_hex(text_at(key, "private_key_hex")).data, NULL, NULL));
    secp256k1_ecdsa_signature_serialize_compact(context, bytes, &signature);
    secp256k1_context_destroy(context);
    return keep_json(json_pack("{s{ss ss} ss}", "pub_key", "type", "tendermint/PubKeySecp256k1",
                               "value", text_at(key, "public_key"), "signature",
                               keep(snip52_base64_encode(bytes, sizeof(bytes)))));
}

static void a_blanket_permit_signs_its_dates_and_keeps_its_params(UNUSED void **state) {
    json_t *signature = signature_on(
        "{\"account_number\":\"0\",\"chain_id\":\"secret-4\",\"fee\":{\"amount\":[{\"amount\":"
        "\"0\","
        "\"denom\":\"uscrt\"}],\"gas\":\"1\"},\"memo\":\"\",\"msgs\":[{\"type\":\"query_permit\","
        "\"value\":{\"allowed_tokens\":[\"ANY_TOKEN\"],\"created\":\"2025-01-01T00:00:00.000Z\","
        "\"expires\":\"2030-01-01T00:00:00.000Z\",\"permissions\":[],\"permit_name\":\"n\"}}],"
        "\"sequence\":\"0\"}");
    json_t *params = parsed("{'chain_id':'secret-4','permit_name':'n','permissions':[],'later':1,"
                            "'allowed_tokens':['ANY_TOKEN'],'created':'2025-01-01T00:00:00.000Z',"
                            "'expires':'2030-01-01T00:00:00.000Z'}");
    json_t *permit = keep_json(json_pack("{sO sO}", "params", params, "signature", signature));
    char account[SNIP52_ADDRESS_MAX];
    assert_assembles(permit, NULL, permit);
    assert_int_equal(snip52_permit_verify(permit, account, NULL), SNIP52_OK);
    assert_true(snip52_permit_covers(permit, "secret1anything"));
    json_object_set_new(params, "expires", json_null());
    assert_int_equal(snip52_permit_verify(permit, account, NULL), SNIP52_AUTH_FAIL);
}

static void a_permit_covers_only_its_tokens(UNUSED void **state) {
    const json_t *permit = at(vector_named("permits.json", "secretjs-several"), "permit");
    assert_true(snip52_permit_covers(permit, text_at(permit, "params.allowed_tokens.1")));
    assert_false(snip52_permit_covers(permit, "secret1ecyvckq6fu0457j9y7f4dpw3audv2vfs3kyg0v"));
}

static void assert_not_assembled(const json_t *input, const json_t *signature, const char *words) {
    json_t *permit;
    struct snip52_error error;
    assert_int_equal(snip52_permit_assemble(input, signature, &permit, &error), SNIP52_MALFORMED);
    assert_null(permit);
    assert_contains(error.text, words);
}

static void a_document_that_contracts_cannot_rebuild_is_named_as_such(UNUSED void **state) {
    const json_t *permit = at(vector_named("permits.json", "secretjs-owner"), "permit");
    const struct {
        const char *object, *member, *value, *words;
    } changes[] = {
        {"fee", "gas", "'200000'", "\"fee\""},
        {NULL, "memo", "'hello'", "\"memo\""},
        {NULL, "sequence", "'7'", "\"sequence\""},
        {NULL, "account_number", "'12'", "\"account_number\""},
        {NULL, "timeout_height", "'9'", "\"timeout_height\""},
        {NULL, "chain_id", "4", "\"chain_id\""},
        {NULL, "msgs", "[]", "exactly one message"},
        {"msgs.0", "type", "'cosmos-sdk/MsgSend'", "query_permit"},
        {"msgs.0.value", "colour", "'red'", "\"colour\""},
        {"msgs.0.value", "permissions", "'owner'", "\"permissions\""},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        json_t *document = keep_json(snip52_permit_document(at(permit, "params")));
        json_object_set(changes[i].object ? at(document, changes[i].object) : document,
                        changes[i].member, parsed(changes[i].value));
        assert_not_assembled(document, at(permit, "signature"), changes[i].words);
    }
}

static void what_is_missing_is_named(UNUSED void **state) {
    const json_t *permit = at(vector_named("permits.json", "secretjs-owner"), "permit");
    json_t *document = keep_json(snip52_permit_document(at(permit, "params")));
    json_t *short_signature = keep_json(json_deep_copy(at(permit, "signature")));
    json_object_set(short_signature, "signature", parsed("'AAAA'"));
    assert_not_assembled(parsed("[]"), NULL, "not a permit");
    assert_not_assembled(document, NULL, "no signature");
    assert_not_assembled(document, parsed("{'signature':'AAAA'}"), "pub_key");
    assert_not_assembled(document, short_signature, "64 bytes");
    assert_not_assembled(parsed("{'params':{'chain_id':'c'}}"), NULL, "permit_name");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_blanket_permit_signs_its_dates_and_keeps_its_params),
        TEST(a_permit_covers_only_its_tokens),
        TEST(a_document_that_contracts_cannot_rebuild_is_named_as_such),
        TEST(what_is_missing_is_named),
    };
    return run_vectors("permits.json", check_vector) +
               cmocka_run_group_tests(tests, start_library, NULL) >
           0;
}
