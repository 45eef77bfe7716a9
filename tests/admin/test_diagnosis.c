/* The diagnosis and the warnings: their words for given figures, and then for real servers. */
#include "server/observe/diagnosis.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/ideal_clock.h"

#define POOLS(...)                                                                                                     \
    .pools = (const SpryPoolVitals[]){ __VA_ARGS__ },                                                                  \
    .pool_count = sizeof((SpryPoolVitals[]){ __VA_ARGS__ }) / sizeof(SpryPoolVitals)

static const struct {
    SpryVitals vitals;
    SpryCondition condition;
    const char *text;
} lines[] = {
    { { POOLS({ .fullness = SPRY_POOL_STAYS_FULL,
                .busy = 200,
                .workers = 200,
                .busiest = { "Cache", "get" },
                .in_busiest = 187,
                .finished = 9,
                .wait_ns = 94,
                .run_ns = 6 }),
        .worker = { .by = { "Cache", "get" }, .time = 9 * SPRY_SECOND } },
      SPRY_CONDITION_POOL_SATURATED,
      "worker pool saturated: 187 of 200 workers are in Cache.get, and 94% of latency is queue wait" },
    { { POOLS({ .fullness = SPRY_POOL_STAYS_FULL, .queued = 1 },
              { .name = "db\n", .fullness = SPRY_POOL_STAYS_FULL, .busy = 1, .workers = 1, .rejected = 5 }) },
      SPRY_CONDITION_POOL_SATURATED,
      "db? pool saturated: 1 of 1 worker is busy, and no call is finishing; calls are being rejected" },
    { { POOLS({ .fullness = SPRY_POOL_STAYS_FULL }), .loop = { .by = { "A", "b" }, .time = 300 * SPRY_MS } },
      SPRY_CONDITION_LOOP_STALLED,
      "IO loop stalled: the inline handler of A.b has held it for 300 ms" },
    { { .loop.time = SPRY_SECOND },
      SPRY_CONDITION_LOOP_STALLED,
      "IO loop stalled: it has kept a job waiting for 1.0 s" },
    { { .worker = { .by = { "A", "b" }, .time = 5250 * SPRY_MS } },
      SPRY_CONDITION_SLOW_HANDLER,
      "slow handler: A.b has held a worker for 5.2 s" },
    { { POOLS({ .busy = 3, .workers = 200, .finished = 1, .wait_ns = 1e6, .run_ns = 49e6 },
              { .busy = 1, .workers = 8 }) },
      SPRY_CONDITION_CLEAR,
      "no bottleneck: 4 of 208 workers are busy, and 2% of latency is queue wait" },
    { { POOLS({ .workers = 4, .finished = 10, .wait_ns = 9e6, .run_ns = 1e3 }) },
      SPRY_CONDITION_CLEAR,
      "no bottleneck: 0 of 4 workers are busy" },
    { { POOLS({ .busy = 1, .workers = SPRY_UNLIMITED }, { .workers = 8 }) },
      SPRY_CONDITION_CLEAR,
      "no bottleneck: 1 worker is busy" },
    { { POOLS({ .workers = 1 }) }, SPRY_CONDITION_CLEAR, "no bottleneck: 0 of 1 worker is busy" },
    { { POOLS({ .fullness = SPRY_POOL_STAYS_FULL,
                .workers = 4,
                .finished = 9,
                .wait_ns = 1,
                .run_ns = 1,
                .rejected = 5 }) },
      SPRY_CONDITION_POOL_SATURATED,
      "worker pool saturated: it fills in bursts, and 50% of latency is queue wait; calls are being rejected" },
    { { POOLS({ .busy = 4, .workers = 2 }) },
      SPRY_CONDITION_CLEAR,
      "no bottleneck: 4 workers (the pool is shrinking to 2) are busy" },
    { { .pool_count = 0 }, SPRY_CONDITION_CLEAR, "no bottleneck: the IO loops are keeping up" },
};

START_TEST(figures_become_one_line) {
    g_autoptr(GString) text = g_string_new(NULL);
    ck_assert_int_eq(spry_diagnose(&lines[_i].vitals, text), lines[_i].condition);
    ck_assert_str_eq(text->str, lines[_i].text);
}
END_TEST

static void await_diagnosis(const Fixture *fixture, SpryCondition wanted, const char *part) {
    for (;; g_usleep(10000)) {
        g_autofree char *text = NULL;
        if (spry_server_diagnose(fixture->server, &text) != wanted)
            continue;
        assert_contains(text, part);
        return;
    }
}

static void await_warning(const char *part) {
    g_autofree char *warnings = await_warnings();
    assert_contains(warnings, part);
}

START_TEST(a_pool_that_stays_saturated_is_named_with_its_method) {
    capture_warnings();
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "cache", .max_threads = 2), NULL);
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.slow_handler_ms = SPRY_NONE));
    SpryService *service = fixture_service(fixture);
    ck_assert(spry_service_set_pool(service, "block", pool, NULL) && spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);
    ck_assert_int_eq(spry_server_diagnose(fixture->server, NULL), SPRY_CONDITION_CLEAR);

    g_auto(Peer) peer = peer_connect(fixture->port);
    for (int i = 0; i < 3; i++)
        peer_call_i32(peer, "block", 1);
    await_warning("cache pool saturated: 2 of 2 workers are in Probe.block, and no call is finishing");
    await_diagnosis(fixture, SPRY_CONDITION_POOL_SATURATED, "cache pool saturated");

    ck_assert(spry_pool_resize(pool, 0, 3, 0, NULL));
    await_diagnosis(fixture, SPRY_CONDITION_CLEAR, "3 of 203 workers are busy");
    ck_assert_uint_eq(warning_count(), 1);
    latch_open(&fixture->release);
}
END_TEST

START_TEST(a_handler_that_holds_its_thread_is_named_once_while_it_does) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.run_inline = _i, .slow_handler_ms = 50);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    const char *text = _i ? "IO loop stalled: the inline handler of Probe.block has held it for "
                          : "slow handler: Probe.block has held a worker for ";
    await_warning(text);
    await_diagnosis(fixture, _i ? SPRY_CONDITION_LOOP_STALLED : SPRY_CONDITION_SLOW_HANDLER, text);
    latch_open(&fixture->release);
    await_diagnosis(fixture, SPRY_CONDITION_CLEAR, "no bottleneck");
    ck_assert_uint_eq(warning_count(), 1);
}
END_TEST

START_TEST(a_slow_handler_is_named_even_if_it_ends_between_two_looks) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.slow_handler_ms = 1);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_call_i32(peer, "block", 1);
    latch_wait(&fixture->started);
    g_usleep(2000);
    latch_open(&fixture->release);
    await_warning("slow handler: Probe.block");
}
END_TEST

START_TEST(limits_and_the_drain_are_diagnosed) {
    capture_warnings();
    g_autoptr(Fixture) fixture = SERVE(.max_connections = 1, .max_buffered = 1000);
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_auto(Peer) extra G_GNUC_UNUSED = _i ? peer_connect(fixture->port) : -1;
    if (!_i)
        peer_send_echo(peer, 1, 2000);
    await_diagnosis(fixture, SPRY_CONDITION_AT_LIMIT, _i ? "--max-connections" : "--max-buffered");
    spry_server_stop(fixture->server, 1000);
    ck_assert_int_eq(spry_server_diagnose(fixture->server, NULL), SPRY_CONDITION_DRAINING);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_loop_test(tests, figures_become_one_line, 0, G_N_ELEMENTS(lines));
    tcase_add_test(tests, a_pool_that_stays_saturated_is_named_with_its_method);
    tcase_add_loop_test(tests, a_handler_that_holds_its_thread_is_named_once_while_it_does, 0, 2);
    tcase_add_test(tests, a_slow_handler_is_named_even_if_it_ends_between_two_looks);
    tcase_add_loop_test(tests, limits_and_the_drain_are_diagnosed, 0, 2);
}
