#include "model/saved.h"

#include <snip52/encoding.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

void saved_put_ledger(json_t *object, const char *key, const struct snip52_ledger *ledger) {
    size_t size;
    AUTO_FREE uint8_t *bytes = must(snip52_ledger_save(ledger, &size));
    AUTO_FREE char *text = must(snip52_base64_encode(bytes, size));
    json_put_text(object, key, text);
}

struct snip52_ledger *saved_ledger_at(const json_t *object, const char *key, uint64_t head) {
    const char *text = json_text_at(object, key);
    size_t size;
    AUTO_FREE uint8_t *bytes = text ? snip52_base64_decode(text, strlen(text), &size) : NULL;
    struct snip52_ledger *ledger = NULL;
    if (bytes)
        snip52_ledger_load(bytes, size, &ledger);
    return ledger ? ledger : must(snip52_ledger_new(head));
}

void saved_put_ranges(json_t *object, const char *key, const struct ranges *set) {
    json_auto_t *runs = json_array();
    for (size_t i = 0; i < set->count; i++)
        json_array_append_new(runs, json_pack("[I, I]", (json_int_t)set->runs[i].first,
                                              (json_int_t)set->runs[i].last));
    if (set->count > 0)
        json_object_set(object, key, runs);
}

struct ranges saved_ranges_at(const json_t *object, const char *key) {
    struct ranges set = {0};
    size_t i;
    json_t *run;
    json_array_foreach (json_object_get(object, key), i, run)
        ranges_add(&set, (struct range){(uint64_t)json_integer_value(json_array_get(run, 0)),
                                        (uint64_t)json_integer_value(json_array_get(run, 1))});
    return set;
}
