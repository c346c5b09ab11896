/* Input: a contract's answer. */
#include "fuzz.h"

static void check_definition(const struct snip52_channel *channel) {
    struct snip52_channel *again;
    json_t *definition = snip52_channel_definition(channel);
    CHECK(snip52_channel_parse(definition, &again, NULL) == SNIP52_OK);
    CHECK(json_equal(definition, snip52_channel_definition(again)));
    snip52_channel_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *answer = take_json(&data, &size), *names;
    struct snip52_info info;
    struct snip52_error error;
    if (snip52_list_channels_parse(answer, &names, &error) != SNIP52_OK)
        check_explained(&error);
    json_decref(names);

    snip52_channel_info_parse(answer, &info, &error);
    json_decref(answer); /* first, since the rows must not depend on it */
    for (size_t i = 0; i < info.count; i++) {
        if (info.rows[i].channel)
            check_definition(info.rows[i].channel);
        else
            check_explained(&info.rows[i].problem);
    }
    snip52_info_clear(&info);
    return 0;
}
