/* Which endpoints count as one operator, and so cannot confirm each other. */
#include "net/address.h"
#include "support.h"

static bool same_operator(const char *one, const char *other) {
    struct address *a = address_new(one), *b = address_new(other);
    bool same = strcmp(a->operator_key, b->operator_key) == 0;
    address_free(a);
    address_free(b);
    return same;
}

static void hosts_of_one_domain(void **state UNUSED) {
    assert_true(same_operator("https://rpc.example.org", "https://a.b.example.org.:8443/x"));
    assert_true(same_operator("https://example.co.uk", "https://rpc.example.co.uk"));
    assert_true(same_operator("http://127.0.0.1:1", "http://127.0.0.1:1/other"));
}

static void hosts_that_share_only_a_public_suffix(void **state UNUSED) {
    assert_false(same_operator("https://rpc.one.org", "https://rpc.other.org"));
    assert_false(same_operator("https://rpc.one.co.uk", "https://rpc.other.co.uk"));
    assert_false(same_operator("http://127.0.0.1:1", "http://127.0.0.1:2"));
    assert_false(same_operator("http://localhost:1", "http://localhost:2"));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(hosts_of_one_domain),
                                       TEST(hosts_that_share_only_a_public_suffix)};
    return cmocka_run_group_tests(tests, start_library, NULL);
}
