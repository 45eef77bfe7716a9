/* When a server is ejected and taken back, on a clock that the test supplies. */
#include "client/policy/health.h"
#include "tests/support/suite.h"

#define AT(ms) ((1000 + (ms)) * SPRY_MS)

/* Jitter takes up to half of it. */
static void expect_left_out(const SpryHealth *health, SpryTime now, SpryTime time) {
    bool is_failing = spry_health_is_failing(health);
    ck_assert_int_eq(spry_health_state(health, now + time / 2 - 1),
                     is_failing ? SPRY_HEALTH_EJECTED : SPRY_HEALTH_PAUSED);
    ck_assert_int_eq(spry_health_state(health, now + time), is_failing ? SPRY_HEALTH_PROBING : SPRY_HEALTH_GOOD);
}

START_TEST(ejection_doubles_with_each_failed_probe_until_a_reply) {
    SpryHealth health;
    spry_health_init(&health, 1, 0);
    SpryTime now = AT(0);
    for (int i = 0; i < 400; i++) {
        SpryTime time = MIN(100 * SPRY_MS << MIN(i, 10), 10 * SPRY_SECOND);
        spry_health_observe(&health, SPRY_HEALTH_FAILED, now);
        ck_assert(spry_health_is_failing(&health));
        expect_left_out(&health, now, time);
        ck_assert(!spry_health_allows_last_resort(&health, now));
        ck_assert(spry_health_allows_last_resort(&health, now + MIN(time / 2, SPRY_SECOND)));
        now += time;
    }
    spry_health_on_reply(&health, now);
    ck_assert_int_eq(spry_health_state(&health, now), SPRY_HEALTH_GOOD);
    spry_health_observe(&health, SPRY_HEALTH_FAILED, now);
    expect_left_out(&health, now, 100 * SPRY_MS);
}
END_TEST

START_TEST(connections_that_fail_together_are_one_failure) {
    SpryHealth health;
    spry_health_init(&health, 1, 0);
    for (int i = 0; i < 4; i++)
        spry_health_observe(&health, SPRY_HEALTH_FAILED, AT(i));
    expect_left_out(&health, AT(0), 100 * SPRY_MS);
}
END_TEST

START_TEST(calls_that_time_out_together_are_one_failure) {
    SpryHealth health;
    spry_health_init(&health, 1, 0);
    for (int i = 0; i < 6; i++)
        ck_assert(spry_health_on_timeout(&health, AT(i), AT(200 + i)));
    expect_left_out(&health, AT(205), 4 * SPRY_SECOND);
    ck_assert(spry_health_allows_last_resort(&health, AT(205)));
    ck_assert(spry_health_on_timeout(&health, AT(5000), AT(5200)));
    expect_left_out(&health, AT(5200), 8 * SPRY_SECOND);
    ck_assert(spry_health_on_timeout(&health, AT(20000), AT(50000)));
    expect_left_out(&health, AT(50000), 60 * SPRY_SECOND);
    spry_health_observe(&health, SPRY_HEALTH_HUNG_UP, AT(51000));
    expect_left_out(&health, AT(51000), 100 * SPRY_MS);
}
END_TEST

START_TEST(timeout_among_replies_is_no_failure) {
    SpryHealth health;
    spry_health_init(&health, 1, 0);
    spry_health_on_reply(&health, AT(100));
    ck_assert(!spry_health_on_timeout(&health, AT(0), AT(200)));
    ck_assert_int_eq(spry_health_state(&health, AT(200)), SPRY_HEALTH_GOOD);
}
END_TEST

START_TEST(rejection_only_pauses) {
    SpryHealth health;
    spry_health_init(&health, 1, 0);
    spry_health_observe(&health, SPRY_HEALTH_OVERLOADED, AT(0));
    expect_left_out(&health, AT(0), 50 * SPRY_MS);
    spry_health_observe(&health, SPRY_HEALTH_DRAINING, AT(100));
    expect_left_out(&health, AT(100), 500 * SPRY_MS);
    ck_assert(!spry_health_is_failing(&health) && spry_health_allows_last_resort(&health, AT(100)));

    SpryTime end = spry_health_next_change(&health, AT(100));
    ck_assert_int_eq(spry_health_state(&health, end - 1), SPRY_HEALTH_PAUSED);
    ck_assert_int_eq(spry_health_state(&health, end), SPRY_HEALTH_GOOD);
    ck_assert_int_eq(spry_health_next_change(&health, end), SPRY_NEVER);
}
END_TEST

static SpryTime first_change(uint64_t seed) {
    SpryHealth health;
    spry_health_init(&health, seed, 0);
    spry_health_observe(&health, SPRY_HEALTH_FAILED, AT(0));
    return spry_health_next_change(&health, AT(0));
}

START_TEST(seed_alone_decides_the_jitter) {
    ck_assert_int_eq(first_change(1), first_change(1));
    ck_assert_int_ne(first_change(1), first_change(2));
}
END_TEST

START_TEST(nothing_shortens_the_wait_that_a_server_has_asked_for) {
    SpryHealth health;
    spry_health_init(&health, 1, 0);
    spry_health_hold(&health, 10 * SPRY_SECOND, AT(0));
    spry_health_hold(&health, SPRY_SECOND, AT(1));
    spry_health_observe(&health, SPRY_HEALTH_FAILED, AT(2));
    ck_assert(!spry_health_allows_last_resort(&health, AT(9999)));
    spry_health_on_reply(&health, AT(3));
    ck_assert(!spry_health_allows_last_resort(&health, AT(9999)));
    ck_assert_int_eq(spry_health_state(&health, AT(9999)), SPRY_HEALTH_PAUSED);
    ck_assert_int_eq(spry_health_state(&health, AT(12000)), SPRY_HEALTH_GOOD);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, nothing_shortens_the_wait_that_a_server_has_asked_for);
    tcase_add_test(tests, ejection_doubles_with_each_failed_probe_until_a_reply);
    tcase_add_test(tests, connections_that_fail_together_are_one_failure);
    tcase_add_test(tests, calls_that_time_out_together_are_one_failure);
    tcase_add_test(tests, timeout_among_replies_is_no_failure);
    tcase_add_test(tests, rejection_only_pauses);
    tcase_add_test(tests, seed_alone_decides_the_jitter);
}
