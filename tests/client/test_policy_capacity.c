/* How many connections a server gets, on a clock that the test supplies. */
#include "client/policy/capacity.h"
#include "tests/support/suite.h"

#define AT(ms) ((1000 + (ms)) * SPRY_MS)
#define WAITING(ms)                                                                                                    \
    { .asked_at = AT(ms), .timeout = 30 * SPRY_SECOND, .load = 1, .is_working = true }
#define SERVED(ms)                                                                                                     \
    { .asked_at = AT(0), .answered_at = AT(ms), .is_working = true }

/* A second connection waits from `ms`, the first yields, and the reply comes `delay_ms` later. Returns when. */
static SpryTime take_place(SpryCapacity *capacity, int ms, int delay_ms) {
    SpryLinkUsage links[] = { SERVED(1), WAITING(ms) };
    SpryCapacityDecision first = spry_capacity_review(capacity, links, 2, AT(ms));
    ck_assert_int_eq(first.yielding, -1);
    ck_assert_int_eq(spry_capacity_review(capacity, links, 2, first.again_at).yielding, 0);
    spry_capacity_on_yielded(capacity, first.again_at);
    SpryTime now = first.again_at + delay_ms * SPRY_MS;
    spry_capacity_on_first_reply(capacity, &links[1], 0, now);
    return now;
}

START_TEST(prompt_replies_show_the_limit_for_a_time_that_doubles) {
    SpryCapacity capacity = { 0 };
    ck_assert_uint_eq(spry_capacity_limit(&capacity, take_place(&capacity, 0, 1)), UINT_MAX);
    for (int i = 0; i < 10; i++) {
        SpryTime end = take_place(&capacity, 100000 * (i + 1), 1) + MIN(1 << i, 60) * SPRY_SECOND;
        ck_assert_uint_eq(spry_capacity_limit(&capacity, end - 1), 1);
        ck_assert_uint_eq(spry_capacity_limit(&capacity, end), UINT_MAX);
    }
}
END_TEST

START_TEST(slow_calls_set_no_limit) {
    SpryCapacity capacity = { 0 };
    for (int i = 0; i < 10; i++) {
        capacity.reply_time = 5 * SPRY_MS;
        ck_assert_uint_eq(spry_capacity_limit(&capacity, take_place(&capacity, 10000 * i, 2000)), UINT_MAX);
    }
}
END_TEST

START_TEST(reply_beyond_the_limit_lifts_it) {
    SpryCapacity capacity = { 0 };
    take_place(&capacity, 0, 1);
    SpryTime now = take_place(&capacity, 1000, 1);
    ck_assert_uint_eq(spry_capacity_limit(&capacity, now), 1);
    spry_capacity_on_first_reply(&capacity, &(SpryLinkUsage){ .asked_at = now }, 1, now + 1);
    ck_assert_uint_eq(spry_capacity_limit(&capacity, now + 1), UINT_MAX);
}
END_TEST

START_TEST(calls_that_are_all_slow_cost_no_connection) {
    SpryCapacity capacity = { 0 };
    SpryLinkUsage links[] = { WAITING(0), WAITING(1) };
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 2, AT(999)).yielding, -1);
    links[0].answered_at = AT(1000);
    spry_capacity_on_first_reply(&capacity, &links[0], 0, AT(1000));
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 2, AT(1500)).yielding, -1);
}
END_TEST

START_TEST(idle_connection_yields_first_and_well_before_the_deadline) {
    SpryCapacity capacity = { 0 };
    SpryLinkUsage links[] = { SERVED(0), SERVED(0), SERVED(0), WAITING(0) };
    links[0].is_pinned = true;
    links[1].load = 1;
    links[3].timeout = 80 * SPRY_MS;
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 4, AT(20)).yielding, 2);
}
END_TEST

START_TEST(connection_that_a_full_backlog_ignores_is_given_up) {
    SpryCapacity capacity = { 0 };
    SpryLinkUsage links[] = { WAITING(0), { .dialled_at = AT(0), .ahead = 1 } };
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 2, AT(99)).yielding, -1);
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 2, AT(100)).yielding, 1);
    links[1].ahead = 0;
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 2, AT(4000)).yielding, -1);
}
END_TEST

START_TEST(lost_connection_pauses_growth_but_not_reconnecting) {
    SpryCapacity capacity;
    spry_capacity_init(&capacity, 1);
    ck_assert(spry_capacity_allows_another(&capacity, 3, 4, AT(0)));
    ck_assert(!spry_capacity_allows_another(&capacity, 4, 4, AT(0)));
    spry_capacity_on_lost_link(&capacity, AT(0));
    ck_assert(!spry_capacity_allows_another(&capacity, 1, 4, AT(499)));
    ck_assert(spry_capacity_allows_another(&capacity, 0, 4, AT(0)));
    ck_assert(spry_capacity_allows_another(&capacity, 1, 4, AT(1000)));
}
END_TEST

START_TEST(bound_follows_what_the_server_serves_and_the_descriptors) {
    SpryCapacityBounds bounds = { .eager = 4, .most = 128, .in_process = 4, .descriptors = 65536 };
    ck_assert_uint_eq(spry_capacity_bound(&(SpryCapacity){ .served = 1 }, &bounds, 4), 6);
    ck_assert_uint_eq(spry_capacity_bound(&(SpryCapacity){ .served = 10 }, &bounds, 4), 22);
    ck_assert_uint_eq(spry_capacity_bound(&(SpryCapacity){ .served = 100 }, &bounds, 4), 128);
    bounds.descriptors = 1024;
    bounds.in_process = 120;
    ck_assert_uint_eq(spry_capacity_bound(&(SpryCapacity){ .served = 100 }, &bounds, 10), 18);
    bounds.in_process = 500;
    ck_assert_uint_eq(spry_capacity_bound(&(SpryCapacity){ .served = 100 }, &bounds, 1), 4);
}
END_TEST

START_TEST(connection_with_a_oneway_is_no_surplus_nor_is_the_last) {
    SpryLinkUsage links[] = { SERVED(0), SERVED(0) };
    links[0].is_pinned = true;
    ck_assert_int_eq(spry_capacity_find_surplus(links, 2, AT(60000)).yielding, 1);
    ck_assert_int_eq(spry_capacity_find_surplus(links + 1, 1, AT(60000)).yielding, -1);
}
END_TEST

START_TEST(call_gets_its_usual_time_unless_the_server_may_serve_only_one) {
    SpryCapacity capacity = { .served = _i == 1 ? 2 : 1 };
    SpryLinkUsage links[] = { SERVED(0), SERVED(0), WAITING(0) };
    links[0].is_pinned = links[1].is_pinned = _i == 2;
    links[2].expected = 400 * SPRY_MS;
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 3, AT(0)).again_at, _i ? AT(500) : AT(100));
}
END_TEST

START_TEST(connection_of_oneways_costs_another_only_if_its_scout_has_no_reply) {
    SpryCapacity capacity = { 0 };
    SpryLinkUsage links[] = { SERVED(0), WAITING(0) };
    links[1].has_only_oneways = true;
    SpryCapacityDecision decision = spry_capacity_review(&capacity, links, 2, AT(500));
    ck_assert(decision.wants_scout && decision.yielding < 0);
    spry_capacity_on_scout(&capacity, AT(500));
    decision = spry_capacity_review(&capacity, links, 2, AT(550));
    ck_assert(!decision.wants_scout && decision.yielding < 0);
    links[1].is_overtaken = _i;
    ck_assert_int_eq(spry_capacity_review(&capacity, links, 2, AT(5000)).yielding, _i ? -1 : 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, connection_of_oneways_costs_another_only_if_its_scout_has_no_reply, 0, 2);
    tcase_add_loop_test(tests, call_gets_its_usual_time_unless_the_server_may_serve_only_one, 0, 3);
    tcase_add_test(tests, bound_follows_what_the_server_serves_and_the_descriptors);
    tcase_add_test(tests, connection_with_a_oneway_is_no_surplus_nor_is_the_last);
    tcase_add_test(tests, prompt_replies_show_the_limit_for_a_time_that_doubles);
    tcase_add_test(tests, slow_calls_set_no_limit);
    tcase_add_test(tests, reply_beyond_the_limit_lifts_it);
    tcase_add_test(tests, calls_that_are_all_slow_cost_no_connection);
    tcase_add_test(tests, idle_connection_yields_first_and_well_before_the_deadline);
    tcase_add_test(tests, connection_that_a_full_backlog_ignores_is_given_up);
    tcase_add_test(tests, lost_connection_pauses_growth_but_not_reconnecting);
}
