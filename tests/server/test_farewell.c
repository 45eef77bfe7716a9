/* The stages of closing a connection, on a clock of the test's own. */
#include "server/policy/farewell.h"
#include "tests/support/suite.h"

#define AT(ms) (SPRY_SECOND + (ms)*SPRY_MS)

static SpryFarewell begun(SpryFarewellCause cause) {
    SpryFarewell farewell = { 0 };
    spry_farewell_begin(&farewell, cause, AT(0));
    return farewell;
}

START_TEST(quiet_connection_goes_in_two_lulls) {
    SpryFarewell farewell = begun(SPRY_FAREWELL_FOR_DRAIN);
    SpryTraffic traffic = { .active_at = AT(-100) };
    ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(0)), AT(150));
    ck_assert_int_eq(farewell.stage, SPRY_FAREWELL_AWAITING_LULL);
    ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(150)), AT(400));
    ck_assert_int_eq(farewell.stage, SPRY_FAREWELL_OUTPUT_ENDED);
    ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(400)), SPRY_NEVER);
    ck_assert_int_eq(farewell.stage, SPRY_FAREWELL_INPUT_ENDED);
}
END_TEST

START_TEST(caller_that_never_pauses_goes_after_its_answers) {
    SpryFarewell farewell = begun(SPRY_FAREWELL_FOR_DRAIN);
    for (int ms = 0; ms <= 14000; ms += 10) {
        SpryTraffic traffic = {
            .owes_answers = ms < 10000, .has_input = true, .active_at = AT(ms), .replied_at = AT(ms)
        };
        spry_farewell_advance(&farewell, &traffic, AT(ms));
        ck_assert_int_eq(farewell.stage, SPRY_FAREWELL_ANSWERING + (ms >= 10000) + (ms >= 12000) + (ms >= 14000));
    }
}
END_TEST

START_TEST(calls_behind_oneways_put_the_fin_off) {
    SpryFarewell farewell = begun(SPRY_FAREWELL_FOR_DRAIN);
    SpryTraffic traffic = { .has_input = true, .is_behind_on_oneways = true };
    ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(0)), AT(2000));
    traffic.replied_at = AT(1500);
    ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(2000)), AT(3500));
    ck_assert_int_eq(farewell.stage, SPRY_FAREWELL_AWAITING_LULL);
}
END_TEST

START_TEST(input_stays_open_while_ending_it_would_lose_something) {
    SpryFarewell farewell = begun(SPRY_FAREWELL_FOR_IDLING);
    SpryTraffic traffic = { .is_behind_on_oneways = _i == 0, .output_is_at_risk = _i == 1 };
    ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(3600000)), SPRY_NEVER);
    ck_assert_int_eq(farewell.stage, SPRY_FAREWELL_OUTPUT_ENDED);
}
END_TEST

START_TEST(last_request_is_waited_for_while_its_bytes_keep_coming) {
    SpryFarewell farewell = begun(SPRY_FAREWELL_FOR_DRAIN);
    for (int ms = 0; ms <= 9000; ms += 1000) {
        SpryTraffic traffic = { .is_sending_last_request = true, .active_at = AT(ms) };
        ck_assert_int_eq(spry_farewell_advance(&farewell, &traffic, AT(ms + 999)), AT(ms + 2000));
    }
}
END_TEST

START_TEST(connection_that_makes_room_hurries) {
    SpryFarewell farewell = begun(SPRY_FAREWELL_FOR_DESCRIPTOR);
    ck_assert_int_eq(spry_farewell_advance(&farewell, &(SpryTraffic){ 0 }, AT(0)), AT(20));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, last_request_is_waited_for_while_its_bytes_keep_coming);
    tcase_add_test(tests, connection_that_makes_room_hurries);
    tcase_add_test(tests, quiet_connection_goes_in_two_lulls);
    tcase_add_test(tests, caller_that_never_pauses_goes_after_its_answers);
    tcase_add_test(tests, calls_behind_oneways_put_the_fin_off);
    tcase_add_loop_test(tests, input_stays_open_while_ending_it_would_lose_something, 0, 2);
}
