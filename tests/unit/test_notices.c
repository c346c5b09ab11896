/* direct.json and bloom.json, from the attribute's key to the labelled fields. */
#include "support.h"

static bool parse_key(const json_t *vector, struct snip52_attribute_key *ret) {
    const char *key = text_at(vector, "attribute.key");
    return snip52_attribute_key_parse(key, strlen(key), ret);
}

static struct bytes attribute_value(const json_t *vector) {
    const char *text = text_at(vector, "attribute.value");
    struct bytes value;
    value.data = keep(snip52_base64_decode(text, strlen(text), &value.size));
    return value;
}

static void derive_id(const json_t *holder, const struct snip52_id_message *message,
                      uint8_t ret[SNIP52_ID_SIZE]) {
    struct snip52_id_key key;
    snip52_id_key_init(&key, from_base64(text_at(holder, "seed")).data);
    /* Twice, because a key must be as good as new after use. */
    snip52_id(&key, message, ret);
    snip52_id(&key, message, ret);
    if (at(holder, "notification_id"))
        assert_bytes_equal(ret, SNIP52_ID_SIZE, from_base64(text_at(holder, "notification_id")));
}

static void check_contents(struct snip52_notice *notice, const json_t *expect) {
    if (at(expect, "plaintext_hex"))
        assert_bytes_equal(notice->raw, notice->raw_size,
                           from_hex(text_at(expect, "plaintext_hex")));
    else
        assert_null(notice->raw);
    assert_json_equal(notice->data, at(expect, "fields"));
    assert_json_equal(notice->at_least, at(expect, "clamped"));
    snip52_notice_clear(notice);
}

/* Seeds reach the library through channel_info, so that is where a bad one is refused. */
static void check_bad_seed(const json_t *row) {
    struct snip52_info info;
    json_t *answer = keep_json(json_pack("{sO}", "channel_info", row));
    assert_int_equal(snip52_channel_info_parse(answer, &info, NULL), SNIP52_OK);
    assert_null(info.rows[0].channel);
    assert_contains(info.rows[0].problem.text, "32 bytes");
    snip52_info_clear(&info);
}

static void check_payload(const json_t *vector, const struct snip52_channel *channel,
                          struct snip52_origin origin) {
    const char *callers[] = {"secret1dg4gt6fc2avp2ywgvrxxmptc670av0372u2gv5",
                             json_string_value(at(vector, "sender"))};
    origin.callers = callers;
    origin.caller_count = callers[1] ? 2 : 1;
    struct bytes seed = from_base64(text_at(vector, "seed")), value = attribute_value(vector);
    struct snip52_notice notice;
    enum snip52_result result =
        snip52_direct_open(channel, seed.data, &origin, value.data, value.size, &notice);
    const char *outcomes[SNIP52_SYSTEM + 1] = {
        [SNIP52_OK] = "ok", [SNIP52_AUTH_FAIL] = "auth_fail", [SNIP52_TOO_SHORT] = "too_short"};
    assert_non_null(outcomes[result]);
    assert_string_equal(outcomes[result], text_at(vector, "expect.result"));
    assert_int_equal(notice.certain, result == SNIP52_OK);
    check_contents(&notice, at(vector, "expect"));
}

static void check_direct(void **state) {
    const json_t *vector = *state; /* which has the members of a channel_info row */
    if (says(vector, "expect.result", "bad_seed")) {
        check_bad_seed(vector);
        return;
    }
    struct snip52_attribute_key key;
    bool supported = parse_key(vector, &key);
    assert_int_equal(supported, !says(vector, "name", "message-rev1-no-prefix"));
    if (!supported)
        return;
    assert_null(key.bloom_channel);

    const struct snip52_channel *channel = channel_from(vector);
    struct snip52_origin origin = {.height = number_at(vector, "height")};
    memcpy(origin.txhash, from_hex(text_at(vector, "txhash")).data, sizeof(origin.txhash));
    struct snip52_id_message message;
    if (snip52_channel_mode(channel) == SNIP52_MODE_COUNTER) {
        origin.counter = number_at(vector, "counter");
        snip52_id_message_for_counter(&message, channel, origin.counter);
    } else {
        snip52_id_message_for_tx(&message, channel, origin.txhash);
    }
    uint8_t id[SNIP52_ID_SIZE];
    derive_id(vector, &message, id);
    bool ours = memcmp(id, key.id, sizeof(id)) == 0;
    assert_int_equal(ours, !says(vector, "expect.result", "no_match"));
    if (ours)
        check_payload(vector, channel, origin);
}

static const char *bloom_outcome(const struct snip52_channel *channel, enum snip52_result result,
                                 const struct snip52_notice *notice) {
    if (result != SNIP52_OK)
        return result == SNIP52_NO_MATCH ? "miss" : result == SNIP52_MALFORMED ? "malformed" : "?";
    if (notice->certain)
        return "packet";
    assert_true(notice->chance > 0 && notice->chance <= 1);
    if (notice->raw)
        return "data";
    return at(snip52_channel_definition(channel), "data") ? "hit_no_packet" : "hit";
}

static enum snip52_result try_value(const struct snip52_channel *channel, const uint8_t *id,
                                    struct bytes value) {
    struct snip52_notice notice;
    enum snip52_result result = snip52_bloom_open(channel, id, value.data, value.size, &notice);
    snip52_notice_clear(&notice);
    return result;
}

/* The listed bits alone give a hit, and each of them is needed. */
static void check_bits(const struct snip52_channel *channel, const uint8_t *id, struct bytes value,
                       size_t filter_size, const json_t *bits) {
    for (size_t left_out = 0; left_out <= json_array_size(bits); left_out++) {
        const json_t *missing = json_array_get(bits, left_out);
        memset(value.data, 0, filter_size);
        for (size_t i = 0; i < json_array_size(bits); i++) {
            json_int_t bit = json_integer_value(json_array_get(bits, i));
            if (!json_equal(missing, json_array_get(bits, i)))
                value.data[filter_size - 1 - bit / 8] |= 1 << bit % 8;
        }
        assert_int_equal(try_value(channel, id, value), missing ? SNIP52_NO_MATCH : SNIP52_OK);
    }
}

static void check_viewer(const json_t *vector, const json_t *viewer) {
    const struct snip52_channel *channel = channel_from(at(vector, "channel_info"));
    struct snip52_id_message message;
    uint8_t id[SNIP52_ID_SIZE];
    snip52_id_message_for_tx(&message, channel, from_hex(text_at(vector, "txhash")).data);
    derive_id(viewer, &message, id);

    struct bytes value = attribute_value(vector);
    struct snip52_notice notice;
    enum snip52_result result = snip52_bloom_open(channel, id, value.data, value.size, &notice);
    assert_string_equal(bloom_outcome(channel, result, &notice), text_at(viewer, "expect.result"));
    check_contents(&notice, at(viewer, "expect"));

    size_t filter_size = json_integer_value(at(vector, "channel_info.parameters.m")) / 8;
    if (at(viewer, "expect.if_filter_ignored")) {
        memset(value.data, 0xff, filter_size);
        assert_int_equal(snip52_bloom_open(channel, id, value.data, value.size, &notice),
                         SNIP52_OK);
        check_contents(&notice, at(viewer, "expect.if_filter_ignored"));
    }
    if (at(viewer, "bits") && result != SNIP52_MALFORMED)
        check_bits(channel, id, value, filter_size, at(viewer, "bits"));
}

static void check_bloom(void **state) {
    const json_t *vector = *state, *viewers = at(vector, "viewers");
    struct snip52_attribute_key key;
    assert_true(parse_key(vector, &key));
    assert_string_equal(printed("%.*s", (int)key.bloom_channel_length, key.bloom_channel),
                        text_at(vector, "channel_info.channel"));

    assert_true(json_array_size(viewers) > 0);
    for (size_t i = 0; i < json_array_size(viewers); i++) {
        struct snip52_channel *channel;
        if (says(json_array_get(viewers, i), "expect.result", "unsupported"))
            assert_int_equal(snip52_channel_parse(at(vector, "channel_info"), &channel, NULL),
                             SNIP52_UNSUPPORTED);
        else
            check_viewer(vector, json_array_get(viewers, i));
    }
}

int main(void) {
    return run_vectors("direct.json", check_direct) + run_vectors("bloom.json", check_bloom) > 0;
}
