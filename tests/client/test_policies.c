/* The decisions about turns and lingering, on a clock that the test supplies. */
#include "client/policy/capacity.h"
#include "client/policy/linger.h"
#include "tests/support/suite.h"

#define AT(ms) ((1000 + (ms)) * SPRY_MS)
#define WAITING(ms)                                                                                                    \
    { .asked_at = AT(ms), .timeout = 30 * SPRY_SECOND, .load = 1, .is_working = true }
#define SERVED(ms)                                                                                                     \
    { .asked_at = AT(0), .answered_at = AT(ms), .is_working = true }

/* A second connection waits from `ms`, the first yields, and the reply comes `delay_ms` later. Returns when. */
static SpryTime take_turn(SpryTurns *turns, int ms, int delay_ms) {
    SprySeat seats[] = { SERVED(1), WAITING(ms) };
    SpryTurnsDecision first = spry_turns_review(turns, seats, 2, AT(ms));
    ck_assert_int_eq(first.yielding, -1);
    ck_assert_int_eq(spry_turns_review(turns, seats, 2, first.again_at).yielding, 0);
    turns->vacated_at = first.again_at;
    SpryTime now = first.again_at + delay_ms * SPRY_MS;
    spry_turns_on_first_reply(turns, &seats[1], 0, now);
    return now;
}

START_TEST(prompt_replies_show_the_limit_for_a_time_that_doubles) {
    SpryTurns turns = { 0 };
    ck_assert_uint_eq(spry_turns_limit(&turns, take_turn(&turns, 0, 1)), UINT_MAX);
    for (int i = 0; i < 10; i++) {
        SpryTime end = take_turn(&turns, 100000 * (i + 1), 1) + MIN(1 << i, 60) * SPRY_SECOND;
        ck_assert_uint_eq(spry_turns_limit(&turns, end - 1), 1);
        ck_assert_uint_eq(spry_turns_limit(&turns, end), UINT_MAX);
    }
}
END_TEST

START_TEST(slow_calls_set_no_limit) {
    SpryTurns turns = { 0 };
    for (int i = 0; i < 10; i++) {
        turns.reply_time = 5 * SPRY_MS;
        ck_assert_uint_eq(spry_turns_limit(&turns, take_turn(&turns, 10000 * i, 2000)), UINT_MAX);
    }
}
END_TEST

START_TEST(reply_beyond_the_limit_lifts_it) {
    SpryTurns turns = { 0 };
    take_turn(&turns, 0, 1);
    SpryTime now = take_turn(&turns, 1000, 1);
    ck_assert_uint_eq(spry_turns_limit(&turns, now), 1);
    spry_turns_on_first_reply(&turns, &(SprySeat){ .asked_at = now }, 1, now + 1);
    ck_assert_uint_eq(spry_turns_limit(&turns, now + 1), UINT_MAX);
}
END_TEST

START_TEST(calls_that_are_all_slow_cost_no_connection) {
    SpryTurns turns = { 0 };
    SprySeat seats[] = { WAITING(0), WAITING(1) };
    ck_assert_int_eq(spry_turns_review(&turns, seats, 2, AT(999)).yielding, -1);
    seats[0].answered_at = AT(1000);
    spry_turns_on_first_reply(&turns, &seats[0], 0, AT(1000));
    ck_assert_int_eq(spry_turns_review(&turns, seats, 2, AT(1500)).yielding, -1);
}
END_TEST

START_TEST(idle_connection_yields_first_and_well_before_the_deadline) {
    SpryTurns turns = { 0 };
    SprySeat seats[] = { SERVED(0), SERVED(0), SERVED(0), WAITING(0) };
    seats[0].is_pinned = true;
    seats[1].load = 1;
    seats[3].timeout = 80 * SPRY_MS;
    ck_assert_int_eq(spry_turns_review(&turns, seats, 4, AT(20)).yielding, 2);
}
END_TEST

START_TEST(connection_that_a_full_backlog_ignores_is_given_up) {
    SpryTurns turns = { 0 };
    SprySeat seats[] = { WAITING(0), { .dialled_at = AT(0), .ahead = 1 } };
    ck_assert_int_eq(spry_turns_review(&turns, seats, 2, AT(99)).yielding, -1);
    ck_assert_int_eq(spry_turns_review(&turns, seats, 2, AT(100)).yielding, 1);
    seats[1].ahead = 0;
    ck_assert_int_eq(spry_turns_review(&turns, seats, 2, AT(4000)).yielding, -1);
}
END_TEST

START_TEST(lingering_lasts_while_the_peer_reads) {
    SpryLinger linger = { 0 };
    for (int i = 0; i < 10; i++)
        ck_assert(spry_linger_review(&linger, (SpryLingerPeer){ .acknowledged = (uint64_t)i }, AT(50000 * i)));
    ck_assert(!spry_linger_review(&linger, (SpryLingerPeer){ .acknowledged = 9 }, AT(50000 * 9 + 60000)));
}
END_TEST

START_TEST(peer_that_has_all_is_left_once_it_closes_or_is_quiet) {
    SpryLinger linger = { 0 };
    SpryLingerPeer peer = { .has_all = true };
    ck_assert_int_eq(spry_linger_review(&linger, peer, AT(0)), AT(1000));
    peer.heard_at = AT(900);
    ck_assert_int_eq(spry_linger_review(&linger, peer, AT(1000)), AT(1900));
    ck_assert_int_eq(spry_linger_review(&linger, peer, AT(1900)), 0);
    peer.has_closed = true;
    ck_assert_int_eq(spry_linger_review(&(SpryLinger){ 0 }, peer, AT(900)), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, prompt_replies_show_the_limit_for_a_time_that_doubles);
    tcase_add_test(tests, slow_calls_set_no_limit);
    tcase_add_test(tests, reply_beyond_the_limit_lifts_it);
    tcase_add_test(tests, calls_that_are_all_slow_cost_no_connection);
    tcase_add_test(tests, idle_connection_yields_first_and_well_before_the_deadline);
    tcase_add_test(tests, connection_that_a_full_backlog_ignores_is_given_up);
    tcase_add_test(tests, lingering_lasts_while_the_peer_reads);
    tcase_add_test(tests, peer_that_has_all_is_left_once_it_closes_or_is_quiet);
}
