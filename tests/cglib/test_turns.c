/* Stock handlers run one at a time, in the whole process. */
#include "tests/cglib/depot_handler.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

enum {
    DEPOSITS = 200,
};

typedef enum {
    BY_DEFAULT,
    SERVER_IS_INLINE,
    MARKED_SERIAL,
    ON_ONE_SHARED_THREAD,
    ON_MANY_THREADS,
    ON_THE_LOOP,
    PLACEMENTS,
} Placement;

static Fixture *serve_placed(Placement placement, SpryPool *pool) {
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS(.workers = 8, .run_inline = placement == SERVER_IS_INLINE));
    SpryService *shop = shop_service_new(fixture, &SPRY_CGLIB_OPTIONS(.serial = placement == MARKED_SERIAL));
    if (placement == ON_ONE_SHARED_THREAD || placement == ON_MANY_THREADS)
        ck_assert(spry_service_set_pool(shop, NULL, pool, NULL));
    if (placement == ON_THE_LOOP)
        ck_assert(spry_service_set_inline(shop, NULL, NULL));
    ck_assert(spry_server_add(fixture->server, shop, NULL));
    fixture_start(fixture);
    return fixture;
}

START_TEST(no_deposit_is_lost_across_two_servers) {
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = _i == ON_MANY_THREADS ? 8 : 1), NULL);
    g_autoptr(Fixture) first = serve_placed((Placement)_i, pool), second = serve_placed((Placement)_i, pool);
    g_auto(Peer) one = peer_connect(first->port), other = peer_connect(second->port);
    for (int32_t i = 0; i < DEPOSITS; i++)
        peer_call_i32(i % 2 ? one : other, "deposit", 1);
    for (int32_t i = 0; i < DEPOSITS; i++)
        peer_expect_reply(i % 2 ? one : other, "deposit", 1);
    peer_call_i32(one, "deposit", 0);
    Message balance = peer_receive(one);
    ck_assert_str_eq(balance.fields, "080000000000c800");
}
END_TEST

START_TEST(full_queue_rejects_and_a_drain_runs_the_rest) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.queue = 1), NULL);
    g_auto(Peer) running = peer_connect(fixture->port), waiting = peer_connect(fixture->port);
    peer_call_i32(running, "hold", 1);
    latch_wait(&fixture->started);
    g_autoptr(GByteArray) calls = g_byte_array_new();
    append_call_i32(calls, "hold", 0);
    append_message(calls, CALL, "Probe:block", 1, "08 0001 00000000 00");
    peer_send(waiting, calls->data, calls->len);
    latch_wait_for(&fixture->started, 2); /* So the call before `block` has been queued. */

    g_auto(Peer) extra = peer_connect(fixture->port);
    peer_call_i32(extra, "hold", 0);
    peer_expect_error(extra, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "Server overloaded");
    spry_server_stop(fixture->server, 10000);
    latch_open(&fixture->release);
    peer_expect_reply(running, "hold", 1);
    peer_expect_reply(waiting, "hold", 0);
}
END_TEST

START_TEST(call_that_times_out_before_its_turn_never_runs) {
    g_autoptr(Fixture) busy = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_autoptr(Fixture) hasty = serve_shop(SPRY_SERVER_OPTIONS(.task_timeout_ms = 50), NULL);
    g_auto(Peer) holder = peer_connect(busy->port), peer = peer_connect(hasty->port);
    peer_call_i32(holder, "hold", 1);
    latch_wait(&busy->started);
    peer_call_i32(peer, "hold", 0);
    peer_expect_error(peer, 0, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    latch_open(&busy->release);
    spry_server_stop(hasty->server, 10000);
    ck_assert(spry_server_wait(hasty->server, NULL));
    ck_assert_uint_eq(latch_count(&hasty->started), 0);
}
END_TEST

static void relay(Peer peer, uint16_t port, bool by_socket) {
    g_autofree char *fields = g_strdup_printf("08 0001 %08x 02 0002 %02x 00", port, by_socket);
    peer_send_message(peer, CALL, "Depot:relay", 1, fields);
}

/* Other callers keep the thread of the service that is called busy waiting for the turn. */
START_TEST(handler_can_call_another_stock_service_of_the_process) {
    g_autoptr(Fixture) shop = fixture_new(SPRY_SERVER_OPTIONS()), depot = _i & 2 ? serve_depot() : NULL;
    ck_assert(spry_server_add(shop->server, shop_service_new(shop, NULL), NULL));
    ck_assert(depot || spry_server_add(shop->server, depot_service_new(), NULL));
    fixture_start(shop);
    g_auto(Peer) peer = peer_connect((depot ? depot : shop)->port), other = peer_connect(shop->port);
    for (int i = 0; i < 20; i++) {
        relay(peer, shop->port, _i & 1);
        peer_call_i32(other, "deposit", 0);
        peer_call_i32(other, "deposit", 0);
        Message reply = peer_receive(peer);
        ck_assert_str_eq(reply.fields, "0800000000000700");
    }
}
END_TEST

START_TEST(handler_that_calls_another_process_keeps_the_turn) {
    g_autoptr(Fixture) depot = serve_depot(), shop = serve_shop(SPRY_SERVER_OPTIONS(.task_timeout_ms = 50), NULL);
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port), peer = peer_connect(depot->port), other = peer_connect(shop->port);
    relay(peer, port, _i);
    g_auto(Peer) remote = peer_accept(listener);
    int32_t seqid = peer_receive(remote).seqid;
    peer_send_message(other, CALL, "version", 1, "00");
    peer_expect_error(other, 1, SPRY_EXCEPTION_INTERNAL_ERROR, "timed out");
    peer_send_message(remote, REPLY, "version", seqid, "08 0000 00000007 00");
    peer_expect_reply(peer, "relay", 1);
}
END_TEST

/* By itself, its call would wait for 30 s. */
START_TEST(stock_call_of_a_handler_ends_with_that_handlers_own) {
    g_autoptr(Fixture) depot = fixture_new(SPRY_SERVER_OPTIONS(.task_timeout_ms = 500));
    ck_assert(spry_server_add(depot->server, depot_service_new(), NULL));
    fixture_start(depot);
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port), peer = peer_connect(depot->port);
    gint64 start = g_get_monotonic_time();
    relay(peer, port, false);
    g_auto(Peer) remote = peer_accept(listener);
    peer_receive(remote);
    peer_expect_end(remote);
    ck_assert_int_lt(g_get_monotonic_time() - start, 25 * G_USEC_PER_SEC);
}
END_TEST

static bool keep_trace_id(SpryCall *call, void *id, GError **error G_GNUC_UNUSED) {
    g_strlcpy(id, spry_call_trace_id(call) ? spry_call_trace_id(call) : "none", 33);
    return true;
}

START_TEST(stock_call_of_a_handler_continues_its_trace) {
    static char id[33];
    g_autoptr(Fixture) depot = serve_depot(), shop = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(shop->server, shop_service_new(shop, NULL), NULL));
    ck_assert(spry_server_intercept(shop->server, &SPRY_SERVER_INTERCEPTOR(.before = keep_trace_id, .data = id), NULL));
    fixture_start(shop);
    SpryHeaderField field = { SPRY_STR("traceparent"),
                              SPRY_STR("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01") };
    g_autoptr(SpryClient) client = fixture_client(depot, &SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER));
    SpryHeaders headers = { &field, 1 };
    g_autoptr(GObject) protocol =
        G_OBJECT(spry_cglib_protocol_new(&depot_spry_table, client, &SPRY_CALL_OPTIONS(.headers = &headers), NULL));
    g_autoptr(GObject) stub =
        g_object_new(TYPE_DEPOT_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    gint32 version;
    ck_assert(depot_if_relay(DEPOT_IF(stub), &version, shop->port, false, NULL));
    ck_assert_str_eq(id, "4bf92f3577b34da6a3ce929d0e0e4736");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, stock_call_of_a_handler_ends_with_that_handlers_own);
    tcase_add_test(tests, stock_call_of_a_handler_continues_its_trace);
    tcase_add_loop_test(tests, no_deposit_is_lost_across_two_servers, 0, PLACEMENTS);
    tcase_add_test(tests, full_queue_rejects_and_a_drain_runs_the_rest);
    tcase_add_test(tests, call_that_times_out_before_its_turn_never_runs);
    tcase_add_loop_test(tests, handler_can_call_another_stock_service_of_the_process, 0, 4);
    tcase_add_loop_test(tests, handler_that_calls_another_process_keeps_the_turn, 0, 2);
}
