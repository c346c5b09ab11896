/* WebSocket bytes give the same messages and control frames however the reads cut them. */
#include "fuzz.h"

#include <sodium.h>
#include <sys/param.h>

#include "net/splitter.h"

struct outcome {
    crypto_hash_sha256_state messages, controls;
    bool valid;
};

static void on_message(void *context, const char *text, size_t size) {
    struct outcome *outcome = context;
    CHECK(size <= MESSAGE_LIMIT);
    crypto_hash_sha256_update(&outcome->messages, (const uint8_t *)&size, sizeof(size));
    crypto_hash_sha256_update(&outcome->messages, (const uint8_t *)text, size);
}

static void on_control(void *context, const char *bytes, size_t size) {
    struct outcome *outcome = context;
    crypto_hash_sha256_update(&outcome->controls, (const uint8_t *)bytes, size);
}

static void split(const uint8_t *data, size_t size, size_t read_size, uint8_t ret[65]) {
    struct outcome outcome = {.valid = true};
    struct splitter splitter = {.sink = {on_message, on_control, &outcome}};
    crypto_hash_sha256_init(&outcome.messages);
    crypto_hash_sha256_init(&outcome.controls);
    for (size_t at = 0; at < size && outcome.valid; at += read_size)
        outcome.valid =
            splitter_feed(&splitter, (const char *)data + at, MIN(read_size, size - at));
    splitter_clear(&splitter);
    crypto_hash_sha256_final(&outcome.messages, ret);
    crypto_hash_sha256_final(&outcome.controls, ret + 32);
    ret[64] = outcome.valid;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    uint8_t whole[65], cut[65];
    split(data + 1, size - 1, size, whole);
    split(data + 1, size - 1, data[0] + 1U, cut);
    CHECK(memcmp(whole, cut, sizeof(whole)) == 0);
    return 0;
}
