/* The pace against simulated servers, on a simulated clock. */
#include "net/pace.h"
#include "support.h"

#define REQUESTS 1000
#define ROUND_TRIP (3 * MILLISECOND)

/* nginx's leaky bucket, in front of backends of which some answer only 503. */
struct server {
    uint64_t interval, burst;
    unsigned sick_percent;
    enum refusal refusal;
    uint64_t drained_at;
    uint32_t dice;
};

static enum refusal answer(struct server *server, uint64_t now) {
    server->dice = server->dice * 1664525 + 1013904223;
    if ((server->dice >> 16) % 100 < server->sick_percent)
        return REFUSAL_UNSURE;
    if (server->drained_at > now + server->burst * server->interval)
        return server->refusal;
    server->drained_at = (server->drained_at > now ? server->drained_at : now) + server->interval;
    return REFUSAL_NONE;
}

/* Sends until `count` requests were answered, and returns how many more were refused. */
static unsigned run(struct pace *pace, struct server *server, unsigned count, uint64_t *now) {
    unsigned refused = 0;
    while (count > 0) {
        struct pace_turn turn = pace_take_turn(pace, *now);
        enum refusal refusal = answer(server, turn.time);
        *now = turn.time + ROUND_TRIP;
        pace_note(pace, turn, refusal, 0, *now);
        refused += refusal != REFUSAL_NONE;
        count -= refusal == REFUSAL_NONE;
    }
    return refused;
}

static void comes_close_to_any_rate(void **state) {
    (void)state;
    static const uint64_t milliseconds[] = {20, 50, 200, 1000, 2000};
    for (size_t i = 0; i < 4 * sizeof(milliseconds) / sizeof(*milliseconds); i++) {
        struct server server = {.interval = milliseconds[i / 4] * MILLISECOND,
                                .burst = i & 1 ? 20 : 0,
                                .refusal = i & 2 ? REFUSAL_LIMIT : REFUSAL_UNSURE};
        struct pace *pace = pace_acquire("node");
        uint64_t now = 0;
        assert_true(run(pace, &server, REQUESTS, &now) < REQUESTS / 10);
        assert_true(now < REQUESTS * server.interval * 13 / 10);
        pace_release(pace);
    }
}

static void recovers_once_a_limit_is_lifted(void **state) {
    (void)state;
    struct pace *pace = pace_acquire("node");
    uint64_t now = 0;
    run(pace, &(struct server){.interval = SECOND, .refusal = REFUSAL_LIMIT}, 100, &now);
    run(pace, &(struct server){0}, 300, &now);
    uint64_t start = now;
    run(pace, &(struct server){0}, REQUESTS, &now);
    assert_int_equal(now - start, REQUESTS * ROUND_TRIP);
    pace_release(pace);
}

static void a_sick_backend_is_not_taken_for_a_rate_limit(void **state) {
    (void)state;
    for (unsigned percent = 10; percent <= 40; percent += 10) {
        struct pace *pace = pace_acquire("node");
        uint64_t now = 0;
        run(pace, &(struct server){.sick_percent = percent}, REQUESTS, &now);
        assert_true(now < REQUESTS * SECOND / 4);
        pace_release(pace);
    }
}

static void an_outage_leaves_no_slow_pace_behind(void **state) {
    (void)state;
    struct pace *pace = pace_acquire("node");
    uint64_t now = 0;
    for (unsigned i = 0; i < 100; i++) {
        struct pace_turn turn = pace_take_turn(pace, now);
        now = turn.time + ROUND_TRIP;
        pace_note(pace, turn, REFUSAL_UNSURE, 0, now);
    }
    uint64_t start = now;
    run(pace, &(struct server){0}, 100, &now);
    assert_true(now - start < 10 * SECOND);
    pace_release(pace);
}

static void a_refusal_holds_every_user_of_that_endpoint_and_no_other(void **state) {
    (void)state;
    struct pace *first = pace_acquire("node"), *second = pace_acquire("node");
    struct pace *other = pace_acquire("other node");
    struct pace_turn refused = pace_take_turn(first, 0), waiting = pace_take_turn(second, 0);
    pace_note(first, refused, REFUSAL_LIMIT, MINUTE, SECOND);
    assert_false(pace_turn_holds(second, waiting));
    assert_int_equal(pace_take_turn(second, SECOND).time, SECOND + MINUTE);
    assert_int_equal(pace_take_turn(other, SECOND).time, SECOND);
    pace_release(first);
    pace_release(second);
    pace_release(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comes_close_to_any_rate),
        cmocka_unit_test(recovers_once_a_limit_is_lifted),
        cmocka_unit_test(a_sick_backend_is_not_taken_for_a_rate_limit),
        cmocka_unit_test(an_outage_leaves_no_slow_pace_behind),
        cmocka_unit_test(a_refusal_holds_every_user_of_that_endpoint_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
