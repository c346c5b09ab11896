/* Bloom descriptors beyond the vectors, and the limits on what a contract may declare. */
#include "support.h"

#include <sodium.h>

static const uint8_t id[SNIP52_ID_SIZE] = {0};

static json_t *bloom_row(size_t m, const char *data) {
    return parsed(printed(
        "{'channel':'c','mode':'bloom','parameters':{'m':%zu,'k':3,'h':'sha256'},'data':%s}", m,
        data));
}

static json_t *typed(const char *type) {
    return bloom_row(8, printed("{'type':'%s','label':'x','members':[]}", type));
}

static json_t *packets(size_t count, size_t size) {
    return bloom_row(8, printed("{'type':'packet[%zu]','version':1,'packet_size':%zu,"
                                "'data':{'type':'uint16','label':'x'}}",
                                count, size));
}

static enum snip52_result parse_result(const json_t *row) {
    struct snip52_channel *channel;
    enum snip52_result result = snip52_channel_parse(row, &channel, NULL);
    snip52_channel_free(channel);
    return result;
}

static struct snip52_notice opened(const json_t *row, const char *hex) {
    struct bytes value = from_hex(hex);
    struct snip52_notice notice;
    assert_int_equal(snip52_bloom_open(channel_from(row), id, value.data, value.size, &notice),
                     SNIP52_OK);
    return notice;
}

static void clamped_fields_are_named_by_their_path(UNUSED void **state) {
    json_t *row = bloom_row(
        8, "{'type':'struct','label':'t','members':["
           "{'type':'uint8[2][2]','label':'grid'},{'type':'bytes1','label':'b'},"
           "{'type':'struct[2]','label':'legs','members':[{'type':'uint16','label':'n'}]},"
           "{'type':'uint8','label':'z'}]}");
    struct snip52_notice notice = opened(row, "ff 0000ff00 ff fffe ffff ff");
    assert_json_equal(notice.at_least, parsed("['grid[1][0]','legs[1].n','z']"));
    snip52_notice_clear(&notice);
}

static void the_chance_follows_how_full_the_filter_is(UNUSED void **state) {
    /* The hash of our ID starts 0x6668, which sets bits 3, 1 and 4. */
    struct snip52_notice sparse = opened(bloom_row(8, "null"), "1b");
    struct snip52_notice full = opened(bloom_row(8, "null"), "ff");
    assert_true(sparse.chance == 0.125 && full.chance == 1);
    assert_false(sparse.certain || full.certain);
}

/* Our ID is all zeros, and so is its pad. */
static void a_packet_may_differ_in_size_from_its_data(UNUSED void **state) {
    struct snip52_notice padded = opened(packets(1, 3), "ff 0000000000000000 010203");
    struct snip52_notice cut = opened(packets(1, 1), "ff 0000000000000000 01");
    assert_json_equal(padded.data, parsed("{'x':'258'}"));
    assert_true(cut.certain && cut.raw_size == 1 && !cut.data);
    snip52_notice_clear(&padded);
    snip52_notice_clear(&cut);
}

static void a_channel_opens_only_in_its_own_mode(UNUSED void **state) {
    const uint8_t value[32] = {0};
    struct snip52_notice notice;
    const struct snip52_channel *direct = channel_from(parsed("{'channel':'c','mode':'txhash'}"));
    const struct snip52_channel *bloom = channel_from(bloom_row(256, "null"));
    assert_int_equal(snip52_bloom_open(direct, id, value, 0, &notice), SNIP52_UNSUPPORTED);
    assert_int_equal(snip52_direct_open(bloom, id, &(struct snip52_origin){0}, value, 32, &notice),
                     SNIP52_UNSUPPORTED);
}

static void unknown_types_are_never_guessed(UNUSED void **state) {
    const char *types[] = {"",
                           "uint",
                           "uint0",
                           "uint7",
                           "uint264",
                           "int8",
                           "bytes",
                           "bytes-1",
                           "string",
                           "uint8[]",
                           "uint8[2",
                           "uint8]",
                           "[2]",
                           "uint8[2]x",
                           "uint8[-1]",
                           "structure",
                           "bytes18446744073709551617",
                           "uint8[18446744073709551617]",
                           "packet[1]"};
    for (size_t i = 0; i < COUNT(types); i++)
        assert_int_equal(parse_result(typed(types[i])), SNIP52_UNSUPPORTED);
    const char *twice = "{'type':'struct','label':'t','members':[{'type':'bool','label':'a'},{'"
                        "type':'bool','label':'a'}]}";
    assert_int_equal(parse_result(bloom_row(8, twice)), SNIP52_UNSUPPORTED);
    assert_int_equal(parse_result(bloom_row(8, "{'type':'bool'}")), SNIP52_UNSUPPORTED);
    assert_int_equal(parse_result(bloom_row(0, "null")), SNIP52_UNSUPPORTED);
    assert_int_equal(parse_result(packets(0, 2)), SNIP52_UNSUPPORTED);
}

static enum snip52_result with_name(size_t length) {
    return parse_result(parsed(printed("{'channel':'%s','mode':'txhash'}", repeated("c", length))));
}

static enum snip52_result with_filter(size_t bits) {
    return parse_result(bloom_row(bits, "null"));
}

static enum snip52_result with_packets(size_t count) {
    return parse_result(packets(count, 2));
}

static enum snip52_result with_packet_size(size_t size) {
    return parse_result(packets(1, size));
}

static enum snip52_result with_lists(size_t depth) {
    return parse_result(typed(printed("bool%s", repeated("[1]", depth))));
}

static enum snip52_result with_structs(size_t depth) {
    return parse_result(
        bloom_row(8, printed("%s{'type':'bool','label':'x'}%s",
                             repeated("{'type':'struct','label':'s','members':[", depth),
                             repeated("]}", depth))));
}

static enum snip52_result with_label(size_t length) {
    return parse_result(
        bloom_row(8, printed("{'type':'bool','label':'%s'}", repeated("x", length))));
}

/* Values of no size, so that only their number can be the reason. */
static enum snip52_result with_values(size_t count) {
    return parse_result(typed(printed("bytes0[%zu]", count - 1)));
}

static enum snip52_result with_size(size_t size) {
    return parse_result(typed(printed("bytes%zu", size)));
}

static enum snip52_result with_schema_size(size_t size) {
    const char *start = "{'type':'bool','label':'x','description':'";
    return parse_result(
        bloom_row(8, printed("%s%s'}", start, repeated("d", size - strlen(start) - 2))));
}

static enum snip52_result with_names(size_t count) {
    json_t *names,
        *answer =
            parsed(printed("{'list_channels':{'channels':[%s'c']}}", repeated("'c',", count - 1)));
    enum snip52_result result = snip52_list_channels_parse(answer, &names, NULL);
    json_decref(names);
    return result;
}

static enum snip52_result with_rows(size_t count) {
    struct snip52_info info;
    json_t *answer = parsed(printed("{'channel_info':[%s0]}", repeated("0,", count - 1)));
    enum snip52_result result = snip52_channel_info_parse(answer, &info, NULL);
    snip52_info_clear(&info);
    return result;
}

static void limits(UNUSED void **state) {
    const struct {
        enum snip52_result (*parse)(size_t amount);
        size_t limit, far_over;
    } cases[] = {
        {with_name, SNIP52_CHANNEL_NAME_MAX, 1000000},
        {with_filter, SNIP52_FILTER_BITS_MAX, 1U << 31},
        {with_packets, SNIP52_PACKETS_MAX, SIZE_MAX},
        {with_packet_size, SNIP52_PACKET_SIZE_MAX, SIZE_MAX / 2},
        {with_lists, SNIP52_NESTING_MAX, 10000},
        {with_structs, SNIP52_NESTING_MAX, 700},
        {with_label, SNIP52_LABEL_MAX, 30000},
        {with_values, SNIP52_VALUES_MAX, SIZE_MAX},
        {with_size, SNIP52_DATA_SIZE_MAX, SIZE_MAX},
        {with_schema_size, SNIP52_SCHEMA_SIZE_MAX, 10000000},
        {with_names, SNIP52_CHANNELS_MAX, 100000},
        {with_rows, SNIP52_CHANNELS_MAX, 100000},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(cases[i].parse(cases[i].limit), SNIP52_OK);
        assert_int_equal(cases[i].parse(cases[i].limit + 1), SNIP52_UNSUPPORTED);
        assert_int_equal(cases[i].parse(cases[i].far_over), SNIP52_UNSUPPORTED);
    }
    assert_int_equal(parse_result(typed("struct[4000][4000][4000]")), SNIP52_UNSUPPORTED);
}

static void the_largest_of_everything_still_opens(UNUSED void **state) {
    struct snip52_notice notice =
        opened(packets(1, SNIP52_PACKET_SIZE_MAX),
               printed("ff%s", repeated("00", 8 + SNIP52_PACKET_SIZE_MAX)));
    assert_non_null(notice.data);
    snip52_notice_clear(&notice);

    const char *label = repeated("x", SNIP52_LABEL_MAX);
    const char *start = printed("{'type':'struct','label':'%s','members':[", label);
    notice = opened(bloom_row(8, printed("%s{'type':'uint8','label':'%s'}%s",
                                         repeated(start, SNIP52_NESTING_MAX), label,
                                         repeated("]}", SNIP52_NESTING_MAX))),
                    "ff ff");
    assert_int_equal(strlen(text_at(notice.at_least, "0")),
                     SNIP52_NESTING_MAX * (SNIP52_LABEL_MAX + 1) - 1);
    snip52_notice_clear(&notice);

    struct snip52_id_message message;
    json_t *row =
        parsed(printed("{'channel':'%s','mode':'txhash'}", repeated("c", SNIP52_CHANNEL_NAME_MAX)));
    snip52_id_message_for_tx(&message, channel_from(row), id);
    assert_int_equal(message.size, SNIP52_CHANNEL_NAME_MAX + 65);
}

/* The library pads IDs' messages itself, so every length meets another implementation. */
static void ids_are_plain_hmac_at_every_length(UNUSED void **state) {
    static const uint8_t seed[SNIP52_SEED_SIZE] = {1, 2, 3};
    struct snip52_id_key key;
    snip52_id_key_init(&key, seed);
    for (size_t length = 1; length <= SNIP52_CHANNEL_NAME_MAX; length++) {
        const char *name = repeated("c", length);
        const struct snip52_channel *channel =
            channel_from(parsed(printed("{'channel':'%s','mode':'txhash'}", name)));
        const char *texts[] = {printed("%s:%s", name, repeated("00", SNIP52_TXHASH_SIZE)),
                               printed("%s:7", name)};
        struct snip52_id_message messages[2];
        snip52_id_message_for_tx(&messages[0], channel, id);
        snip52_id_message_for_counter(&messages[1], channel, 7);
        const struct snip52_id_message *several[7];
        uint8_t together[7][SNIP52_ID_SIZE];
        for (size_t i = 0; i < 7; i++)
            several[i] = &messages[i % 2];
        snip52_ids(&key, several, 7, together);
        for (size_t i = 0; i < 7; i++) {
            uint8_t ours[SNIP52_ID_SIZE], theirs[SNIP52_ID_SIZE];
            snip52_id(&key, several[i], ours);
            crypto_auth_hmacsha256(theirs, (const uint8_t *)texts[i % 2], strlen(texts[i % 2]),
                                   seed);
            assert_memory_equal(together[i], theirs, SNIP52_ID_SIZE);
            assert_memory_equal(ours, theirs, SNIP52_ID_SIZE);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(ids_are_plain_hmac_at_every_length),
        TEST(clamped_fields_are_named_by_their_path),
        TEST(the_chance_follows_how_full_the_filter_is),
        TEST(a_packet_may_differ_in_size_from_its_data),
        TEST(a_channel_opens_only_in_its_own_mode),
        TEST(unknown_types_are_never_guessed),
        TEST(limits),
        TEST(the_largest_of_everything_still_opens),
    };
    return cmocka_run_group_tests(tests, start_library, NULL) > 0;
}
