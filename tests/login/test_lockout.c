/* When a secret may be tried, on a supplied clock. */
#include "client/policy/lockout.h"
#include "tests/support/suite.h"

enum {
    SECRET = 7,
    SERVERS = 50,
};

static SpryLockout lockout;
static SpryLoginRecord servers[SERVERS];
static SpryTime now = SPRY_SECOND, until;

static SpryLockoutAdvice ask(int server) {
    return spry_lockout_ask(&lockout, &servers[server], SECRET, now, &until);
}

static bool attempt(int server, SpryLoginOutcome outcome) {
    bool goes = ask(server) == SPRY_LOCKOUT_GO;
    if (goes)
        spry_lockout_end(&lockout, &servers[server], SECRET, outcome, now);
    return goes;
}

static unsigned count_attempts(int fleet, SpryTime duration) {
    unsigned attempts = 0;
    for (SpryTime end = now + duration; now < end; now += SPRY_SECOND)
        for (int server = 0; server < fleet; server++)
            attempts += attempt(server, SPRY_LOGIN_REFUSED);
    return attempts;
}

START_TEST(wrong_secret_is_tried_four_times_in_half_an_hour) {
    ck_assert_uint_eq(count_attempts(1, 1800 * SPRY_SECOND), 4);
    ck_assert_uint_eq(count_attempts(1, 3600 * SPRY_SECOND), 2);
}
END_TEST

START_TEST(fleet_does_not_multiply_the_attempts) {
    ck_assert_uint_eq(count_attempts(SERVERS, SPRY_SECOND), 2);
    ck_assert_uint_le(count_attempts(SERVERS, 1800 * SPRY_SECOND), 6);
}
END_TEST

START_TEST(new_secret_is_tried_at_once) {
    count_attempts(SERVERS, 1800 * SPRY_SECOND);
    ck_assert_int_eq(ask(0), SPRY_LOCKOUT_HOLD);
    ck_assert_int_eq(spry_lockout_ask(&lockout, &servers[0], SECRET + 1, now, &until), SPRY_LOCKOUT_GO);
}
END_TEST

START_TEST(servers_that_refuse_do_not_keep_the_others_out) {
    ck_assert(attempt(0, SPRY_LOGIN_REFUSED));
    ck_assert(attempt(2, SPRY_LOGIN_ACCEPTED));
    ck_assert(attempt(1, SPRY_LOGIN_REFUSED));
    count_attempts(2, 3600 * SPRY_SECOND);
    ck_assert(attempt(3, SPRY_LOGIN_ACCEPTED));
    ck_assert_int_eq(ask(0), SPRY_LOCKOUT_HOLD);
}
END_TEST

START_TEST(one_login_goes_ahead_until_the_secret_is_proven) {
    ck_assert_int_eq(ask(0), SPRY_LOCKOUT_GO);
    ck_assert_int_eq(ask(0), SPRY_LOCKOUT_WAIT);
    ck_assert_int_eq(ask(1), SPRY_LOCKOUT_WAIT);
    now = until; /* The first server may be frozen. */
    ck_assert_int_eq(ask(0), SPRY_LOCKOUT_WAIT);
    ck_assert(attempt(1, SPRY_LOGIN_ACCEPTED));
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(ask(2), SPRY_LOCKOUT_GO);
    now += 60 * SPRY_SECOND; /* The password may have been changed since. */
    ck_assert_int_eq(ask(3), SPRY_LOCKOUT_GO);
    ck_assert_int_eq(ask(3), SPRY_LOCKOUT_WAIT);
}
END_TEST

START_TEST(login_that_breaks_off_is_no_refusal) {
    for (int i = 0; i < 10; i++)
        ck_assert(attempt(0, SPRY_LOGIN_BROKE_OFF));
}
END_TEST

/* The server closes so long after the login's start, or after the password. Says whether it got that. */
static bool hang_up(SpryTime after, bool awaits_password) {
    if (ask(0) != SPRY_LOCKOUT_GO)
        return false;
    SpryTime delay = lockout.delay, took = after + (awaits_password ? delay : 0);
    bool is_refusal =
        spry_lockout_judge_hang_up(&lockout, SECRET, (SpryHangUp){ delay, took, 5 * SPRY_SECOND, took > delay });
    spry_lockout_end(&lockout, &servers[0], SECRET, is_refusal ? SPRY_LOGIN_REFUSED : SPRY_LOGIN_BROKE_OFF, now);
    return took > delay;
}

static const SpryTime hang_up_times[] = { SPRY_MS, 300 * SPRY_MS, SPRY_SECOND, 3 * SPRY_SECOND };

START_TEST(server_that_refuses_by_closing_gets_four_tries_in_half_an_hour) {
    unsigned attempts = 0;
    for (int second = 0; second < 1800; second++, now += SPRY_SECOND)
        attempts += hang_up(hang_up_times[_i], true);
    ck_assert_uint_eq(attempts, 4);
}
END_TEST

START_TEST(server_that_closes_in_any_case_has_not_refused) {
    for (int i = 0; i < 10; i++)
        hang_up(hang_up_times[_i], false);
    ck_assert_int_le(lockout.delay, 2500 * SPRY_MS);
    ck_assert(attempt(0, SPRY_LOGIN_ACCEPTED));
    ck_assert_int_eq(lockout.delay, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, wrong_secret_is_tried_four_times_in_half_an_hour);
    tcase_add_test(tests, fleet_does_not_multiply_the_attempts);
    tcase_add_test(tests, new_secret_is_tried_at_once);
    tcase_add_test(tests, servers_that_refuse_do_not_keep_the_others_out);
    tcase_add_test(tests, one_login_goes_ahead_until_the_secret_is_proven);
    tcase_add_test(tests, login_that_breaks_off_is_no_refusal);
    tcase_add_loop_test(tests, server_that_refuses_by_closing_gets_four_tries_in_half_an_hour, 0, 3);
    tcase_add_loop_test(tests, server_that_closes_in_any_case_has_not_refused, 0, G_N_ELEMENTS(hang_up_times));
}
