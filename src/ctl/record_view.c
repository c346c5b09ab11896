#include "ctl/record_view.h"

#include <snip52/encoding.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ctl/desktop/contacts.h"
#include "ctl/output.h"

#define ADDRESS_START "\"secret1"

/* In the order of `enum member`. */
static const char *const of_record[] = {"seq",      "id",       "kind",    "watch", "account",
                                        "contract", "channel",  "height",  "time",  "txhash",
                                        "data",     "transfer", "summary", NULL};
static const char *const of_transfer[] = {"direction", "amount",   "exact",
                                          "symbol",    "decimals", NULL};
static const char *const of_data[] = {"sender", "recipient", "memo", NULL};

static void find_members(struct view *members, const char *text, size_t size) {
    view_pick(view_of(text, size), of_record, members);
    view_pick(members[MEMBER_TRANSFER], of_transfer, &members[MEMBER_DIRECTION]);
    view_pick(members[MEMBER_DATA], of_data, &members[MEMBER_SENDER]);
}

static bool names_a_contact(struct view data, const json_t *contacts) {
    size_t size = json_object_size(contacts) > 0 ? view_size(data) : 0;
    char address[SNIP52_ADDRESS_MAX];
    for (const char *at = data.at; size > 0 && (at = memmem(at, size - (size_t)(at - data.at),
                                                            ADDRESS_START, strlen(ADDRESS_START)));
         at++)
        if (view_copy((struct view){at, data.end}, address, sizeof(address)) &&
            json_object_get(contacts, address))
            return true;
    return false;
}

void record_view_init(struct record_view *record, const char *text, size_t size,
                      const json_t *contacts) {
    *record = (struct record_view){0};
    const struct view *members = record->members;
    find_members(record->members, text, size);
    if (!names_a_contact(members[MEMBER_DATA], contacts))
        return;
    json_auto_t *data =
        json_loadb(members[MEMBER_DATA].at, view_size(members[MEMBER_DATA]), JSON_ALLOW_NUL, NULL);
    record->summary = record_view_text(record, MEMBER_SUMMARY);
    contacts_name_in_summary(contacts, data, &record->summary);
    bool outgoing = view_equals(members[MEMBER_DIRECTION], "out");
    record->contact = json_text_at(contacts, text_at(data, outgoing ? "recipient" : "sender"));
}

void record_view_clear(struct record_view *record) {
    free(record->summary);
}

char *record_view_text(const struct record_view *record, enum member member) {
    const char *named = member == MEMBER_SUMMARY   ? record->summary
                        : member == MEMBER_CONTACT ? record->contact
                                                   : NULL;
    if (named)
        return text_printable(named, strlen(named), TEXT_LIMIT);
    struct view value = record->members[member];
    AUTO(view_text_clear) struct view_text text = view_text(value);
    uint64_t number;
    if (text.bytes)
        return text_printable(text.bytes, text.size, TEXT_LIMIT);
    if (view_number(value, &number))
        return must(strndup(value.at, view_size(value)));
    return copy_string(view_is_true(value) ? "true" : value.at && *value.at == 'f' ? "false" : "");
}
