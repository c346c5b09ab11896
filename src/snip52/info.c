#include <sodium.h>
#include <stdlib.h>

#include "value.h"

json_t *snip52_list_channels_request(void) {
    return json_pack("{s{}}", "list_channels");
}

static enum snip52_result check_count(size_t count, struct snip52_error *error) {
    if (count > SNIP52_CHANNELS_MAX)
        return S52_FAIL(error, SNIP52_UNSUPPORTED, "the contract has %zu channels; the limit is %d",
                        count, SNIP52_CHANNELS_MAX);
    return SNIP52_OK;
}

enum snip52_result snip52_list_channels_parse(const json_t *answer, json_t **ret,
                                              struct snip52_error *error) {
    *ret = NULL;
    const json_t *names = json_object_get(json_object_get(answer, "list_channels"), "channels");
    if (!json_is_array(names))
        return S52_FAIL(error, SNIP52_MALFORMED, "the answer to list_channels lists no channels");
    enum snip52_result result = check_count(json_array_size(names), error);
    if (result != SNIP52_OK)
        return result;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!s52_text(json_array_get(names, i)))
            return S52_FAIL(error, SNIP52_MALFORMED,
                            "the answer to list_channels holds something other than names");
    *ret = json_deep_copy(names);
    return *ret ? SNIP52_OK : S52_NO_MEMORY(error);
}

json_t *snip52_channel_info_request(const json_t *credential, const json_t *channels) {
    const char *member = json_is_string(channels) ? "channel" : "channels";
    json_t *permit = s52_member(credential, "permit");
    if (permit)
        return json_pack("{s{sO s{s{so}}}}", "with_permit", "permit", permit, "query",
                         "channel_info", member, json_deep_copy(channels));
    return json_pack("{s{so s{sO sO}}}", "channel_info", member, json_deep_copy(channels), "viewer",
                     "address", json_object_get(credential, "address"), "viewing_key",
                     json_object_get(credential, "viewing_key"));
}

static bool gives_id(const struct snip52_info_row *row, const json_t *next_id) {
    struct snip52_id_key key;
    struct snip52_id_message message;
    uint8_t ours[SNIP52_ID_SIZE], theirs[SNIP52_ID_SIZE];
    snip52_id_key_init(&key, row->seed);
    snip52_id_message_for_counter(&message, row->channel, row->counter);
    snip52_id(&key, &message, ours);
    sodium_memzero(&key, sizeof(key));
    return s52_bytes(next_id, theirs, sizeof(theirs)) && memcmp(ours, theirs, sizeof(ours)) == 0;
}

/* What the row says about the account that asked. */
static enum snip52_result read_account(struct snip52_info_row *row, const json_t *json,
                                       const json_t *shared_seed) {
    const json_t *seed = s52_member(json, "seed");
    if (!s52_bytes(seed ? seed : shared_seed, row->seed, sizeof(row->seed)))
        return S52_FAIL(&row->problem, SNIP52_BAD_SEED, "the seed is missing or is not 32 bytes");
    if (snip52_channel_mode(row->channel) != SNIP52_MODE_COUNTER)
        return SNIP52_OK;
    if (!s52_number(json_object_get(json, "counter"), &row->counter))
        return S52_FAIL(&row->problem, SNIP52_MALFORMED, "the counter is missing or not a number");
    const json_t *next_id = s52_member(json, "next_id");
    if (next_id && !gives_id(row, next_id))
        return S52_FAIL(&row->problem, SNIP52_UNSUPPORTED,
                        "next_id does not follow from the seed and the counter, so the contract "
                        "derives its IDs in some other way");
    return SNIP52_OK;
}

/* False without memory. Any other failure makes just this row unusable. */
static bool read_row(struct snip52_info_row *row, const json_t *json, const json_t *shared_seed) {
    const char *name = json_string_value(json_object_get(json, "channel"));
    row->name = strdup(name ? name : "");
    enum snip52_result result = snip52_channel_parse(json, &row->channel, &row->problem);
    if (result == SNIP52_OK && read_account(row, json, shared_seed) != SNIP52_OK) {
        snip52_channel_free(row->channel);
        row->channel = NULL;
        sodium_memzero(row->seed, sizeof(row->seed));
    }
    return row->name && result != SNIP52_SYSTEM;
}

/* With no `list`, the body is the only row. */
static enum snip52_result read_rows(struct snip52_info *info, const json_t *body,
                                    const json_t *list, struct snip52_error *error) {
    size_t count = list ? json_array_size(list) : 1;
    enum snip52_result result = check_count(count, error);
    if (result != SNIP52_OK)
        return result;
    info->rows = calloc(count + 1, sizeof(*info->rows));
    if (!info->rows)
        return S52_NO_MEMORY(error);
    info->count = count;
    for (size_t i = 0; i < count; i++)
        if (!read_row(&info->rows[i], list ? json_array_get(list, i) : body,
                      s52_member(body, "seed")))
            return S52_NO_MEMORY(error);

    const json_t *dated = json_is_array(body) ? json_array_get(body, 0) : body;
    if (!s52_number(json_object_get(dated, "as_of_block"), &info->as_of_block))
        info->as_of_block = 0;
    return SNIP52_OK;
}

enum snip52_result snip52_channel_info_parse(const json_t *answer, struct snip52_info *ret,
                                             struct snip52_error *error) {
    *ret = (struct snip52_info){0};
    const json_t *refusal = s52_member(answer, "viewing_key_error");
    if (refusal) {
        const char *message = json_string_value(json_object_get(refusal, "msg"));
        return S52_FAIL(error, SNIP52_REFUSED, "%s", message ? message : "wrong viewing key");
    }

    /* The rows are under "channels", or are a bare array, or there is just one. */
    const json_t *body = json_object_get(answer, "channel_info");
    const json_t *list = json_is_array(body) ? body : s52_member(body, "channels");
    if (list ? !json_is_array(list) : !s52_member(body, "channel"))
        return S52_FAIL(error, SNIP52_MALFORMED,
                        "the answer to channel_info describes no channels");
    enum snip52_result result = read_rows(ret, body, list, error);
    if (result != SNIP52_OK)
        snip52_info_clear(ret);
    return result;
}

void snip52_info_clear(struct snip52_info *info) {
    for (size_t i = 0; i < info->count; i++) {
        free(info->rows[i].name);
        snip52_channel_free(info->rows[i].channel);
    }
    s52_wipe_and_free(info->rows, info->count * sizeof(*info->rows));
    *info = (struct snip52_info){0};
}
