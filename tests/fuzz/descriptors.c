/* Input: a bloom channel's row, then bytes to put behind its filter. */
#include "fuzz.h"

#include "channel_private.h"

/* Every filter bit is set and the value has the right size, so that its data is always read. The ID
 * is that of the first packet. */
static void open_value(const struct snip52_channel *channel, const uint8_t *data, size_t size) {
    const struct bloom *bloom = &channel->bloom;
    uint8_t id[SNIP52_ID_SIZE] = {0}, *value = calloc(1, bloom->value_size);
    size_t room = bloom->value_size - bloom->filter_size;
    CHECK(value);
    memset(value, 0xff, bloom->filter_size);
    memcpy(value + bloom->filter_size, data, size < room ? size : room);
    memcpy(id, data, size < 8 ? size : 8);

    struct snip52_notice notice;
    CHECK(snip52_bloom_open(channel, id, value, bloom->value_size, &notice) == SNIP52_OK);
    CHECK(notice.certain == (bloom->packet_count > 0));
    if (notice.data)
        check_writable(notice.data);
    snip52_notice_clear(&notice);
    free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *row = take_json(&data, &size);
    struct snip52_channel *channel;
    struct snip52_error error;
    enum snip52_result result = snip52_channel_parse(row, &channel, &error);
    json_decref(row);
    if (result != SNIP52_OK)
        check_explained(&error);
    else if (snip52_channel_mode(channel) == SNIP52_MODE_BLOOM)
        open_value(channel, data, size);
    snip52_channel_free(channel);
    return 0;
}
