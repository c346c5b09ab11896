#include "record/notice.h"

#include <snip52/encoding.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

/* SNIP-20 packets keep two flags above a 62-bit amount. */
#define HAS_MEMO (UINT64_C(1) << 63)
#define SENDER_IS_OWNER (UINT64_C(1) << 62)
#define AMOUNT_MASK (SENDER_IS_OWNER - 1)

static void split_flags_and_amount(json_t *data, json_t *at_least) {
    const char *digits = json_text_at(data, "flagsAndAmount");
    uint64_t packed;
    if (!digits || json_object_get(data, "amount") ||
        !text_to_number(digits, strlen(digits), &packed))
        return;
    json_put_digits(data, "amount", packed & AMOUNT_MASK);
    json_object_set_new(data, "has_memo", json_boolean(packed & HAS_MEMO));
    if (json_object_get(data, "ownerId"))
        json_object_set_new(data, "sender_is_owner", json_boolean(packed & SENDER_IS_OWNER));
    if ((packed & AMOUNT_MASK) == AMOUNT_MASK)
        json_array_append_new(at_least, json_string("amount"));
}

json_t *notice_fields(const struct snip52_notice *notice) {
    json_t *fields = json_pack("{s:s}", "kind", notice->certain ? "notification" : "possible");
    json_t *at_least = notice->at_least ? json_copy(notice->at_least) : json_array();
    if (notice->data) {
        json_object_set_new(fields, "data", json_copy(notice->data));
        split_flags_and_amount(json_object_get(fields, "data"), at_least);
    }
    if (json_array_size(at_least) > 0)
        json_object_set(fields, "at_least", at_least);
    json_decref(at_least);
    if (notice->raw) {
        AUTO_FREE char *raw = must(snip52_base64_encode(notice->raw, notice->raw_size));
        json_put_text(fields, "raw", raw);
    }
    if (!notice->certain)
        json_object_set_new(fields, "chance", json_real(notice->chance));
    return fields;
}

json_t *notice_fields_unreadable(void) {
    return json_pack("{s:s}", "kind", "possible");
}
