/* Well-formed values on which a stock server crashes, or which it gets wrong. */
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"

#include <pthread.h>

/* A method, the fields of a call, and those of its reply. */
static const char *const exchanges[][3] = {
    { "sameSize", "08 0001 00000063 00", "0800000000006300" },
    { "sameSize", "08 0001 fffffff9 00", "080000fffffff900" },
    { "sameWeight", "04 0001 7ff8000000000000 00", "0400007ff800000000000000" },
    { "sameWeight", "04 0001 7ff0000000000000 00", "0400007ff000000000000000" },
    { "sameWeight", "04 0001 fff0000000000000 00", "040000fff000000000000000" },
    { "sameSizes", "0f 0001 08 00000003 00000005 00000000 00000063 00", "0f0000080000000300000005000000000000006300" },
    { "sameSizes", "00", "0f0000080000000000" },
    /* A bool that is neither 0 nor 1, and small negative numbers. */
    { "mirror", "0c 0001 02 000b 07 03 000c 80 06 000d fffe 00 00",
      "0c00000f00010c000000000e000208000000000f00030c000000000f00040e0000000002000b0103000c8006000dfffe0000" },
    /* An empty set inside a list, and a member that comes twice. */
    { "mirror", "0c 0001 0f 0004 0e 00000001 08 00000000 0e 0006 08 00000002 00000005 00000005 00 00",
      "0c00000f00010c000000000e000208000000000f00030c000000000f00040e0000000108000000000e00060800000001000000050000" },
};

START_TEST(odd_values_come_back) {
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, exchanges[_i][0], 1, exchanges[_i][1]);
    Message reply = peer_receive(peer);
    ck_assert_str_eq(reply.fields, exchanges[_i][2]);
}
END_TEST

/* The keys of 4,000 maps of 40 entries take 1.3 MB. */
START_TEST(many_small_maps_do_not_overflow_the_stack) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    ck_assert_int_eq(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);

    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 1), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "tally", 1, "08 0001 00000fa0 08 0002 00000028 00");
    peer_expect_error(peer, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "too many entries");
    peer_send_message(peer, CALL, "tally", 2, "08 0001 0000000a 08 0002 00000028 00");
    peer_expect_reply(peer, "tally", 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, odd_values_come_back, 0, G_N_ELEMENTS(exchanges));
    tcase_add_test(tests, many_small_maps_do_not_overflow_the_stack);
}
