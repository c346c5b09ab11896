#include "record/snip20.h"

#include "base/json.h"
#include "base/text.h"

/* Direct payloads keep the low 64 bits of an amount, with no sign of the rest. Up to here that is
 * over 18 billion tokens. */
#define SAFE_DECIMALS 9

const char *snip20_direction(const char *channel) {
    if (text_equal(channel, "recvd") || text_equal(channel, "multirecvd"))
        return "in";
    if (text_equal(channel, "spent") || text_equal(channel, "multispent"))
        return "out";
    return NULL;
}

json_t *snip20_transfer(const char *direction, const char *amount, bool exact,
                        const struct token *token) {
    return json_pack("{s:s, s:s, s:b, s:s, s:i}", "direction", direction, "amount", amount, "exact",
                     exact, "symbol", token->symbol, "decimals", (int)token->decimals);
}

static void mark_at_least(json_t *record, const char *field) {
    if (!json_text_at(json_object_get(record, "data"), field))
        return;
    if (!json_object_get(record, "at_least"))
        json_object_set_new(record, "at_least", json_array());
    json_t *at_least = json_object_get(record, "at_least");
    if (!json_array_has_text(at_least, field))
        json_array_append_new(at_least, json_string(field));
}

static void mark_direct_limits(json_t *record, const struct token *token) {
    const json_t *data = json_object_get(record, "data");
    if (token->decimals > SAFE_DECIMALS) {
        mark_at_least(record, "amount");
        mark_at_least(record, "balance");
    }
    if (json_digits_at(data, "memo_len") == SNIP20_COUNT_MAX)
        mark_at_least(record, "memo_len");
    if (json_digits_at(data, "actions") == SNIP20_COUNT_MAX)
        mark_at_least(record, "actions");
}

/* Its packet goes to whoever did the burning, and does not say whose tokens they were. */
static bool is_batch_burn(const json_t *record) {
    return text_equal(json_text_at(json_object_get(record, "data"), "recipientId"),
                      SNIP20_NOBODY_ID);
}

void snip20_annotate(json_t *record, const struct token *token, bool reconciled) {
    const char *channel = json_text_at(record, "channel"), *direction = snip20_direction(channel);
    const char *amount = json_text_at(json_object_get(record, "data"), "amount");
    if (!direction && !text_equal(channel, "allowance"))
        return;
    if (!text_equal(json_text_at(record, "mode"), "bloom"))
        mark_direct_limits(record, token);
    if (!direction || !text_is_digits(amount) || is_batch_burn(record))
        return;
    bool whole = !json_array_has_text(json_object_get(record, "at_least"), "amount");
    json_t *transfer = snip20_transfer(direction, amount, whole && !reconciled, token);
    if (reconciled)
        json_object_set_new(transfer, "reconciled", json_true());
    json_object_set_new(record, "transfer", transfer);
}
