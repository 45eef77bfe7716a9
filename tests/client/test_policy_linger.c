/* How long a connection stays for its oneways, on a clock that the test supplies. */
#include "client/policy/linger.h"
#include "tests/support/suite.h"

#define AT(ms) ((1000 + (ms)) * SPRY_MS)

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
    tcase_add_test(tests, lingering_lasts_while_the_peer_reads);
    tcase_add_test(tests, peer_that_has_all_is_left_once_it_closes_or_is_quiet);
}
