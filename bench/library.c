/* Times libsnip52 on the conformance vectors: `bench-library tests/vectors`.
 * Prints "name<TAB>nanoseconds" for each call: CPU time, the median of several rounds. */
#include <err.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <snip52/snip52.h>

#define ROUNDS 11
#define ROUND_NS 10e6

struct attribute {
    struct snip52_channel *channel;
    uint8_t *secret; /* the seed, or in bloom mode the ID */
    uint8_t *value;
    size_t size;
};

static struct {
    struct attribute direct, bloom;
    struct snip52_origin origin;
    struct snip52_id_key key;
    struct snip52_id_message message;
    const char *attribute_key, *bloom_base64;
    json_t *answer, *request, *permit;
    struct snip52_ledger *ledger;
} given;

static uint64_t turn; /* counts the calls of one measurement */

static bool id(void) {
    uint8_t bytes[SNIP52_ID_SIZE];
    snip52_id(&given.key, &given.message, bytes);
    return true;
}

static bool attribute_key(void) {
    struct snip52_attribute_key key;
    return snip52_attribute_key_parse(given.attribute_key, strlen(given.attribute_key), &key);
}

static bool base64_bloom_value(void) {
    size_t size;
    free(snip52_base64_decode(given.bloom_base64, strlen(given.bloom_base64), &size));
    return size == given.bloom.size;
}

/* A new stranger each time, so that the branch predictor cannot learn where the miss comes. */
static bool bloom_miss(void) {
    uint8_t stranger[SNIP52_ID_SIZE] = {0};
    struct snip52_notice notice;
    memcpy(stranger, &turn, sizeof(turn));
    snip52_bloom_open(given.bloom.channel, stranger, given.bloom.value, given.bloom.size, &notice);
    return !notice.certain;
}

static bool has_data(struct snip52_notice *notice) {
    bool labelled = notice->data != NULL;
    snip52_notice_clear(notice);
    return labelled;
}

static bool direct_open(void) {
    const struct attribute *ours = &given.direct;
    struct snip52_notice notice;
    snip52_direct_open(ours->channel, ours->secret, &given.origin, ours->value, ours->size,
                       &notice);
    return has_data(&notice);
}

static bool packet_open(void) {
    const struct attribute *ours = &given.bloom;
    struct snip52_notice notice;
    snip52_bloom_open(ours->channel, ours->secret, ours->value, ours->size, &notice);
    return has_data(&notice);
}

static bool channel_info_parse(void) {
    struct snip52_info info;
    enum snip52_result result = snip52_channel_info_parse(given.answer, &info, NULL);
    snip52_info_clear(&info);
    return result == SNIP52_OK;
}

/* With its fresh key pair, as every query has. */
static bool query_seal(void) {
    const uint8_t io_key[SNIP52_IO_KEY_SIZE] = {9};
    const char *code_hash = "3df9d3138609d84b5932a385f0daf7f8dea17415c604f0e6af3f8beb6b5d009c";
    struct snip52_query query;
    char *text = NULL;
    bool sealed = snip52_query_init(&query, io_key) == SNIP52_OK &&
                  snip52_query_seal(&query, code_hash, given.request, &text) == SNIP52_OK;
    free(text);
    return sealed;
}

static bool permit_verify(void) {
    char account[SNIP52_ADDRESS_MAX];
    return snip52_permit_verify(given.permit, account, NULL) == SNIP52_OK;
}

/* Each run of eight numbers arrives backwards. */
static bool ledger_add(void) {
    return snip52_ledger_add(given.ledger, turn ^ 7, turn ^ 7) == SNIP52_OK;
}

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_calls(bool (*call)(void), uint64_t count) {
    double start = cpu_ns();
    for (; count > 0; count--, turn++)
        if (!call())
            errx(1, "a call failed");
    return cpu_ns() - start;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, bool (*call)(void)) {
    uint64_t count = 1;
    turn = 0;
    while (time_calls(call, count) < ROUND_NS)
        count *= 2;
    double times[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        times[round] = time_calls(call, count) / (double)count;
    qsort(times, ROUNDS, sizeof(times[0]), compare_times);
    printf("%s\t%.0f\n", name, times[ROUNDS / 2]);
}

/* The vectors, and all that is made from them, last as long as the program. */
static json_t *vector(const char *folder, const char *file, const char *name) {
    char path[4096];
    snprintf(path, sizeof(path), "%s/%s", folder, file);
    json_t *vectors = json_object_get(json_load_file(path, JSON_ALLOW_NUL, NULL), "vectors");
    for (size_t i = 0; i < json_array_size(vectors); i++) {
        json_t *each = json_array_get(vectors, i);
        if (strcmp(json_string_value(json_object_get(each, "name")), name) == 0)
            return each;
    }
    errx(1, "%s has no vector %s", path, name);
}

static struct attribute attribute_of(const json_t *row, const char *secret, const char *value) {
    struct attribute attribute;
    attribute.secret = snip52_base64_decode(secret, strlen(secret), &attribute.size);
    attribute.value = snip52_base64_decode(value, strlen(value), &attribute.size);
    if (snip52_channel_parse(row, &attribute.channel, NULL) != SNIP52_OK)
        errx(1, "a vector's channel is unusable");
    return attribute;
}

static void prepare_attributes(const char *folder) {
    const char *seed, *height, *txhash, *value, *our_id;
    json_t *direct = vector(folder, "direct.json", "recvd-typical"), *row;
    if (json_unpack(direct, "{ss ss ss s{ss ss}}", "seed", &seed, "height", &height, "txhash",
                    &txhash, "attribute", "key", &given.attribute_key, "value", &value) != 0 ||
        json_unpack(vector(folder, "bloom.json", "multirecvd-found"), "{so s{ss} s[{ss}]}",
                    "channel_info", &row, "attribute", "value", &given.bloom_base64, "viewers",
                    "notification_id", &our_id) != 0)
        errx(1, "a vector lacks a member");
    given.direct = attribute_of(direct, seed, value);
    given.bloom = attribute_of(row, our_id, given.bloom_base64);
    given.origin.height = strtoull(height, NULL, 10);
    sodium_hex2bin(given.origin.txhash, SNIP52_TXHASH_SIZE, txhash, strlen(txhash), NULL, NULL,
                   NULL);
    snip52_id_key_init(&given.key, given.direct.secret);
    snip52_id_message_for_tx(&given.message, given.direct.channel, given.origin.txhash);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: bench-library VECTOR_FOLDER");
    struct snip52_error error;
    if (snip52_init(&error) != SNIP52_OK)
        errx(1, "%s", error.text);
    prepare_attributes(argv[1]);
    json_t *info = vector(argv[1], "channel_info.json", "snip20-all");
    given.answer = json_loads(json_string_value(json_object_get(info, "response_text")), 0, NULL);
    given.request = json_object_get(info, "request");
    given.permit = json_object_get(vector(argv[1], "permits.json", "secretjs-owner"), "permit");
    given.ledger = snip52_ledger_new(0);

    measure("id", id);
    measure("attribute_key", attribute_key);
    measure("base64_bloom_value", base64_bloom_value);
    measure("bloom_miss", bloom_miss);
    measure("direct_open", direct_open);
    measure("packet_open", packet_open);
    measure("channel_info_parse", channel_info_parse);
    measure("query_seal", query_seal);
    measure("permit_verify", permit_verify);
    measure("ledger_add", ledger_add);
    return 0;
}
