/* Which failed calls are sent again, and how many. */
#include "client/policy/retry.h"
#include "tests/support/suite.h"

static const SpryFailedCall overloaded = { SPRY_ERROR_OVERLOADED, true, .attempts = 1, .has_untried_server = true };

static SpryRetries defaults(void) {
    SpryRetries retries;
    spry_retries_init(&retries, 3, 10, 4);
    return retries;
}

static unsigned spend_all(SpryRetries *retries) {
    unsigned count = 0;
    while (spry_retries_allow(retries, &overloaded, &(unsigned){ 0 }))
        count++;
    return count;
}

/* How often a call is sent that always fails so. */
static uint32_t attempts_of(SpryRetries retries, SpryFailedCall call) {
    for (call.attempts = 1; spry_retries_allow(&retries, &call, &(unsigned){ 0 });)
        call.attempts++;
    return call.attempts;
}

START_TEST(only_a_call_that_is_safe_to_repeat_is_retried) {
    static const struct {
        SpryFailedCall call;
        uint32_t attempts, without_budget;
    } cases[] = {
        { { .code = SPRY_ERROR_TRANSPORT }, 1, 1 },
        { { .code = SPRY_ERROR_TRANSPORT, .is_idempotent = true }, 4, 1 },
        { { .code = SPRY_ERROR_PROTOCOL, .is_idempotent = true }, 1, 1 },
        { { .code = SPRY_ERROR_TRANSPORT, .not_run = true }, 4, 4 },
        { { .code = SPRY_ERROR_TRANSPORT, .not_run = true, .was_cut_off = true }, 5, 5 },
        { { .code = SPRY_ERROR_OVERLOADED, .not_run = true }, 1, 1 },
        { { .code = SPRY_ERROR_OVERLOADED, .not_run = true, .has_untried_server = true }, 4, 1 },
        { { .code = SPRY_ERROR_SHUTTING_DOWN, .not_run = true }, 8, 8 },
    };
    SpryRetries spent = defaults(), forbidden;
    spend_all(&spent);
    spry_retries_init(&forbidden, 0, 10, 4);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert_uint_eq(attempts_of(defaults(), cases[i].call), cases[i].attempts);
        ck_assert_uint_eq(attempts_of(spent, cases[i].call), cases[i].without_budget);
        ck_assert_uint_eq(attempts_of(forbidden, cases[i].call), 1);
    }
}
END_TEST

START_TEST(fleet_in_trouble_gets_a_tenth_more) {
    SpryRetries retries = defaults();
    ck_assert_uint_eq(spend_all(&retries), 100);
    unsigned allowed = 0;
    for (int i = 0; i < 100000; i++) {
        spry_retries_on_call(&retries, 1);
        allowed += spend_all(&retries);
    }
    ck_assert_uint_eq(allowed, 10000);
}
END_TEST

START_TEST(savings_grow_with_the_calls_in_flight_and_then_stay) {
    SpryRetries retries = defaults();
    for (int i = 0; i < 100000; i++)
        spry_retries_on_call(&retries, 500);
    spry_retries_on_call(&retries, 1);
    ck_assert_uint_eq(spend_all(&retries), 500);
}
END_TEST

/* Returns whether the call has got past that many draining servers. */
static bool gets_past(SpryRetries *retries, uint32_t refusals, unsigned *loans) {
    SpryFailedCall call = { SPRY_ERROR_SHUTTING_DOWN, true, .attempts = 1 };
    while (call.attempts <= refusals && spry_retries_allow(retries, &call, loans))
        call.attempts++;
    return call.attempts > refusals;
}

static const unsigned loads[] = { 1, 30, 5000 };

START_TEST(every_kind_of_repeat_together_stays_under_a_fifth) {
    SpryRetries retries = defaults();
    unsigned repeats = 0;
    const unsigned calls = 500000;
    for (unsigned i = 0; i < calls; i++) {
        spry_retries_on_call(&retries, loads[_i]);
        for (; spry_retries_allow_hedge(&retries, 1); repeats++)
            spry_retries_on_hedge(&retries);
        gets_past(&retries, 100, &repeats);
        repeats += i % 1000 ? 0 : spend_all(&retries);
    }
    ck_assert_uint_le(repeats, calls / 5);
}
END_TEST

START_TEST(restarts_lose_nothing_however_many_follow) {
    SpryRetries retries = defaults();
    spend_all(&retries);
    for (int restart = 0; restart < 20; restart++) {
        unsigned loans = 0;
        for (unsigned i = 1; i <= loads[_i]; i++)
            spry_retries_on_call(&retries, i);
        for (unsigned i = 0; i < loads[_i]; i++)
            ck_assert(gets_past(&retries, 2, &loans));
        spry_retries_on_answer(&retries, loans);
    }
}
END_TEST

START_TEST(hedges_leave_half_of_the_savings_to_retries) {
    SpryRetries retries = defaults();
    ck_assert(!spry_retries_allow_hedge(&retries, 4));
    while (spry_retries_allow_hedge(&retries, 1))
        spry_retries_on_hedge(&retries);
    ck_assert_uint_eq(spend_all(&retries), 50);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_kind_of_repeat_together_stays_under_a_fifth, 0, G_N_ELEMENTS(loads));
    tcase_add_loop_test(tests, restarts_lose_nothing_however_many_follow, 0, G_N_ELEMENTS(loads));
    tcase_add_test(tests, hedges_leave_half_of_the_savings_to_retries);
    tcase_add_test(tests, only_a_call_that_is_safe_to_repeat_is_retried);
    tcase_add_test(tests, fleet_in_trouble_gets_a_tenth_more);
    tcase_add_test(tests, savings_grow_with_the_calls_in_flight_and_then_stay);
}
