/* Sharing and shedding, in a simulated pool on a clock of the test's own. Callers arrive at random, and leave when
 * their time is up. */
#include "pool/policy/shares.h"
#include "tests/support/suite.h"

enum {
    METHODS = 8,
    FOREVER_MS = 100000000,
};

typedef struct {
    int method, host;
    double rate; /* A second. */
    int work_ms, timeout_ms;
    bool states_timeout, varies; /* Then its work is from a half to one and a half times that. */
    int start_ms, end_ms;
    int counts_from_ms;

    SpryHost name;
    unsigned made, in_time, refused; /* Of the calls that count. */
} Stream;

typedef struct {
    SpryTicket ticket;
    Stream *stream;
    int made_ms, work_ms;
    unsigned events; /* That still point to it. */
    bool is_over;    /* For its caller. */
} Call;

typedef struct {
    int at_ms;
    bool is_timeout;
    Call *call;
} Event;

static struct {
    SpryShares shares;
    SpryMethodShare methods[METHODS];
    GSequence *events;
    GRand *random;
    int now_ms;
} pool;

static SpryTime now(void) {
    return (100000 + pool.now_ms) * SPRY_MS;
}

static int compare_events(const void *a, const void *b, void *data G_GNUC_UNUSED) {
    return ((const Event *)a)->at_ms - ((const Event *)b)->at_ms;
}

static void plan(Call *call, int in_ms, bool is_timeout) {
    Event event = { pool.now_ms + in_ms, is_timeout, call };
    call->events++;
    g_sequence_insert_sorted(pool.events, g_memdup2(&event, sizeof event), compare_events, NULL);
}

static void drop_event(void *data) {
    g_autofree Event *event = data;
    if (--event->call->events == 0)
        g_free(event->call);
}

static void end(Call *call, unsigned *outcomes) {
    if (!call->is_over && outcomes && call->made_ms >= call->stream->counts_from_ms)
        ++*outcomes;
    call->is_over = true;
}

static void start_calls(void) {
    for (SpryTicket *ticket;
         pool.shares.all.running < pool.shares.threads && (ticket = spry_shares_next(&pool.shares));) {
        Call *call = (Call *)ticket;
        spry_shares_start(&pool.shares, ticket, now());
        if (ticket->is_too_late) {
            spry_shares_end(&pool.shares, ticket, 0);
            end(call, &call->stream->refused);
        } else {
            plan(call, call->work_ms, false);
        }
    }
}

static void arrive(Stream *stream) {
    Call *call = g_new(Call, 1);
    *call = (Call){
        .ticket = { &pool.methods[stream->method], &stream->name, now(),
                    .timeout = stream->states_timeout ? stream->timeout_ms * SPRY_MS : 0 },
        .stream = stream,
        .made_ms = pool.now_ms,
        .work_ms = stream->varies ? g_rand_int_range(pool.random, stream->work_ms / 2, stream->work_ms * 3 / 2 + 1)
                                  : stream->work_ms,
    };
    stream->made += pool.now_ms >= stream->counts_from_ms;
    plan(call, stream->timeout_ms, true);

    SpryShareVerdict verdict = spry_shares_judge(&pool.shares, &call->ticket, now());
    bool is_full = pool.shares.all.running + pool.shares.all.waiting == pool.shares.threads + pool.shares.queued;
    if (verdict != SPRY_SHARE_ENTERS || is_full) {
        SpryTicket *victim = verdict == SPRY_SHARE_WOULD_BE_LATE
                                 ? NULL
                                 : spry_shares_find_victim(&pool.shares, &call->ticket, verdict, now());
        Call *loser = victim ? (Call *)victim : call;
        end(loser, &loser->stream->refused);
        if (!victim)
            return;
        spry_shares_remove(&pool.shares, victim);
    }
    spry_shares_enter(&pool.shares, &call->ticket);
    g_assert_cmpuint(pool.shares.all.running + pool.shares.all.waiting, <=, pool.shares.threads + pool.shares.queued);
}

static void happen(const Event *event) {
    Call *call = event->call;
    SpryTicket *ticket = &call->ticket;
    if (!event->is_timeout) {
        spry_shares_end(&pool.shares, ticket, call->work_ms * SPRY_MS);
        end(call, &call->stream->in_time);
    } else if (!call->is_over) {
        end(call, NULL);
        spry_patience_note_departure(spry_shares_patience(&pool.shares, ticket->method, ticket->host),
                                     now() - ticket->arrived_at, 1, now());
        if (ticket->is_waiting)
            spry_shares_remove(&pool.shares, ticket);
    }
}

/* Goes on for 40 s after the last call. */
static void play(uint32_t seed, uint32_t threads, uint32_t queued, Stream *streams, size_t count) {
    memset(&pool, 0, sizeof pool);
    spry_shares_resize(&pool.shares, threads, queued);
    pool.events = g_sequence_new(drop_event);
    pool.random = g_rand_new_with_seed(seed);
    int end_ms = 0;
    for (Stream *stream = streams; stream < streams + count; stream++) {
        g_autofree char *name = g_strdup_printf("10.0.%d.%d", stream->host / 256, stream->host % 256);
        stream->name = spry_host(name);
        end_ms = MAX(end_ms, stream->end_ms);
    }
    for (; pool.now_ms < end_ms + 40000; pool.now_ms++) {
        for (GSequenceIter *first; !g_sequence_iter_is_end(first = g_sequence_get_begin_iter(pool.events))
                                   && ((Event *)g_sequence_get(first))->at_ms <= pool.now_ms;
             start_calls()) {
            Event event = *(Event *)g_sequence_get(first);
            happen(&event);
            g_sequence_remove(first);
        }
        for (Stream *stream = streams; stream < streams + count && pool.now_ms < end_ms; stream++)
            for (int due = (int)(stream->rate / 1000 + g_rand_double(pool.random));
                 due && pool.now_ms >= stream->start_ms && pool.now_ms < stream->end_ms; due--, start_calls())
                arrive(stream);
    }
    g_sequence_free(pool.events);
    g_rand_free(pool.random);
    spry_shares_clear(&pool.shares);
}

static double share_in_time(const Stream *stream) {
    return (double)stream->in_time / stream->made;
}

START_TEST(lasting_overload_is_answered_in_time_at_nearly_full_capacity) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    uint32_t threads = (const uint32_t[]){ 2, 8, 32, 200 }[_i % 4];
    int work_ms = g_rand_int_range(random, 200, 600), timeout_ms = (int)(work_ms * g_rand_double_range(random, 2, 4));
    double capacity = threads * 1000.0 / work_ms;
    Stream stream = { .rate = capacity * g_rand_double_range(random, 1.2, 5),
                      work_ms,
                      timeout_ms,
                      .states_timeout = _i / 4 % 2,
                      .varies = _i / 8 % 2,
                      .end_ms = 70000,
                      .counts_from_ms = 10000 };
    play((uint32_t)_i, threads, 1000, &stream, 1);
    ck_assert_double_ge(stream.in_time / 60.0 / capacity, 0.85);
}
END_TEST

START_TEST(spike_is_soon_over) {
    Stream streams[] = {
        { .rate = 400, 400, 1000, .states_timeout = _i % 2, .end_ms = 12000, .counts_from_ms = 5500 },
        { .rate = 1000 + 500 * _i, 400, 1000, .states_timeout = _i % 2, .start_ms = 2000, .end_ms = 4000 },
    };
    play((uint32_t)_i, 200, 1000, streams, 2);
    ck_assert_double_ge(share_in_time(&streams[0]), 0.98);
}
END_TEST

/* The impatient ones are on another host, or have been gone for three seconds. */
START_TEST(patient_callers_are_not_refused_for_impatient_ones) {
    Stream streams[] = {
        { .rate = 700, 400, 30000, .states_timeout = _i / 2, .start_ms = 8000, .end_ms = 10000 },
        { .host = _i % 2, .rate = _i % 2 ? 100 : 1500, 400, 500, .end_ms = _i % 2 ? 12000 : 5000 },
    };
    play((uint32_t)_i, 200, 1000, streams, 2);
    ck_assert_uint_eq(streams[0].in_time, streams[0].made);
}
END_TEST

START_TEST(stuck_methods_leave_the_others_their_threads) {
    uint32_t threads = (const uint32_t[]){ 4, 8, 16, 50, 200, 1000 }[_i];
    Stream streams[] = {
        { .rate = 50, 1, 500, .end_ms = 20000 },
        { .method = 1, .rate = 400, FOREVER_MS, 30000, .start_ms = 2000, .end_ms = 20000 },
        { .method = 2, .rate = 400, FOREVER_MS, 1000, .start_ms = 6000, .end_ms = 20000 },
        { .method = 3, .rate = 400, FOREVER_MS, 1000, .start_ms = 8000, .end_ms = 20000 },
    };
    play((uint32_t)_i, threads, 1000, streams, threads >= 200 ? 4 : 2);
    ck_assert_double_ge(share_in_time(&streams[0]), 0.99);
}
END_TEST

START_TEST(slow_method_leaves_a_quick_one_the_threads_that_it_needs) {
    Stream streams[] = {
        { .rate = 5000, 10, 100, .end_ms = 6000, .counts_from_ms = 2000 },
        { .method = 1, .rate = 2000, 400, 30000, .varies = true, .end_ms = 6000 },
    };
    play(1, 200, 1000, streams, 2);
    ck_assert_double_ge(share_in_time(&streams[0]), 0.99);
}
END_TEST

START_TEST(greedy_hosts_leave_polite_ones_their_calls) {
    uint32_t threads = (const uint32_t[]){ 1, 16, 200 }[_i % 3];
    double capacity = threads * 1000.0 / 200;
    Stream streams[8];
    size_t count = _i < 3 ? 2 : 8;
    for (size_t i = 0; i < count; i++)
        streams[i] = (Stream){ .host = (int)i,
                               .rate = capacity * (i < count / 2 ? 0.05 : 2),
                               200,
                               i < count / 2 ? (threads > 1 ? 500 : 3000) : 30000,
                               .varies = true,
                               .end_ms = 20000,
                               .counts_from_ms = 2000 };
    play((uint32_t)_i, threads, 100, streams, count);
    for (size_t i = 0; i < count / 2; i++)
        ck_assert_double_ge(share_in_time(&streams[i]), 0.95);
}
END_TEST

START_TEST(lone_method_gets_nearly_all_places) {
    uint32_t threads = (const uint32_t[]){ 1, 4, 15, 16, 200 }[_i];
    static const unsigned places[] = { 11, 14, 25, 25, 202 };
    Stream stream = { .rate = 2000, 5000, FOREVER_MS, .end_ms = 1000 };
    play(1, threads, 10, &stream, 1);
    ck_assert_uint_eq(stream.made - stream.refused, places[_i]);
}
END_TEST

START_TEST(crash_teaches_nothing_and_patient_callers_outvote_a_few) {
    SpryPatience crash = { 0 }, few = { 0 }, many = { 0 };
    for (int i = 0; i < 100; i++) {
        SpryTime at = SPRY_SECOND * 100 + i * 50 * SPRY_MS;
        spry_patience_note_departure(&crash, (SpryTime)(i * 37 % 100 + 1) * 10 * SPRY_MS, 1,
                                     SPRY_SECOND * 100 + i * SPRY_MS / 10);
        spry_patience_note_departure(&few, 100 * SPRY_MS, 1, at);
        spry_patience_note_departure(&many, 100 * SPRY_MS, 1, at);
        for (int j = 0; j < 10; j++)
            spry_patience_note_proof(&few, SPRY_SECOND, at);
    }
    ck_assert_int_eq(spry_patience_allowed_wait(&crash, 0, 0, SPRY_SECOND * 101), SPRY_NEVER);
    ck_assert_int_eq(spry_patience_allowed_wait(&few, 0, 0, SPRY_SECOND * 105), SPRY_NEVER);
    ck_assert_int_eq(spry_patience_allowed_wait(&many, 0, 0, many.sampled_at), 50 * SPRY_MS);
    ck_assert_int_eq(spry_patience_allowed_wait(&many, SPRY_SECOND, 0, many.sampled_at), SPRY_NEVER);
}
END_TEST

START_TEST(hosts_that_come_and_go_take_bounded_memory) {
    SpryShares shares = { 0 };
    SpryMethodShare method = { 0 };
    spry_shares_resize(&shares, 200, 1000);
    for (int i = 0; i < 100000; i++) {
        SpryHost host = { .hash = (uint64_t)i << 16 };
        SpryTicket ticket = { &method, &host, .arrived_at = 0 };
        spry_shares_judge(&shares, &ticket, SPRY_SECOND);
        spry_patience_note_departure(spry_shares_patience(&shares, &method, &host), SPRY_SECOND, 1, SPRY_SECOND);
        g_assert_cmpuint(method.lines, <=, 32768);
    }
    spry_shares_forget(&shares, &method);
    ck_assert_uint_eq(method.lines, 0);
    spry_shares_clear(&shares);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, lasting_overload_is_answered_in_time_at_nearly_full_capacity, 0, 32);
    tcase_add_loop_test(tests, spike_is_soon_over, 0, 4);
    tcase_add_loop_test(tests, patient_callers_are_not_refused_for_impatient_ones, 0, 4);
    tcase_add_loop_test(tests, stuck_methods_leave_the_others_their_threads, 0, 6);
    tcase_add_test(tests, slow_method_leaves_a_quick_one_the_threads_that_it_needs);
    tcase_add_loop_test(tests, greedy_hosts_leave_polite_ones_their_calls, 0, 6);
    tcase_add_loop_test(tests, lone_method_gets_nearly_all_places, 0, 5);
    tcase_add_test(tests, crash_teaches_nothing_and_patient_callers_outvote_a_few);
    tcase_add_test(tests, hosts_that_come_and_go_take_bounded_memory);
}
