/* The delay of a hedge follows the method's recent calls. */
#include "client/policy/hedge.h"
#include "tests/support/suite.h"

/* Returns how many would have been hedged. */
static unsigned play(SpryHedgeDelay *delay, GRand *random, SpryTime usual, unsigned calls) {
    unsigned hedged = 0;
    while (calls--) {
        double spread = g_rand_double(random) + g_rand_double(random);
        SpryTime time = (SpryTime)((double)usual * spread) * (g_rand_int_range(random, 0, 100) ? 1 : 100);
        hedged += delay->delay && time > delay->delay;
        spry_hedge_delay_record(delay, time);
    }
    return hedged;
}

START_TEST(delay_follows_the_calls_and_few_outlast_it) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    SpryHedgeDelay delay = { 0 };
    play(&delay, random, SPRY_MS, 10);
    ck_assert_int_eq(delay.delay, 0);
    static const SpryTime usual[] = { SPRY_MS, 70 * SPRY_MS, SPRY_MS / 10, 3 * SPRY_SECOND };
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        play(&delay, random, usual[i], 4000);
        ck_assert_uint_le(play(&delay, random, usual[i], 20000), 1000);
        ck_assert_int_le(delay.delay, 3 * usual[i]);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, delay_follows_the_calls_and_few_outlast_it, 0, 5);
}
