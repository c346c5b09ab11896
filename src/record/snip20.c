#include "record/snip20.h"

#include <snip52/encoding.h>
#include <sodium.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"

/* With these, 2^64 units are 18 trillion tokens and 18 billion. */
#define SAFE_DECIMALS 6
#define SAFE_DECIMALS_IF_LISTED 9

#define PARTY_BYTES 8

const char *snip20_direction(const char *channel) {
    if (text_equal(channel, "recvd") || text_equal(channel, "multirecvd"))
        return "in";
    if (text_equal(channel, "spent") || text_equal(channel, "multispent"))
        return "out";
    return NULL;
}

static struct party party_of(const char *address, const char *otherwise) {
    struct party party;
    struct snip52_bech32 decoded;
    if (address && snip52_bech32_decode(address, &decoded, NULL) == SNIP52_OK &&
        decoded.size >= PARTY_BYTES)
        sodium_bin2hex(party.hex, sizeof(party.hex), decoded.data + decoded.size - PARTY_BYTES,
                       PARTY_BYTES);
    else
        snprintf(party.hex, sizeof(party.hex), "%s", otherwise ? otherwise : SNIP20_NOBODY_ID);
    return party;
}

struct party snip20_party(const json_t *data, const char *direction) {
    bool in = text_equal(direction, "in");
    return party_of(json_text_at(data, in ? "sender" : "recipient"),
                    json_text_at(data, in ? "ownerId" : "recipientId"));
}

static bool is_from_someone_else(const json_t *record) {
    const json_t *data = json_object_get(record, "data");
    return !text_equal(json_text_at(data, "action"), "deposit") &&
           !text_equal(snip20_party(data, "in").hex,
                       party_of(json_text_at(record, "account"), NULL).hex);
}

void snip20_put_transfer(json_t *record, const char *direction, bool exact,
                         const struct token *token) {
    bool payment = exact && text_equal(direction, "in") && is_from_someone_else(record);
    json_object_set_new(record, "transfer",
                        json_pack("{s:s, s:s, s:b, s:b, s:s, s:i}", "direction", direction,
                                  "amount", json_text_at(json_object_get(record, "data"), "amount"),
                                  "exact", exact, "payment", payment, "symbol", token->symbol,
                                  "decimals", (int)token->decimals));
}

void snip20_make_inexact(json_t *record) {
    json_object_set_new(json_object_get(record, "transfer"), "exact", json_false());
    json_object_set_new(json_object_get(record, "transfer"), "payment", json_false());
}

bool snip20_is_exact(const json_t *record) {
    return json_flag_at(json_object_get(record, "transfer"), "exact");
}

bool snip20_is_sum(const json_t *record) {
    return json_digits_at(json_object_get(record, "data"), "actions") > 1;
}

bool snip20_may_have_memo(const json_t *record) {
    const json_t *data = json_object_get(record, "data");
    return json_object_get(data, "memo") || json_digits_at(data, "memo_len") > 0 ||
           json_flag_at(data, "has_memo") || text_equal(json_text_at(record, "channel"), "spent");
}

const char *snip20_doubt(const json_t *record) {
    const json_t *transfer = json_object_get(record, "transfer");
    bool open = transfer ? !json_flag_at(transfer, "exact") && !json_flag_at(transfer, "reconciled")
                         : text_equal(json_text_at(record, "kind"), "possible");
    return open ? snip20_direction(json_text_at(record, "channel")) : NULL;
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

/* Direct payloads keep the low 64 bits of an amount, with no sign of the rest. */
static bool fits_64_bits(const struct token *token, bool listed) {
    if (token->supply != SUPPLY_HIDDEN)
        return token->supply == SUPPLY_SMALL;
    return token->decimals <= (listed ? SAFE_DECIMALS_IF_LISTED : SAFE_DECIMALS);
}

static void mark_direct_limits(json_t *record, bool amounts_fit) {
    const json_t *data = json_object_get(record, "data");
    if (!amounts_fit) {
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

void snip20_annotate(json_t *record, const struct token *token, bool listed) {
    const char *channel = json_text_at(record, "channel"), *direction = snip20_direction(channel);
    const char *amount = json_text_at(json_object_get(record, "data"), "amount");
    if (!direction && !text_equal(channel, "allowance"))
        return;
    /* No supply bounds an allowance. */
    if (!text_equal(json_text_at(record, "mode"), "bloom"))
        mark_direct_limits(record, direction && fits_64_bits(token, listed));
    if (!direction || !text_is_digits(amount) || is_batch_burn(record))
        return;
    bool whole = !json_array_has_text(json_object_get(record, "at_least"), "amount");
    snip20_put_transfer(record, direction, whole && !snip20_is_sum(record), token);
}
