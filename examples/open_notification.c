/* Opens an attribute of a txhash-mode channel, and prints its data.
 *
 *   cc open_notification.c $(pkg-config --cflags --libs snip52) -o open_notification
 *   ./open_notification HEIGHT TXHASH KEY VALUE < channel_info.json
 *
 * The contract's answer to channel_info holds the seed, so it comes on standard input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <snip52/snip52.h>

static bool read_origin(const char *height, const char *txhash, struct snip52_origin *ret) {
    *ret = (struct snip52_origin){.height = strtoull(height, NULL, 10)};
    if (strlen(txhash) != 2 * SNIP52_TXHASH_SIZE)
        return false;
    for (size_t i = 0; i < SNIP52_TXHASH_SIZE; i++, txhash += 2)
        ret->txhash[i] = (uint8_t)strtoul((char[]){txhash[0], txhash[1], '\0'}, NULL, 16);
    return true;
}

static bool is_ours(const struct snip52_info_row *row, const struct snip52_origin *origin,
                    const char *attribute_key) {
    struct snip52_attribute_key announced;
    if (!row->channel || snip52_channel_mode(row->channel) != SNIP52_MODE_TXHASH ||
        !snip52_attribute_key_parse(attribute_key, strlen(attribute_key), &announced))
        return false;

    struct snip52_id_key key; /* a listener makes this once, and keeps it */
    struct snip52_id_message message;
    uint8_t id[SNIP52_ID_SIZE];
    snip52_id_key_init(&key, row->seed);
    snip52_id_message_for_tx(&message, row->channel, origin->txhash);
    snip52_id(&key, &message, id);
    return memcmp(id, announced.id, sizeof(id)) == 0;
}

static enum snip52_result print_data(const struct snip52_info_row *row,
                                     const struct snip52_origin *origin, const char *base64) {
    size_t size;
    uint8_t *value = snip52_base64_decode(base64, strlen(base64), &size);
    if (!value)
        return SNIP52_MALFORMED;
    struct snip52_notice notice;
    enum snip52_result result =
        snip52_direct_open(row->channel, row->seed, origin, value, size, &notice);
    if (result == SNIP52_OK) {
        json_dumpf(notice.data ? notice.data : json_null(), stdout,
                   JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        putchar('\n');
    }
    snip52_notice_clear(&notice);
    free(value);
    return result;
}

int main(int argc, char **argv) {
    struct snip52_origin origin;
    if (argc != 5 || !read_origin(argv[1], argv[2], &origin)) {
        fputs("usage: open_notification HEIGHT TXHASH KEY VALUE < channel_info.json\n", stderr);
        return 2;
    }
    struct snip52_info info = {0};
    enum snip52_result result = snip52_init(NULL);
    json_t *answer = json_loadf(stdin, 0, NULL);
    if (result == SNIP52_OK)
        result = snip52_channel_info_parse(answer, &info, NULL);
    json_decref(answer);

    if (result == SNIP52_OK)
        result = SNIP52_NO_MATCH;
    for (size_t i = 0; i < info.count; i++)
        if (is_ours(&info.rows[i], &origin, argv[3]))
            result = print_data(&info.rows[i], &origin, argv[4]);
    snip52_info_clear(&info);
    if (result != SNIP52_OK)
        fprintf(stderr, "%s\n", snip52_result_text(result));
    return result != SNIP52_OK;
}
