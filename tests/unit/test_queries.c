/* query_encryption.json and channel_info.json, and the replies that they leave out. */
#include "support.h"

#include "crypto.h"

#define ENVELOPE_HEAD 64 /* the nonce and the public key */

static struct snip52_query query_of(const json_t *vector) {
    struct snip52_query query;
    const char *io_key =
        text_at(vector_file("query_encryption.json"), "consensus_io.public_key_hex");
    memcpy(query.nonce, from_hex(text_at(vector, "nonce_hex")).data, sizeof(query.nonce));
    assert_int_equal(s52_query_derive(&query, from_hex(text_at(vector, "client_seed_hex")).data,
                                      from_hex(io_key).data),
                     SNIP52_OK);
    return query;
}

static struct snip52_query any_query(void) {
    return query_of(vector_named("query_encryption.json", "list-channels"));
}

static const char *sealed(const struct snip52_query *query, const char *text) {
    uint8_t *bytes = keep(malloc(S52_SIV_TAG_SIZE + strlen(text)));
    assert_true(s52_siv_seal(query->key, (const uint8_t *)text, strlen(text), bytes));
    return keep(snip52_base64_encode(bytes, S52_SIV_TAG_SIZE + strlen(text)));
}

static void check_ciphertext(const struct snip52_query *query, const json_t *form) {
    struct bytes envelope = from_base64(text_at(form, "encrypted_query"));
    assert_bytes_equal(envelope.data + ENVELOPE_HEAD, envelope.size - ENVELOPE_HEAD,
                       from_base64(sealed(query, text_at(form, "plaintext"))));
}

/* What we send is the vector's envelope around its plaintext with padding. */
static void check_seal(const struct snip52_query *query, const json_t *vector) {
    const char *plain = text_at(vector, "plaintext"), *code_hash = text_at(vector, "code_hash");
    json_t *request = keep_json(json_loads(plain + strlen(code_hash), 0, NULL));
    char *text;
    assert_int_equal(snip52_query_seal(query, code_hash, request, &text), SNIP52_OK);
    struct bytes envelope = from_base64(keep(text));
    assert_memory_equal(envelope.data, from_base64(text_at(vector, "encrypted_query")).data,
                        ENVELOPE_HEAD);
    size_t padding = (SNIP52_QUERY_BLOCK - strlen(plain) % SNIP52_QUERY_BLOCK) % SNIP52_QUERY_BLOCK;
    assert_bytes_equal(envelope.data + ENVELOPE_HEAD, envelope.size - ENVELOPE_HEAD,
                       from_base64(sealed(query, printed("%s%s", plain, repeated(" ", padding)))));
}

static void check_reply(const struct snip52_query *query, const json_t *vector) {
    json_t *answer;
    struct snip52_error error;
    enum snip52_result result = snip52_query_open(query, at(vector, "http_body"), &answer, &error);
    if (says(vector, "expect.result", "auth_fail")) {
        assert_int_equal(result, SNIP52_AUTH_FAIL);
        assert_null(answer);
        return;
    }
    const char *text = text_at(vector, "expect.text");
    json_t *expected = *text ? keep_json(json_loads(text, 0, NULL)) : json_null();
    if (says(vector, "expect.result", "error")) {
        assert_int_equal(result, SNIP52_REFUSED);
        assert_string_equal(error.text, text_at(expected, "generic_err.msg"));
    } else {
        assert_int_equal(result, SNIP52_OK);
        assert_json_equal(keep_json(answer), expected);
    }
}

static void check_encryption(void **state) {
    const json_t *vector = *state;
    struct snip52_query query = query_of(vector);
    assert_bytes_equal(query.public_key, 32, from_hex(text_at(vector, "client_public_key_hex")));
    assert_bytes_equal(query.key, 32, from_hex(text_at(vector, "key_hex")));
    check_ciphertext(&query, vector);
    if (at(vector, "neutrino_form"))
        check_ciphertext(&query, at(vector, "neutrino_form"));
    check_seal(&query, vector);
    check_reply(&query, vector);
}

static void assert_reply_fails(json_t *reply, enum snip52_result expected, const char *words) {
    struct snip52_query query = any_query();
    struct snip52_error error;
    json_t *answer;
    assert_int_equal(snip52_query_open(&query, keep_json(reply), &answer, &error), expected);
    assert_null(answer);
    assert_contains(error.text, words);
}

static void assert_refusal_reads(const char *refusal, const char *words) {
    struct snip52_query query = any_query();
    const char *text = sealed(&query, refusal);
    const char *orders[] = {
        printed("encrypted: %s: query contract failed: unknown request", text),
        printed("codespace compute code 4: query contract failed: encrypted: %s", text),
    };
    for (size_t i = 0; i < COUNT(orders); i++)
        assert_reply_fails(json_pack("{ss}", "message", orders[i]), SNIP52_REFUSED, words);
}

static void check_request(const json_t *request) {
    if (at(request, "list_channels")) {
        assert_json_equal(keep_json(snip52_list_channels_request()), request);
        return;
    }
    json_t *body = at(request, "channel_info"), *credential = at(body, "viewer");
    if (!body) {
        body = at(request, "with_permit.query.channel_info");
        credential = at(request, "with_permit");
    }
    json_object_del(body, "txhash"); /* never sent: it would name a transaction of ours */
    json_t *channels = at(body, "channels") ? at(body, "channels") : at(body, "channel");
    json_t *built = snip52_channel_info_request(credential, channels);
    assert_json_equal(built, credential ? request : NULL);
    json_decref(built);
}

static void check_definition(const struct snip52_channel *channel, const json_t *expect) {
    const json_t *definition = snip52_channel_definition(channel);
    assert_json_equal(snip52_channel_definition(channel_from(definition)), definition);
    assert_false(at(definition, "seed") || at(definition, "counter") || at(definition, "next_id") ||
                 at(definition, "answer_id") || at(definition, "as_of_block"));
    assert_int_equal(at(definition, "cddl") != NULL, json_is_true(at(expect, "has_cddl")));
    assert_json_equal(at(definition, "parameters.m"), at(expect, "m"));
    assert_json_equal(at(definition, "parameters.k"), at(expect, "k"));
    assert_json_equal(at(definition, "parameters.h"), at(expect, "h"));
    json_t *size = at(definition, "data.packet_size");
    assert_json_equal(size ? size : at(definition, "data.packetSize"), at(expect, "packet_size"));
}

static void check_row(const struct snip52_info_row *row, const json_t *expect,
                      const json_t *txhash) {
    assert_string_equal(row->name, text_at(expect, "channel"));
    assert_int_equal(row->channel != NULL, json_is_true(at(expect, "usable")));
    if (!row->channel) {
        assert_contains(row->problem.text, says(expect, "mode", "ratchet") ? "ratchet" : "seed");
        return;
    }
    assert_string_equal(snip52_mode_name(snip52_channel_mode(row->channel)),
                        text_at(expect, "mode"));
    assert_bytes_equal(row->seed, sizeof(row->seed), from_base64(text_at(expect, "seed")));
    assert_int_equal(row->counter, at(expect, "counter") ? number_at(expect, "counter") : 0);
    check_definition(row->channel, expect);
    if (at(expect, "answer_id")) {
        struct snip52_id_key key;
        struct snip52_id_message message;
        uint8_t id[SNIP52_ID_SIZE];
        snip52_id_key_init(&key, row->seed);
        snip52_id_message_for_tx(&message, row->channel, from_hex(json_string_value(txhash)).data);
        snip52_id(&key, &message, id);
        assert_bytes_equal(id, sizeof(id), from_base64(text_at(expect, "answer_id")));
    }
}

static void check_answer(const json_t *vector) {
    const json_t *expect = at(vector, "expect");
    json_t *answer = keep_json(json_loads(text_at(vector, "response_text"), 0, NULL));
    if (at(expect, "channel_ids")) {
        json_t *names;
        assert_int_equal(snip52_list_channels_parse(answer, &names, NULL), SNIP52_OK);
        assert_json_equal(keep_json(names), at(expect, "channel_ids"));
        return;
    }
    struct snip52_info info;
    assert_int_equal(snip52_channel_info_parse(answer, &info, NULL), SNIP52_OK);
    assert_int_equal(info.as_of_block,
                     at(expect, "as_of_block") ? number_at(expect, "as_of_block") : 0);
    assert_int_equal(info.count, json_array_size(at(expect, "channels")));
    for (size_t i = 0; i < info.count; i++)
        check_row(&info.rows[i], json_array_get(at(expect, "channels"), i),
                  at(vector, "request.channel_info.txhash"));
    snip52_info_clear(&info);
}

static void check_channel_info(void **state) {
    const json_t *vector = *state;
    check_request(keep_json(json_deep_copy(at(vector, "request"))));
    if (says(vector, "expect.result", "ok")) {
        check_answer(vector);
        return;
    }
    /* These vectors hold only the contract's words, which must reach the caller. */
    const char *words = text_at(vector, "expect.error_contains");
    assert_refusal_reads(printed("{\"parse_err\":{\"target\":\"q\",\"msg\":\"%s\"}}", words),
                         words);
}

static void refusals_of_other_shapes_are_quoted_whole(UNUSED void **state) {
    assert_refusal_reads("{\"not_found\":{\"kind\":\"Seed\"}}",
                         "{\"not_found\":{\"kind\":\"Seed\"}}");
    assert_refusal_reads("plain words", "plain words");
}

static void a_refusal_loses_its_escapes(UNUSED void **state) {
    assert_refusal_reads("Generic error: Permit \\\"caf\\u00e9 \\\\\\\" was revoked",
                         "Generic error: Permit \"caf\u00e9 \\\" was revoked");
    assert_refusal_reads("\"with \\\"its\\\" quotes\"", "with \"its\" quotes");
    assert_refusal_reads("a stray \" or \\ stays", "a stray \" or \\ stays");
}

static void a_long_message_is_cut_between_characters(UNUSED void **state) {
    struct snip52_query query = any_query();
    for (size_t shift = 0; shift < 3; shift++) {
        const char *message = printed("%s%s", repeated("x", shift), repeated("\u4e16", 500));
        struct snip52_error error;
        json_t *answer;
        snip52_query_open(&query, keep_json(json_pack("{ss}", "message", message)), &answer,
                          &error);
        assert_contains(json_string_value(keep_json(json_string(error.text))), "\u4e16...");
    }
}

static void only_a_decrypted_error_counts_as_a_refusal(UNUSED void **state) {
    const char *unencrypted = "Execution error: Enclave: failed to decrypt data";
    const char *empty = "AAAAAAAAAAAAAAAAAAAAAA==", *longer = "AAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    assert_reply_fails(json_pack("{ss}", "message", unencrypted), SNIP52_MALFORMED, unencrypted);
    assert_reply_fails(json_pack("{ss}", "message", "encrypted: no!"), SNIP52_MALFORMED, "no!");
    assert_reply_fails(json_pack("{ss+}", "message", "encrypted: ", longer), SNIP52_AUTH_FAIL, "");
    assert_reply_fails(json_pack("{ss}", "data", empty), SNIP52_AUTH_FAIL, "authenticate");
    assert_reply_fails(json_pack("{ss}", "data", "AAAA"), SNIP52_MALFORMED, "cut short");
    assert_reply_fails(json_array(), SNIP52_MALFORMED, "neither");
    struct snip52_query query = any_query();
    assert_reply_fails(json_pack("{ss}", "data", sealed(&query, "e3s=")), SNIP52_MALFORMED, "JSON");
}

static void each_query_has_fresh_keys_and_a_weak_io_key_is_refused(UNUSED void **state) {
    struct snip52_query first, second;
    uint8_t io_key[SNIP52_IO_KEY_SIZE] = {0};
    assert_int_equal(snip52_query_init(&first, io_key), SNIP52_MALFORMED);
    io_key[0] = 9;
    assert_int_equal(snip52_query_init(&first, io_key), SNIP52_OK);
    assert_int_equal(snip52_query_init(&second, io_key), SNIP52_OK);
    assert_memory_not_equal(first.nonce, second.nonce, 32);
    assert_memory_not_equal(first.public_key, second.public_key, 32);
    char *text;
    assert_int_equal(snip52_query_seal(&first, "3df9", parsed("{}"), &text), SNIP52_MALFORMED);
}

static void a_wrong_viewing_key_is_a_refusal(UNUSED void **state) {
    struct snip52_info info;
    struct snip52_error error;
    json_t *answer = parsed("{'viewing_key_error':{'msg':'Wrong viewing key'}}");
    assert_int_equal(snip52_channel_info_parse(answer, &info, &error), SNIP52_REFUSED);
    assert_string_equal(error.text, "Wrong viewing key");
    assert_int_equal(snip52_channel_info_parse(parsed("{'balance':{}}"), &info, NULL),
                     SNIP52_MALFORMED);
}

static void a_bad_row_costs_only_itself(UNUSED void **state) {
    json_t *answer = parsed(
        "{'channel_info':{'seed':'jnpsxjrsrBNJXAktg+KJzr4xZmOR7mSwbiagE58Q8Jg=','channels':["
        "7, {'channel':'a'}, {'channel':'a','mode':'counter'}, {'channel':'a','counter':'-1'},"
        "{'channel':'a','counter':'4','next_id':'CyuIcG0sGK3kNtbxnl60GLZwEANf96g3Hm87AQRhJpg='},"
        "{'channel':'a\\u0000b','mode':'txhash'}, {'channel':'good','counter':4}]}}");
    const char *problems[] = {"no name", "no mode", "counter", "counter", "next_id", "no name"};
    struct snip52_info info;
    assert_int_equal(snip52_channel_info_parse(answer, &info, NULL), SNIP52_OK);
    assert_int_equal(info.count, COUNT(problems) + 1);
    for (size_t i = 0; i < COUNT(problems); i++) {
        assert_null(info.rows[i].channel);
        assert_contains(info.rows[i].problem.text, problems[i]);
    }
    assert_string_equal(snip52_channel_name(info.rows[COUNT(problems)].channel), "good");
    snip52_info_clear(&info);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(refusals_of_other_shapes_are_quoted_whole),
        TEST(a_refusal_loses_its_escapes),
        TEST(a_long_message_is_cut_between_characters),
        TEST(only_a_decrypted_error_counts_as_a_refusal),
        TEST(each_query_has_fresh_keys_and_a_weak_io_key_is_refused),
        TEST(a_wrong_viewing_key_is_a_refusal),
        TEST(a_bad_row_costs_only_itself),
    };
    return run_vectors("query_encryption.json", check_encryption) +
               run_vectors("channel_info.json", check_channel_info) +
               cmocka_run_group_tests(tests, start_library, NULL) >
           0;
}
