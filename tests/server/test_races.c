/* Timeouts race answers, resizes, resets and the end of two servers that share their loops and their pool. */
#include "tests/pool/support.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/support/usage.h"

enum {
    SERVERS = 2,
    ROUNDS = 20,
    BURST = 40,
    LONGEST_DELAY_MS = 4,
};

static SpryScheduler *scheduler;
static atomic_uint handled;
static Latch opened = LATCH, closed = LATCH, befores = LATCH, afters = LATCH;

static bool answer(SpryFuture *future G_GNUC_UNUSED, void *call, GError **error G_GNUC_UNUSED) {
    probe_later_reply(call, 0);
    return true;
}

static void answer_later(SpryCall *call, int32_t number) {
    handled++;
    SpryWork work = SPRY_WORK(.run = answer, .data = call);
    spry_future_unref(spry_scheduler_call(scheduler, &work, (uint32_t)number % LONGEST_DELAY_MS, NULL));
}

static void answer_now(SpryCall *call, int32_t number) {
    handled++;
    sched_yield();
    probe_block_reply(call, number);
}

static void take_note(SpryCall *call G_GNUC_UNUSED, int64_t amount G_GNUC_UNUSED) {
    handled++;
}

static bool before(SpryCall *call, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    latch_open(&befores);
    return spry_call_set_local(call, &befores, g_strdup(spry_connection_peer(spry_call_connection(call))));
}

static void after(SpryCall *call, SpryResult result G_GNUC_UNUSED, const char *why G_GNUC_UNUSED,
                  void *data G_GNUC_UNUSED) {
    g_free(spry_call_local(call, &befores));
    latch_open(&afters);
}

static bool on_open(SpryConnection *connection, void *data G_GNUC_UNUSED) {
    latch_open(&opened);
    return spry_connection_set_data(connection, g_strdup("session"), g_free);
}

static void on_close(SpryConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    latch_open(&closed);
}

static uint32_t pick(GRand *random, int32_t below) {
    return (uint32_t)g_rand_int_range(random, 0, below);
}

static Fixture *serve(GRand *random, SpryPool *pool, SpryLoops *loops) {
    SpryServerOptions options =
        SPRY_SERVER_OPTIONS(.pool = pool, .loops = loops, .on_open = on_open, .on_close = on_close);
    options.queue_timeout_ms = pick(random, LONGEST_DELAY_MS);
    options.task_timeout_ms = pick(random, 2 * LONGEST_DELAY_MS);
    options.run_inline = pick(random, 4) == 0;
    Fixture *fixture = fixture_new(options);
    const ProbeHandlers handlers = { .later = answer_later, .block = answer_now, .note = take_note };
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, NULL), NULL));
    ck_assert(spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.before = before, .after = after), NULL));
    fixture_start(fixture);
    return fixture;
}

static void send_burst(GRand *random, Peer peer) {
    g_autoptr(GByteArray) burst = g_byte_array_new();
    for (int32_t i = 0; i < BURST; i++) {
        if (pick(random, 20) == 0)
            append_message(burst, ONEWAY, "note", -1, "00");
        append_call_i32(burst, pick(random, 2) ? "later" : "block", i);
    }
    peer_send(peer, burst->data, burst->len);
}

START_TEST(every_call_has_one_outcome_whatever_ends_first) {
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    scheduler = spry_scheduler_new(&SPRY_SCHEDULER_OPTIONS(.threads = 2), NULL);
    SpryPool *pool = NEW_POOL(.max_threads = 4, .keep_alive_ms = 1, .order = (SpryQueueOrder)pick(random, 2));
    SpryLoops *loops = spry_loops_new(&SPRY_LOOPS_OPTIONS(.threads = 2), NULL);
    Fixture *fixtures[SERVERS];
    Peer peers[SERVERS];
    for (size_t i = 0; i < SERVERS; i++) {
        fixtures[i] = serve(random, pool, loops);
        peers[i] = peer_connect(fixtures[i]->port);
    }

    unsigned results = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Peer rude = peer_connect(fixtures[pick(random, SERVERS)]->port);
        send_burst(random, rude);
        for (size_t i = 0; i < SERVERS; i++)
            send_burst(random, peers[i]);
        uint32_t threads = 1 + pick(random, 6), core = pick(random, 2) ? threads : SPRY_NONE;
        ck_assert(spry_pool_resize(pool, core, threads, 1 + pick(random, 3 * BURST), NULL));
        for (int32_t i = 0; i < SERVERS * BURST; i++) {
            Message reply = peer_receive(peers[i / BURST]);
            ck_assert_int_eq(reply.seqid, i % BURST);
            results += reply.type == REPLY;
            if (i == 0)
                peer_reset(&rude);
        }
    }
    ck_assert_uint_le(results, handled);

    for (size_t i = 0; i < SERVERS; i++) {
        send_burst(random, peers[i]);
        peer_receive(peers[i]);
        peer_close(peers[i]);
    }
    for (uint32_t steps = SERVERS + 2, first = pick(random, SERVERS + 2), i = 0; i < steps; i++) {
        uint32_t step = (first + i) % steps;
        if (step < SERVERS) {
            spry_server_stop(fixtures[step]->server, pick(random, 2) ? 0 : SPRY_UNLIMITED);
            fixture_free(fixtures[step]);
        } else if (step == SERVERS) {
            spry_pool_free(pool);
        } else {
            spry_loops_free(loops);
        }
    }
    latch_wait_for(&closed, SERVERS + ROUNDS);
    spry_scheduler_free(scheduler);
    /* A server that a call outlived is freed by a thread of its own, and exiting in the middle of that leaks threads.
     */
    while (count_threads("thrift-acc") || count_threads("thrift-reaper"))
        g_usleep(1000);
    ck_assert_uint_eq(latch_count(&opened), SERVERS + ROUNDS);
    ck_assert_uint_eq(latch_count(&afters), latch_count(&befores));
    ck_assert_uint_le(handled, latch_count(&befores));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_call_has_one_outcome_whatever_ends_first, 0, 12);
}
