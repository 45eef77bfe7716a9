/* Which connection makes room for a new one, on a clock of the test's own. */
#include "server/policy/crowd.h"
#include "tests/support/suite.h"

static SpryCrowd crowd;
static SpryCrowdMember members[16];

static void join(int index, const char *host, SpryTime now, SpryTime idle_since, bool has_called) {
    spry_crowd_add(&crowd, &members[index], host, now);
    spry_crowd_report(&members[index], idle_since, has_called);
}

static void expect_to_go(int index, SpryTime now) {
    ck_assert_ptr_eq(spry_crowd_choose(&crowd, now), &members[index]);
    spry_crowd_remove(&crowd, &members[index]);
}

START_TEST(largest_host_gives_its_silent_and_then_its_idlest) {
    join(0, "modest", 0, 0, false);
    join(1, "greedy", 0, 2 * SPRY_SECOND, true);
    join(2, "greedy", 0, SPRY_SECOND, true);
    join(3, "greedy", 0, SPRY_NEVER, true);
    join(4, "greedy", 0, 3 * SPRY_SECOND, false);
    join(5, "greedy", 0, SPRY_NEVER, true);
    for (const int *next = (const int[]){ 4, 2, 1, 0, -1 }; *next >= 0; next++)
        expect_to_go(*next, 10 * SPRY_SECOND);
    ck_assert_ptr_null(spry_crowd_choose(&crowd, 10 * SPRY_SECOND));
}
END_TEST

START_TEST(modest_host_keeps_its_idle_while_the_largest_has_none) {
    SpryTime now = 10 * SPRY_SECOND;
    join(0, "modest", 0, 0, false);
    join(1, "modest", 0, 0, true);
    for (int i = 2; i < 12; i++)
        join(i, "greedy", now, _i ? SPRY_NEVER : now, true);
    ck_assert_ptr_null(spry_crowd_choose(&crowd, now + SPRY_MS));
    spry_crowd_report(&members[7], now - SPRY_SECOND, true);
    expect_to_go(7, now + SPRY_MS);
}
END_TEST

START_TEST(busy_host_does_not_shield_a_multitude_of_idle_ones) {
    for (int i = 0; i < 16; i++)
        join(i, i < 8 ? "busy" : (char[]){ (char)('a' + i), 0 }, 0, i < 8 ? SPRY_NEVER : 0, true);
    ck_assert_int_ge(spry_crowd_choose(&crowd, SPRY_SECOND) - members, 8);
}
END_TEST

START_TEST(newcomer_is_waited_for_before_a_caller_has_to_go) {
    join(0, "host", 0, 0, true);
    join(1, "host", SPRY_SECOND, SPRY_SECOND, false);
    ck_assert_ptr_null(spry_crowd_choose(&crowd, SPRY_SECOND + SPRY_MS));
    expect_to_go(1, 2 * SPRY_SECOND);
    expect_to_go(0, 2 * SPRY_SECOND);
    ck_assert_ptr_null(spry_crowd_choose(&crowd, 2 * SPRY_SECOND));
}
END_TEST

START_TEST(first_request_that_is_still_arriving_is_spared) {
    join(0, "host", 0, SPRY_SECOND, false);
    join(1, "host", 0, 0, true);
    expect_to_go(1, SPRY_SECOND);
}
END_TEST

START_TEST(limit_keeps_a_reserve) {
    ck_assert_uint_eq(spry_crowd_limit(1024, 24), 811);
    ck_assert_uint_eq(spry_crowd_limit(64, 24), 20);
    ck_assert_uint_eq(spry_crowd_limit(16, 24), 1);
    ck_assert_uint_gt(spry_crowd_limit(UINT64_MAX, 24), 1U << 30);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, largest_host_gives_its_silent_and_then_its_idlest);
    tcase_add_loop_test(tests, modest_host_keeps_its_idle_while_the_largest_has_none, 0, 2);
    tcase_add_test(tests, busy_host_does_not_shield_a_multitude_of_idle_ones);
    tcase_add_test(tests, newcomer_is_waited_for_before_a_caller_has_to_go);
    tcase_add_test(tests, first_request_that_is_still_arriving_is_spared);
    tcase_add_test(tests, limit_keeps_a_reserve);
}
