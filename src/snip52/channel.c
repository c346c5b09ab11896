#include <stdlib.h>

#include "channel_private.h"
#include "value.h"

const char *snip52_mode_name(enum snip52_mode mode) {
    switch (mode) {
    case SNIP52_MODE_COUNTER:
        return "counter";
    case SNIP52_MODE_TXHASH:
        return "txhash";
    case SNIP52_MODE_BLOOM:
        return "bloom";
    }
    return "unknown";
}

static enum snip52_result read_mode(const json_t *row, enum snip52_mode *ret,
                                    struct snip52_error *error) {
    const json_t *mode = s52_member(row, "mode");
    /* Contracts from before there were other modes name none. */
    if (!mode && s52_member(row, "counter")) {
        *ret = SNIP52_MODE_COUNTER;
        return SNIP52_OK;
    }
    if (!s52_text(mode))
        return S52_FAIL(error, SNIP52_MALFORMED, "the channel names no mode");
    for (*ret = SNIP52_MODE_COUNTER; *ret <= SNIP52_MODE_BLOOM; ++*ret)
        if (s52_text_is(mode, snip52_mode_name(*ret)))
            return SNIP52_OK;
    return S52_FAIL(error, SNIP52_UNSUPPORTED, "unknown mode \"%s\"", s52_text(mode));
}

static bool adopt(struct snip52_channel *channel, const char *name, const json_t *value) {
    return json_object_set_new(channel->definition, name, json_deep_copy(value)) == 0;
}

static enum snip52_result read_direct(struct snip52_channel *channel, const json_t *row,
                                      struct snip52_error *error) {
    const json_t *cddl = json_object_get(row, "cddl");
    const char *text = s52_text(cddl);
    channel->gives_cddl = s52_member(row, "cddl") && !s52_text_is(cddl, "");
    if (!text || json_string_length(cddl) > SNIP52_SCHEMA_SIZE_MAX)
        return SNIP52_OK;
    if (!adopt(channel, "cddl", cddl) ||
        s52_cddl_parse(text, channel->name, &channel->cddl) == SNIP52_SYSTEM)
        return S52_NO_MEMORY(error);
    return SNIP52_OK;
}

static enum snip52_result adopt_schema(struct snip52_channel *channel, const json_t *row,
                                       const char *name, struct snip52_error *error) {
    const json_t *schema = s52_member(row, name);
    if (!schema)
        return SNIP52_OK;
    size_t size = json_dumpb(schema, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
    if (size > SNIP52_SCHEMA_SIZE_MAX)
        return S52_FAIL(error, SNIP52_UNSUPPORTED, "the channel's \"%s\" is longer than %d bytes",
                        name, SNIP52_SCHEMA_SIZE_MAX);
    return size > 0 && adopt(channel, name, schema) ? SNIP52_OK : S52_NO_MEMORY(error);
}

static enum snip52_result read_bloom(struct snip52_channel *channel, const json_t *row,
                                     struct snip52_error *error) {
    enum snip52_result result = adopt_schema(channel, row, "parameters", error);
    if (result == SNIP52_OK)
        result = adopt_schema(channel, row, "data", error);
    if (result != SNIP52_OK)
        return result;
    return s52_bloom_parse(&channel->bloom, json_object_get(channel->definition, "parameters"),
                           json_object_get(channel->definition, "data"), error);
}

static enum snip52_result read_row(struct snip52_channel *channel, const json_t *row,
                                   struct snip52_error *error) {
    const char *name = s52_text(json_object_get(row, "channel"));
    if (!name || !*name)
        return S52_FAIL(error, SNIP52_MALFORMED, "the channel has no name");
    if (strlen(name) > SNIP52_CHANNEL_NAME_MAX)
        return S52_FAIL(error, SNIP52_UNSUPPORTED, "the channel's name is longer than %d bytes",
                        SNIP52_CHANNEL_NAME_MAX);
    enum snip52_result result = read_mode(row, &channel->mode, error);
    if (result != SNIP52_OK)
        return result;

    channel->definition =
        json_pack("{ss ss}", "channel", name, "mode", snip52_mode_name(channel->mode));
    if (!channel->definition)
        return S52_NO_MEMORY(error);
    channel->name = json_string_value(json_object_get(channel->definition, "channel"));
    switch (channel->mode) {
    case SNIP52_MODE_COUNTER:
    case SNIP52_MODE_TXHASH:
        return read_direct(channel, row, error);
    case SNIP52_MODE_BLOOM:
        return read_bloom(channel, row, error);
    }
    return SNIP52_UNSUPPORTED;
}

enum snip52_result snip52_channel_parse(const json_t *row, struct snip52_channel **ret,
                                        struct snip52_error *error) {
    *ret = NULL;
    struct snip52_channel *channel = calloc(1, sizeof(*channel));
    if (!channel)
        return S52_NO_MEMORY(error);
    enum snip52_result result = read_row(channel, row, error);
    if (result == SNIP52_OK)
        *ret = channel;
    else
        snip52_channel_free(channel);
    return result;
}

void snip52_channel_free(struct snip52_channel *channel) {
    if (!channel)
        return;
    s52_cddl_free(channel->cddl);
    s52_descriptor_free(channel->bloom.descriptor);
    json_decref(channel->definition);
    free(channel);
}

const char *snip52_channel_name(const struct snip52_channel *channel) {
    return channel->name;
}

enum snip52_mode snip52_channel_mode(const struct snip52_channel *channel) {
    return channel->mode;
}

json_t *snip52_channel_definition(const struct snip52_channel *channel) {
    return channel->definition;
}

bool snip52_channel_cddl_is_unreadable(const struct snip52_channel *channel) {
    return channel->gives_cddl && !channel->cddl;
}
