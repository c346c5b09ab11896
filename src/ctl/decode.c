#include <snip52/snip52.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ctl/command.h"
#include "ctl/input.h"
#include "ctl/output.h"
#include "record/notice.h"

#define INPUT_LIMIT (4 * KIB * KIB)

struct decoding {
    const json_t *input, *row, *attribute;
    struct snip52_channel *channel;
    uint8_t seed[SNIP52_SEED_SIZE];
    struct snip52_origin origin;
    uint8_t id[SNIP52_ID_SIZE];
    uint8_t *value;
    size_t size;
};

static void decoding_clear(struct decoding *decoding) {
    snip52_channel_free(decoding->channel);
    free(decoding->value);
    explicit_bzero(decoding, sizeof(*decoding));
}

/* The seed and the counter are also found in a row. */
static const json_t *holder_of(const struct decoding *decoding, const char *key) {
    const json_t *value = json_object_get(decoding->input, key);
    return value && !json_is_null(value) ? decoding->input : decoding->row;
}

static uint8_t *bytes_at(const json_t *object, const char *key, size_t *ret_size) {
    const char *text = json_text_at(object, key);
    return text ? snip52_base64_decode(text, strlen(text), ret_size) : NULL;
}

static bool read_number(const json_t *object, const char *key, uint64_t *ret, struct fault *fault) {
    const json_t *value = json_object_get(object, key);
    *ret = json_number_at(object, key);
    return (json_is_integer(value) && json_integer_value(value) >= 0) ||
           text_to_number(text_at(object, key), json_string_length(value), ret) ||
           fail(fault, FAULT_INVALID, "\"%s\" must be a whole number", key);
}

static bool read_seed(struct decoding *decoding, struct fault *fault) {
    size_t size = 0;
    AUTO(wipe_indirect) uint8_t *seed = bytes_at(holder_of(decoding, "seed"), "seed", &size);
    if (!seed || size != SNIP52_SEED_SIZE)
        return fail(fault, FAULT_INVALID, "\"seed\" must be %d bytes in base64", SNIP52_SEED_SIZE);
    memcpy(decoding->seed, seed, size);
    return true;
}

static bool read_channel(struct decoding *decoding, struct fault *fault) {
    struct snip52_error error;
    return snip52_channel_parse(decoding->row, &decoding->channel, &error) == SNIP52_OK ||
           fail(fault, FAULT_UNSUPPORTED, "the channel_info row is unusable: %s", error.text);
}

static bool read_origin(struct decoding *decoding, struct fault *fault) {
    struct snip52_origin *origin = &decoding->origin;
    enum snip52_mode mode = snip52_channel_mode(decoding->channel);
    const char *txhash = text_at(decoding->input, "txhash");
    if (!text_to_bytes(txhash, strlen(txhash), origin->txhash, SNIP52_TXHASH_SIZE))
        return fail(fault, FAULT_INVALID, "\"txhash\" must be %d hex digits",
                    2 * SNIP52_TXHASH_SIZE);
    return (mode == SNIP52_MODE_BLOOM ||
            read_number(decoding->input, "height", &origin->height, fault)) &&
           (mode != SNIP52_MODE_COUNTER ||
            read_number(holder_of(decoding, "counter"), "counter", &origin->counter, fault));
}

static void derive_id(struct decoding *decoding) {
    struct snip52_id_message message;
    if (snip52_channel_mode(decoding->channel) == SNIP52_MODE_COUNTER)
        snip52_id_message_for_counter(&message, decoding->channel, decoding->origin.counter);
    else
        snip52_id_message_for_tx(&message, decoding->channel, decoding->origin.txhash);
    struct snip52_id_key key;
    snip52_id_key_init(&key, decoding->seed);
    snip52_id(&key, &message, decoding->id);
    explicit_bzero(&key, sizeof(key));
}

static bool check_key(const struct decoding *decoding, struct fault *fault) {
    const char *text = text_at(decoding->attribute, "key"),
               *name = snip52_channel_name(decoding->channel);
    struct snip52_attribute_key key;
    if (!snip52_attribute_key_parse(text, strlen(text), &key))
        return fail(fault, FAULT_INVALID,
                    "\"attribute\" needs a \"key\" of the form snip52:<id> or snip52:#<channel>");
    if (snip52_channel_mode(decoding->channel) == SNIP52_MODE_BLOOM)
        return (key.bloom_channel && key.bloom_channel_length == strlen(name) &&
                memcmp(key.bloom_channel, name, strlen(name)) == 0) ||
               fail(fault, FAULT_NOT_FOUND, "no match: this channel's key is snip52:#%s", name);
    AUTO_FREE char *expected = must(snip52_base64_encode(decoding->id, SNIP52_ID_SIZE));
    return (!key.bloom_channel && memcmp(key.id, decoding->id, SNIP52_ID_SIZE) == 0) ||
           fail(fault, FAULT_NOT_FOUND,
                "no match: that is another's ID, and this seed gives snip52:%s", expected);
}

static bool read_attribute(struct decoding *decoding, struct fault *fault) {
    derive_id(decoding);
    if (!check_key(decoding, fault))
        return false;
    decoding->value = bytes_at(decoding->attribute, "value", &decoding->size);
    return decoding->value ||
           fail(fault, FAULT_INVALID, "malformed: \"attribute\" needs a \"value\" in base64");
}

static enum snip52_result open_value(const struct decoding *decoding, struct snip52_notice *ret) {
    if (snip52_channel_mode(decoding->channel) == SNIP52_MODE_BLOOM)
        return snip52_bloom_open(decoding->channel, decoding->id, decoding->value, decoding->size,
                                 ret);
    const char *sender = json_text_at(decoding->input, "sender");
    struct snip52_origin origin = decoding->origin;
    origin.callers = &sender;
    origin.caller_count = sender ? 1 : 0;
    return snip52_direct_open(decoding->channel, decoding->seed, &origin, decoding->value,
                              decoding->size, ret);
}

static json_t *fields_of(const struct decoding *decoding, struct fault *fault) {
    AUTO(snip52_notice_clear) struct snip52_notice notice = {0};
    enum snip52_result result = open_value(decoding, &notice);
    if (result == SNIP52_OK)
        return notice_fields(&notice);
    if (result == SNIP52_AUTH_FAIL || result == SNIP52_TOO_SHORT) {
        complain("the ID is ours, but the payload %s",
                 result == SNIP52_TOO_SHORT
                     ? "is too short to hold its tag"
                     : "does not authenticate; check the height, txhash and sender");
        return notice_fields_unreadable();
    }
    if (result == SNIP52_NO_MATCH)
        fail(fault, FAULT_NOT_FOUND, "no match: this seed's ID is not in the bloom filter");
    else if (result == SNIP52_MALFORMED)
        fail(fault, FAULT_INVALID,
             "malformed: a value of %zu bytes does not fit the channel's filter and data",
             decoding->size);
    else
        fail(fault, FAULT_INVALID, "%s", snip52_result_text(result));
    return NULL;
}

static bool run_decode(struct ctl *ctl) {
    struct fault *fault = &ctl->fault;
    json_auto_t *input = input_object("-", INPUT_LIMIT, fault);
    const json_t *row = json_object_get(input, "channel_info");
    AUTO(decoding_clear)
    struct decoding decoding = {
        .input = input, .row = row ? row : input, .attribute = json_object_get(input, "attribute")};
    if (!input || !read_seed(&decoding, fault) || !read_channel(&decoding, fault) ||
        !read_origin(&decoding, fault) || !read_attribute(&decoding, fault))
        return false;
    json_auto_t *fields = fields_of(&decoding, fault);
    if (fields)
        (ctl->json ? print_json : print_document)(fields);
    return fields;
}

const struct command decode_command = {
    .name = "decode",
    .usage = "< FILE",
    .summary = "Decode one event attribute, without the daemon",
    .details =
        "Standard input is a JSON object with \"seed\", \"channel_info\" (one row), \"height\",\n"
        "\"txhash\", \"attribute\" (\"key\" and \"value\"), and in counter mode \"counter\" and\n"
        "optionally \"sender\". It prints what the daemon would record, or why there is nothing.",
    .examples = "snip52ctl decode < attribute.json",
    .run = run_decode,
};
