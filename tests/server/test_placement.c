/* Pools of a method's own, a user's pool, and servers that share. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"
#include "tests/support/usage.h"

#define INTERNAL SPRY_EXCEPTION_INTERNAL_ERROR

static void expect_thread(const Fixture *fixture, const char *expected) {
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryStr name;
    ck_assert(probe_thread_name(client, NULL, arena, &name, NULL));
    ck_assert_str_eq(name.data, expected);
}

static bool add_bulkhead(SpryService *service, SpryPool **pool, GError **error) {
    *pool = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "cache", .max_threads = 2, .max_queued = 1), error);
    return *pool && spry_service_set_pool(service, "block", *pool, error);
}

START_TEST(stuck_method_holds_only_its_own_pool) {
    g_autoptr(SpryPool) pool = NULL;
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.workers = 1));
    SpryService *service = fixture_service(fixture);
    ck_assert(add_bulkhead(service, &pool, NULL) && spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);

    g_auto(Peer) stuck = peer_connect(fixture->port), other = peer_connect(fixture->port);
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int i = 0; i < 3; i++)
        append_call_i32(burst, "block", 1);
    peer_send(stuck, burst->data, burst->len);
    latch_wait_for(&fixture->started, 2);
    peer_call_i32(other, "block", 1);
    peer_expect_error(other, 1, INTERNAL, "Server overloaded");
    expect_thread(fixture, "thrift-worker-1");
    latch_open(&fixture->release);
}
END_TEST

START_TEST(unknown_method_cannot_be_placed) {
    g_autoptr(SpryService) service = fixture_service(NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_service_set_inline(service, "thread_name", &error));
    assert_contains(error->message, "has no method \"thread_name\"");
}
END_TEST

START_TEST(servers_share_loops_and_a_pool_and_stop_apart) {
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "shared", .max_threads = 1), NULL);
    SpryLoops *loops = spry_loops_new(&SPRY_LOOPS_OPTIONS(.name = "shared-io", .threads = 1), NULL);
    g_autoptr(Fixture) first = SERVE(.pool = pool, .loops = loops);
    g_autoptr(Fixture) second = SERVE(.pool = pool, .loops = loops, .io_threads = 8);
    spry_loops_free(loops);
    expect_thread(first, "shared-1");
    expect_thread(second, "shared-1");
    ck_assert_uint_eq(count_threads("shared-io"), 1);
    ck_assert_uint_eq(count_threads("thrift-io"), 0);

    g_auto(Peer) peer = peer_connect(second->port);
    spry_server_free(g_steal_pointer(&first->server));
    peer_ping(peer);
}
END_TEST

START_TEST(drain_waits_for_a_timed_out_handler_on_a_users_pool) {
    g_autoptr(SpryPool) pool = spry_pool_new(NULL, NULL);
    g_autoptr(Fixture) fixture = SERVE(.pool = pool, .task_timeout_ms = 300);
    Peer peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    peer_expect_error(peer, 1, INTERNAL, "timed out");
    peer_close(peer);

    g_autoptr(GError) error = NULL;
    spry_server_stop(fixture->server, 100);
    ck_assert(!spry_server_wait(fixture->server, &error));
    assert_contains(error->message, "left handlers running");
    latch_open(&fixture->release);
    spry_pool_free(g_steal_pointer(&pool)); /* The server has given up on the handler, which still uses the fixture. */
}
END_TEST

START_TEST(call_past_the_queue_timeout_frees_its_place) {
    g_autoptr(Fixture) fixture = SERVE(.workers = 1, .queue = 1, .queue_timeout_ms = 300);
    g_auto(Peer) busy = peer_connect(fixture->port), queued = peer_connect(fixture->port);
    peer_call_i32(busy, "block", 1);
    latch_wait(&fixture->started);
    for (int32_t i = 0; i < 2; i++) {
        peer_send_message(queued, CALL, "add", i, "00");
        peer_expect_error(queued, i, INTERNAL, "queue timeout");
    }
    latch_open(&fixture->release);
}
END_TEST

START_TEST(freed_pool_refuses_calls) {
    SpryPool *pool = spry_pool_new(NULL, NULL);
    g_autoptr(Fixture) fixture = SERVE(.pool = pool);
    spry_pool_free(pool);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "ping", 1, "00");
    peer_expect_error(peer, 1, INTERNAL, "Server shutting down");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, stuck_method_holds_only_its_own_pool);
    tcase_add_test(tests, unknown_method_cannot_be_placed);
    tcase_add_test(tests, servers_share_loops_and_a_pool_and_stop_apart);
    tcase_add_test(tests, drain_waits_for_a_timed_out_handler_on_a_users_pool);
    tcase_add_test(tests, call_past_the_queue_timeout_frees_its_place);
    tcase_add_test(tests, freed_pool_refuses_calls);
}
