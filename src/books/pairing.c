#include "books/pairing.h"

#include <openssl/bn.h>
#include <snip52/encoding.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "record/snip20.h"

#define PARTY_BYTES 8

struct block {
    struct movement *const *movements;
    size_t count;
};

/* Packets name only the end of an address, so that is what all counterparties are compared by. */
static void party_of(const json_t *data, const char *direction, char ret[2 * PARTY_BYTES + 1]) {
    bool in = text_equal(direction, "in");
    const char *tail = json_text_at(data, in ? "ownerId" : "recipientId");
    const char *address = json_text_at(data, in ? "sender" : "recipient");
    struct snip52_bech32 decoded;
    snprintf(ret, 2 * PARTY_BYTES + 1, "%s", tail ? tail : SNIP20_NOBODY_ID);
    if (address && snip52_bech32_decode(address, &decoded, NULL) == SNIP52_OK &&
        decoded.size >= PARTY_BYTES)
        sodium_bin2hex(ret, 2 * PARTY_BYTES + 1, decoded.data + decoded.size - PARTY_BYTES,
                       PARTY_BYTES);
}

bool claim_read(const json_t *record, struct claim *ret) {
    const json_t *transfer = json_object_get(record, "transfer"),
                 *data = json_object_get(record, "data");
    const char *direction = snip20_direction(json_text_at(record, "channel"));
    if (transfer)
        direction = text_equal(json_text_at(transfer, "direction"), "in") ? "in" : "out";
    if (!direction || !json_object_get(record, "height"))
        return false;
    *ret = (struct claim){
        .height = json_number_at(record, "height"),
        .direction = direction,
        .id = copy_string(json_text_at(record, "id")),
        .certain = transfer,
        .amount =
            copy_string(json_flag_at(transfer, "exact") ? json_text_at(transfer, "amount") : NULL),
        .history_id = copy_string(json_text_at(data, "history_id")),
        .actions = MAX(json_digits_at(data, "actions"), 1)};
    party_of(data, direction, ret->party);
    return true;
}

void claim_clear(struct claim *claim) {
    free(claim->id);
    free(claim->amount);
    free(claim->history_id);
}

static void free_number(BIGNUM **number) {
    BN_free(*number);
}

static BIGNUM *number_from(const char *digits) {
    BIGNUM *number = NULL;
    BN_dec2bn(&number, digits);
    return must(number);
}

static void add_amount(BIGNUM *sum, const char *digits) {
    AUTO(free_number) BIGNUM *amount = number_from(digits);
    BN_add(sum, sum, amount);
}

static const char *amount_of(const struct movement *movement) {
    return json_text_at(movement->data, "amount");
}

static bool has_party(const struct movement *movement, const struct claim *claim) {
    char party[sizeof(claim->party)];
    party_of(movement->data, movement->direction, party);
    return text_equal(party, claim->party);
}

/* How many movements from `first` on make up the claim, or 0. A batch's rows are consecutive. */
static size_t run_length(struct block block, size_t first, const struct claim *claim) {
    if (claim->actions == 1)
        return text_equal(amount_of(block.movements[first]), claim->amount);
    AUTO(free_number) BIGNUM *sum = number_from("0");
    AUTO(free_number) BIGNUM *claimed = number_from(claim->amount);
    for (size_t length = 1; first + length <= block.count; length++) {
        const struct movement *movement = block.movements[first + length - 1];
        if (movement->recorded || (length > claim->actions && claim->actions < SNIP20_COUNT_MAX))
            break;
        add_amount(sum, amount_of(movement));
        if (length >= claim->actions && BN_cmp(sum, claimed) == 0)
            return length;
    }
    return 0;
}

/* From the surest evidence to the weakest, so that a loose fit cannot take another record's row. */
enum pass { PASS_HISTORY_ID, PASS_BATCH, PASS_SAME_PARTY, PASS_AMOUNT, PASSES };

static size_t fit(struct block block, size_t first, const struct claim *claim, enum pass pass) {
    const struct movement *movement = block.movements[first];
    if (movement->recorded)
        return 0;
    if (pass == PASS_HISTORY_ID || claim->history_id)
        return text_equal(claim->history_id, json_text_at(movement->data, "history_id"));
    if (pass == PASS_BATCH && claim->actions == 1)
        return 0;
    size_t length = run_length(block, first, claim);
    return length > 0 && (pass == PASS_AMOUNT || has_party(movement, claim)) ? length : 0;
}

static void pair(struct block block, struct claim *claim, enum pass pass) {
    for (size_t first = 0; first < block.count && !claim->paired; first++) {
        size_t length = fit(block, first, claim, pass);
        claim->paired = length > 0;
        while (length-- > 0)
            block.movements[first + length]->recorded = true;
    }
}

static enum pairing compare_sums(struct block block, const struct claim claims[],
                                 size_t claim_count, char **ret_remainder) {
    AUTO(free_number) BIGNUM *moved = number_from("0");
    AUTO(free_number) BIGNUM *claimed = number_from("0");
    for (size_t i = 0; i < block.count; i++) {
        add_amount(moved, amount_of(block.movements[i]));
        block.movements[i]->recorded = true;
    }
    for (size_t i = 0; i < claim_count; i++)
        add_amount(claimed, claims[i].amount ? claims[i].amount : "0");
    if (BN_cmp(moved, claimed) < 0)
        return PAIRING_EXCEEDED;
    BN_sub(moved, moved, claimed);
    char *digits = must(BN_bn2dec(moved));
    *ret_remainder = BN_is_zero(moved) ? NULL : copy_string(digits);
    OPENSSL_free(digits);
    return PAIRING_BY_SUM;
}

enum pairing pairing_run(struct movement *const movements[], size_t movement_count,
                         struct claim claims[], size_t claim_count, char **ret_remainder) {
    struct block block = {movements, movement_count};
    for (unsigned pass = 0; pass < PASSES; pass++)
        for (size_t i = 0; i < claim_count; i++)
            if (claims[i].amount)
                pair(block, &claims[i], pass);
    for (size_t i = 0; i < claim_count; i++) {
        if (claims[i].certain && movement_count == 0)
            return PAIRING_EXCEEDED;
        if (claims[i].amount && !claims[i].paired)
            return compare_sums(block, claims, claim_count, ret_remainder);
    }
    return PAIRING_COMPLETE;
}
