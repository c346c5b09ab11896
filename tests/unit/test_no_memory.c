/* Fails each allocation of a call in turn. The call must say so, and LeakSanitizer sees what it
 * leaves behind. The linker sends the library's own allocations here. */
#include <errno.h>

#include "support.h"

static long allowed = -1; /* allocations before the one that fails */
static bool failed;

static bool may_allocate(void) {
    if (allowed-- != 0)
        return true;
    failed = true;
    errno = ENOMEM;
    return false;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return may_allocate() ? __real_##name arguments : NULL;                                    \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(strndup, (const char *text, size_t length), (text, length))

static json_t *input;
static struct snip52_channel *channel;
static struct bytes secret, value;
static struct snip52_origin origin;

static void fail_each_allocation(enum snip52_result (*call)(void)) {
    for (long place = 0;; place++) {
        failed = false;
        allowed = place;
        enum snip52_result result = call();
        allowed = -1;
        assert_int_equal(result, failed ? SNIP52_SYSTEM : SNIP52_OK);
        if (!failed) {
            assert_true(place > 0);
            return;
        }
    }
}

static enum snip52_result parse_info(void) {
    struct snip52_info info;
    enum snip52_result result = snip52_channel_info_parse(input, &info, NULL);
    snip52_info_clear(&info);
    return result;
}

static enum snip52_result open_attribute(void) {
    struct snip52_notice notice;
    enum snip52_result result =
        snip52_channel_mode(channel) == SNIP52_MODE_BLOOM
            ? snip52_bloom_open(channel, secret.data, value.data, value.size, &notice)
            : snip52_direct_open(channel, secret.data, &origin, value.data, value.size, &notice);
    snip52_notice_clear(&notice);
    return result;
}

static enum snip52_result verify_permit(void) {
    char account[SNIP52_ADDRESS_MAX];
    json_t *permit;
    enum snip52_result result = snip52_permit_assemble(input, NULL, &permit, NULL);
    if (result == SNIP52_OK)
        result = snip52_permit_verify(permit, account, NULL);
    json_decref(permit);
    return result;
}

static void channel_info(UNUSED void **state) {
    const json_t *vector = vector_named("channel_info.json", "spec-three-modes");
    input = keep_json(json_loads(text_at(vector, "response_text"), 0, NULL));
    fail_each_allocation(parse_info);
}

static void payloads(UNUSED void **state) {
    const json_t *vector = vector_named("direct.json", "reaction-rev2");
    channel = channel_from(vector);
    secret = from_base64(text_at(vector, "seed"));
    value = from_base64(text_at(vector, "attribute.value"));
    origin.height = number_at(vector, "height");
    origin.counter = number_at(vector, "counter");
    memcpy(origin.txhash, from_hex(text_at(vector, "txhash")).data, sizeof(origin.txhash));
    fail_each_allocation(open_attribute);
}

static void packets(UNUSED void **state) {
    const char *names[] = {"struct-array", "clamped-max"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const json_t *vector = vector_named("bloom.json", names[i]);
        channel = channel_from(at(vector, "channel_info"));
        secret = from_base64(text_at(vector, "viewers.0.notification_id"));
        value = from_base64(text_at(vector, "attribute.value"));
        fail_each_allocation(open_attribute);
    }
}

static void permits(UNUSED void **state) {
    input = at(vector_named("permits.json", "secretjs-several"), "permit");
    fail_each_allocation(verify_permit);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(channel_info), TEST(payloads), TEST(packets),
                                       TEST(permits)};
    json_set_alloc_funcs(__wrap_malloc, free);
    return cmocka_run_group_tests(tests, start_library, NULL) > 0;
}
