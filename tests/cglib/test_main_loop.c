/* Stock handlers in a GLib main loop, and in the order of their connection. */
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"

enum {
    DEPOSITS = 100,
};

static Fixture *serve(SpryServerOptions options, SpryPool *pool, bool is_concurrent) {
    Fixture *fixture = fixture_new(options);
    SpryService *shop = shop_service_new(fixture, &SPRY_CGLIB_OPTIONS(.concurrent = is_concurrent));
    ck_assert(!pool || spry_service_set_pool(shop, NULL, pool, NULL));
    if (!pool)
        spry_service_set_ordered(shop);
    ck_assert(spry_server_add(fixture->server, shop, NULL));
    fixture_start(fixture);
    return fixture;
}

static void await_queued(SpryPool *pool, uint64_t count) {
    for (SpryPoolStats stats = SPRY_POOL_STATS; stats.queued < count; sched_yield())
        spry_pool_stats(pool, &stats);
}

START_TEST(handlers_run_in_the_loop_even_inside_one_that_shuts_down) {
    pthread_setname_np(pthread_self(), "loop");
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.context = g_main_context_default()), NULL);
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(), pool, _i);
    g_auto(Peer) first = peer_connect(fixture->port), second = peer_connect(fixture->port);
    peer_call_i32(first, "act", SHUT_DOWN);
    await_queued(pool, 1);
    peer_call_i32(second, "act", RETURN_THREAD_NAME);
    await_queued(pool, 2);
    while (g_main_context_iteration(NULL, false))
        continue;
    Message reply = peer_receive(second);
    ck_assert_str_eq(reply.fields, "0b0000000000046c6f6f7000");
    peer_expect_error(first, SHUT_DOWN, SPRY_EXCEPTION_INTERNAL_ERROR, "it shut the server down");
}
END_TEST

START_TEST(a_concurrent_service_can_keep_each_connections_order) {
    g_autoptr(Fixture) fixture = serve(SPRY_SERVER_OPTIONS(.workers = 8), NULL, true);
    g_auto(Peer) held = peer_connect(fixture->port), peer = peer_connect(fixture->port);
    peer_call_i32(held, "hold", 1);
    latch_wait(&fixture->started);
    for (int i = 0; i < DEPOSITS; i++)
        peer_call_i32(peer, "deposit", 1);
    for (int i = 1; i <= DEPOSITS; i++) {
        g_autofree char *balance = g_strdup_printf("080000%08x00", i);
        Message reply = peer_receive(peer);
        ck_assert_str_eq(reply.fields, balance);
    }
    latch_open(&fixture->release);
}
END_TEST

START_TEST(a_oneway_can_be_deferred) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port), other = peer_connect(fixture->port);
    peer_call_i32(peer, "note", DEFER);
    peer_call_i32(peer, "deposit", 1);
    latch_wait(&fixture->started);
    peer_call_i32(other, "deposit", 0);
    Message reply = peer_receive(other);
    ck_assert_str_eq(reply.fields, "0800000000000000");
    spry_call_end(fixture->held[0]);
    peer_expect_reply(peer, "deposit", 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, handlers_run_in_the_loop_even_inside_one_that_shuts_down, 0, 2);
    tcase_add_test(tests, a_concurrent_service_can_keep_each_connections_order);
    tcase_add_test(tests, a_oneway_can_be_deferred);
}
