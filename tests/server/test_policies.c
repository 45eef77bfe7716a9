/* Admission, the budget, stalls and the drain, on a clock of the test's own. */
#include "server/policy/admission.h"
#include "server/policy/budget.h"
#include "server/policy/drain.h"
#include "server/policy/stalls.h"
#include "tests/support/suite.h"

#define AT(ms) (SPRY_SECOND + (ms)*SPRY_MS)
#define SERVED .is_call = true, .has_handler = true

static const struct {
    SpryArrival arrival;
    SpryAdmission admission;
} arrivals[] = {
    { { SERVED, .is_answered = true, .fits_budget = true }, SPRY_ADMIT },
    { { .has_handler = true, .intake = SPRY_INTAKE_LATE }, SPRY_REFUSE_MESSAGE_TYPE },
    { { .is_call = true, .intake = SPRY_INTAKE_LATE }, SPRY_REFUSE_UNKNOWN_METHOD },
    { { SERVED, .is_answered = true }, SPRY_REFUSE_OVER_BUDGET },
    { { SERVED, .is_oneway = true }, SPRY_AWAIT_BUDGET },
    { { SERVED, .is_answered = true, .fits_budget = true, .intake = SPRY_INTAKE_LATE }, SPRY_REFUSE_SHUTTING_DOWN },
    { { SERVED, .is_answered = true, .can_be_last = true, .fits_budget = true, .intake = SPRY_INTAKE_LATE },
      SPRY_ADMIT_AS_LAST },
    { { SERVED, .is_answered = true, .can_be_last = true, .fits_budget = true, .intake = SPRY_INTAKE_SILENCED },
      SPRY_REFUSE_SHUTTING_DOWN },
    { { SERVED, .is_oneway = true, .fits_budget = true, .intake = SPRY_INTAKE_SILENCED }, SPRY_ADMIT },
    { { SERVED, .is_oneway = true, .intake = SPRY_INTAKE_ABANDONED }, SPRY_REFUSE_SHUTTING_DOWN },
};

START_TEST(each_arrival_has_its_admission) {
    ck_assert_int_eq(spry_admit(arrivals[_i].arrival), arrivals[_i].admission);
}
END_TEST

START_TEST(oneways_time_counts_from_its_start) {
    SpryTimeLimits call = { AT(0), 100, 500, false }, oneway = { AT(0), 100, 500, true };
    ck_assert_int_eq(spry_start_deadline(&call), AT(100));
    ck_assert_int_eq(spry_answer_deadline(&call, AT(90)), AT(500));
    ck_assert_int_eq(spry_start_deadline(&oneway), SPRY_NEVER);
    ck_assert_int_eq(spry_answer_deadline(&oneway, AT(9000)), AT(9500));
}
END_TEST

START_TEST(last_eighth_of_the_budget_is_for_light_or_lone_requests) {
    enum {
        LIMIT = 8 << 20,
        TIGHT = 7 << 20
    };
    SpryBudget budget = { .limit = LIMIT };
    ck_assert(spry_budget_fits(&budget, TIGHT - 100, 100, false) && !spry_budget_fits(&budget, TIGHT, 100, false));
    ck_assert(spry_budget_fits(&budget, TIGHT, 100, true) && !spry_budget_fits(&budget, TIGHT, 100000, true));
    ck_assert(spry_budget_fits(&budget, 0, LIMIT, false) && !spry_budget_fits(&budget, 0, LIMIT + 1, true));
}
END_TEST

START_TEST(one_holder_at_a_time_may_borrow) {
    SpryBudget budget = { 0 };
    char first, second;
    ck_assert(spry_budget_borrow(&budget, &first) && spry_budget_borrow(&budget, &first));
    spry_budget_repay(&budget, &second);
    ck_assert(!spry_budget_borrow(&budget, &second));
    spry_budget_repay(&budget, &first);
    ck_assert(spry_budget_borrow(&budget, &second));
}
END_TEST

START_TEST(reader_that_takes_a_byte_now_and_then_never_stalls) {
    SpryStalls stalls = { 0 };
    for (int ms = 0; ms < 3600000; ms += 29000) {
        ck_assert_int_eq(spry_reader_deadline(&stalls, true, (uint64_t)ms, 30000, AT(ms)), AT(ms + 30000));
        ck_assert_int_eq(spry_reader_deadline(&stalls, true, (uint64_t)ms, 30000, AT(ms + 28000)), AT(ms + 30000));
    }
    ck_assert_int_eq(spry_reader_deadline(&stalls, false, 0, 30000, AT(3600000)), SPRY_NEVER);
}
END_TEST

START_TEST(sender_gets_its_time_again_only_after_a_pause_of_the_process) {
    SpryStalls stalls = { 0 };
    ck_assert_int_eq(spry_sender_deadline(&stalls, AT(0), AT(30010), 30000), AT(30000));
    ck_assert_int_eq(spry_sender_deadline(&stalls, AT(0), AT(90000), 30000), AT(120000));
    ck_assert_int_eq(spry_sender_deadline(&stalls, AT(0), AT(119000), 30000), AT(120000));
}
END_TEST

START_TEST(drain_goes_through_its_stages) {
    SpryDrain drain = { 0 };
    ck_assert_int_eq(spry_drain_advance(&drain, AT(0)), SPRY_NEVER);
    ck_assert_int_eq(spry_drain_deadline(&drain), SPRY_NEVER);
    spry_drain_stop(&drain, (SpryStopOrder){ 10000, 30000, SPRY_UNLIMITED }, AT(0));
    ck_assert_int_eq(spry_drain_advance(&drain, AT(9999)), AT(10000));
    ck_assert_int_eq(drain.stage, SPRY_DRAIN_ANNOUNCED);
    ck_assert_int_eq(spry_drain_advance(&drain, AT(10000)), AT(40000));
    ck_assert_int_eq(drain.stage, SPRY_DRAIN_CLOSING);
    ck_assert_int_eq(spry_drain_advance(&drain, AT(40000)), SPRY_NEVER);
    ck_assert_int_eq(drain.stage, SPRY_DRAIN_ABANDONING);
}
END_TEST

START_TEST(later_orders_only_bring_the_drain_forward) {
    SpryDrain drain = { 0 };
    spry_drain_stop(&drain, (SpryStopOrder){ 10000, 30000, SPRY_UNLIMITED }, AT(0));
    spry_drain_stop(&drain, (SpryStopOrder){ 10000, SPRY_UNLIMITED, SPRY_UNLIMITED }, AT(1000));
    ck_assert_int_eq(spry_drain_deadline(&drain), AT(40000));
    spry_drain_stop(&drain, (SpryStopOrder){ 10000, 5000, SPRY_UNLIMITED }, AT(1000));
    ck_assert_int_eq(spry_drain_deadline(&drain), AT(15000));
    spry_drain_stop(&drain, (SpryStopOrder){ 10000, 30000, 0 }, AT(2000));
    spry_drain_advance(&drain, AT(2000));
    ck_assert_int_eq(drain.stage, SPRY_DRAIN_ABANDONING);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_arrival_has_its_admission, 0, G_N_ELEMENTS(arrivals));
    tcase_add_test(tests, oneways_time_counts_from_its_start);
    tcase_add_test(tests, last_eighth_of_the_budget_is_for_light_or_lone_requests);
    tcase_add_test(tests, one_holder_at_a_time_may_borrow);
    tcase_add_test(tests, reader_that_takes_a_byte_now_and_then_never_stalls);
    tcase_add_test(tests, sender_gets_its_time_again_only_after_a_pause_of_the_process);
    tcase_add_test(tests, drain_goes_through_its_stages);
    tcase_add_test(tests, later_orders_only_bring_the_drain_forward);
}
