/* Plays traffic through the balancer, for fleets of many sizes and at many rates. The clock and the seeds are the
 * test's. */
#include "client/policy/balancer.h"
#include "tests/support/suite.h"
#include "tests/support/usage.h"

enum {
    MOST_CONNECTED = 256,
};

typedef struct {
    SpryCandidate candidate;
    SpryTime latency;
    double failure_rate; /* Failures come at once. */
    bool is_dead, is_connected;
    unsigned calls; /* In the last run. */
} Server;

typedef struct {
    SpryTime sent_at, ends_at;
    Server *server;
    bool fails;
} Attempt;

typedef struct {
    SpryBalancer balancer;
    Server *servers;
    unsigned size;
    SpryTime now, interval;
    GRand *random;
    GSequence *attempts;                                /* By their ends. */
    unsigned fail_every;                                /* So many calls, wherever they go. */
    double slow_calls;                                  /* The share that take 100 times as long, wherever they go. */
    unsigned keys;                                      /* How many there are, if calls have one. */
    unsigned calls, failures, connects, most_in_flight; /* In the last run. */
} World;

static const struct {
    unsigned size, rate;
} worlds[] = { { 2, 20 },    { 3, 500 },   { 3, 20000 },  { 5, 100 },
               { 10, 3000 }, { 30, 1000 }, { 100, 5000 }, { 1000, 20000 } };

static unsigned vacancies_asked;

static SpryVacancy find_vacancy(const SpryCandidate *candidate, const SpryDemand *demand G_GNUC_UNUSED) {
    Server *server = (Server *)candidate;
    vacancies_asked++;
    return (SpryVacancy){ server->is_connected ? server : NULL, .wants_link = !server->is_connected };
}

static void dismiss(SpryCandidate *candidate) {
    ((Server *)candidate)->is_connected = false;
}

static void join(World *world, unsigned index) {
    g_autofree char *address = g_strdup_printf("server-%u:9090", index);
    spry_balancer_add(&world->balancer, &world->servers[index].candidate, spry_str(address), world->now);
}

static World *world_of(unsigned size, unsigned rate, unsigned seed) {
    World *world = g_new(World, 1);
    *world = (World){
        .servers = g_new0(Server, size),
        .size = size,
        .now = SPRY_SECOND,
        .interval = SPRY_SECOND / rate,
        .random = g_rand_new_with_seed(seed),
        .attempts = g_sequence_new(g_free),
    };
    spry_balancer_init(&world->balancer, find_vacancy, dismiss, MOST_CONNECTED, seed);
    for (unsigned i = 0; i < size; i++) {
        world->servers[i].latency = 5 * SPRY_MS;
        join(world, i);
    }
    return world;
}

static World *world_new(int number) {
    size_t index = (size_t)number % G_N_ELEMENTS(worlds);
    return world_of(worlds[index].size, worlds[index].rate, (unsigned)number);
}

static void world_free(World *world) {
    spry_balancer_clear(&world->balancer);
    g_sequence_free(world->attempts);
    g_rand_free(world->random);
    g_free(world->servers);
    g_free(world);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

static int compare_ends(const void *a, const void *b, void *data G_GNUC_UNUSED) {
    const Attempt *one = a, *other = b;
    return (one->ends_at > other->ends_at) - (one->ends_at < other->ends_at);
}

static void end_attempts(World *world) {
    for (GSequenceIter *first; !g_sequence_iter_is_end(first = g_sequence_get_begin_iter(world->attempts));) {
        const Attempt *attempt = g_sequence_get(first);
        if (attempt->ends_at > world->now)
            return;
        SpryCandidate *candidate = &attempt->server->candidate;
        spry_health_on_reply(&candidate->health, attempt->ends_at);
        spry_balancer_on_end(&world->balancer, candidate, attempt->fails ? SPRY_VERDICT_FAILED : SPRY_VERDICT_ANSWERED,
                             attempt->sent_at, attempt->ends_at);
        g_sequence_remove(first);
    }
}

/* Connecting takes no time. */
static Server *place(World *world, unsigned key) {
    SpryDemand demand = { .waiting_since = world->now };
    if (key)
        demand.key_hash = spry_ring_hash((SpryBytes){ (const uint8_t *)&key, sizeof key });
    for (;;) {
        spry_balancer_begin_round(&world->balancer, world->balancer.in_flight + 1, world->now);
        SpryChoice choice = spry_balancer_choose(&world->balancer, &demand, world->now);
        Server *wanted = (Server *)choice.connect_to;
        if (wanted && wanted->is_dead)
            spry_health_observe(&wanted->candidate.health, SPRY_HEALTH_FAILED, world->now);
        else if (wanted)
            world->connects += wanted->is_connected = true;
        if (choice.send_to)
            return (Server *)choice.send_to;
        if (!wanted)
            ck_abort_msg("a call has to wait");
    }
}

static void make_call(World *world) {
    Server *server = place(world, world->keys ? 1 + g_rand_int(world->random) % world->keys : 0);
    server->calls++;
    world->calls++;
    bool fails = g_rand_double(world->random) < server->failure_rate
                 || (world->fail_every && world->calls % world->fail_every == 0);
    double factor = g_rand_double_range(world->random, 0.7, 1.3);
    factor *= g_rand_double(world->random) < world->slow_calls ? 100 : 1;
    SpryTime time = fails ? SPRY_MS / 10 : (SpryTime)((double)server->latency * factor);
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){ world->now, world->now + time, server, fails };
    g_sequence_insert_sorted(world->attempts, attempt, compare_ends, NULL);
    spry_balancer_on_send(&world->balancer, &server->candidate);
    world->failures += fails;
    world->most_in_flight = MAX(world->most_in_flight, server->candidate.in_flight);
}

static void run_calls(World *world, SpryTime count) {
    world->calls = world->failures = world->connects = world->most_in_flight = 0;
    for (unsigned i = 0; i < world->size; i++)
        world->servers[i].calls = 0;
    while (count--) {
        world->now += (SpryTime)((double)world->interval * g_rand_double_range(world->random, 0, 2));
        end_attempts(world);
        make_call(world);
    }
}

/* For at least so long, and so many calls. */
static void run(World *world, SpryTime seconds, SpryTime calls) {
    run_calls(world, MAX(seconds * SPRY_SECOND / world->interval, calls));
}

static unsigned a_third(const World *world) {
    return (world->size + 2) / 3;
}

/* The share of the calls that the first so many servers had. */
static double share_of(const World *world, unsigned count) {
    unsigned calls = 0;
    while (count--)
        calls += world->servers[count].calls;
    return (double)calls / world->calls;
}

static unsigned count_connected(const World *world) {
    unsigned count = 0;
    for (unsigned i = 0; i < world->size; i++)
        count += world->servers[i].is_connected;
    return count;
}

static uint64_t ejections_from(const World *world, unsigned first) {
    uint64_t count = 0;
    for (unsigned i = first; i < world->size; i++)
        count += world->servers[i].candidate.health.ejections;
    return count;
}

/* In a large fleet they come back only as they get their turns as members. */
static void expect_a_third_is_back(World *world) {
    run(world, world->size > 32 ? 4 : 16, 10000);
    run(world, 1, 2000);
    double fair = (double)a_third(world) / world->size;
    ck_assert_double_ge(share_of(world, a_third(world)), fair * (world->size > 32 ? 0.05 : 0.8));
}

START_TEST(equals_get_equal_shares) {
    static const unsigned sizes[] = { 2, 3, 7, 20, 32 }, rates[] = { 10, 300, 10000 };
    g_autoptr(World) world = world_of(sizes[_i % 5], rates[_i / 5 % 3], (unsigned)_i);
    world->slow_calls = _i < 15 ? 0 : 0.3;
    run_calls(world, (SpryTime)world->size * 1000);
    for (unsigned i = 0; i < world->size; i++)
        ck_assert_double_eq_tol(world->servers[i].calls, 1000, _i < 15 ? 100 : 200);
}
END_TEST

START_TEST(servers_of_a_large_fleet_take_turns) {
    g_autoptr(World) world = world_of(50, 100, 1);
    run_calls(world, 200000);
    for (unsigned i = 0; i < world->size; i++)
        ck_assert_double_eq_tol(world->servers[i].calls, 4000, 600);
    ck_assert_uint_le(world->connects, world->calls / 150);
}
END_TEST

START_TEST(slow_servers_get_few_calls_until_they_are_fast_again) {
    g_autoptr(World) world = world_new(_i);
    run(world, 0, 500);
    for (unsigned i = 0; i < a_third(world); i++)
        world->servers[i].latency = 300 * SPRY_MS;
    run(world, 2, 1000);
    run(world, 2, 3000);
    ck_assert_double_le(share_of(world, a_third(world)), world->size > 32 ? 0.03 : 0.01);
    for (unsigned i = 0; i < a_third(world); i++)
        world->servers[i].latency = 5 * SPRY_MS;
    expect_a_third_is_back(world);
}
END_TEST

START_TEST(failing_servers_are_ejected_and_probed_back) {
    g_autoptr(World) world = world_new(_i);
    double rate = _i < (int)G_N_ELEMENTS(worlds) ? 1 : 0.3;
    for (unsigned i = 0; i < a_third(world); i++)
        world->servers[i].failure_rate = rate;
    run(world, 2, (SpryTime)MIN(world->size, 100) * 300);
    ck_assert_uint_gt(ejections_from(world, 0), 0);
    run(world, 2, 3000);
    ck_assert_double_le((double)world->failures / world->calls, 0.05);
    ck_assert_uint_eq(ejections_from(world, a_third(world)), 0);
    for (unsigned i = 0; i < a_third(world); i++)
        world->servers[i].failure_rate = 0;
    expect_a_third_is_back(world);
}
END_TEST

START_TEST(none_is_ejected_when_all_fail_alike) {
    g_autoptr(World) world = world_new(_i);
    static const double rates[] = { 0, 1, 0.01, 0.5, 0.1, 0.9, 0 };
    for (size_t step = 0; step < G_N_ELEMENTS(rates); step++) {
        for (unsigned i = 0; i < world->size; i++)
            world->servers[i].failure_rate = rates[step];
        run_calls(world, 10000);
        ck_assert_msg(!ejections_from(world, 0), "a server was ejected in step %zu", step);
    }
    world->fail_every = world->size; /* In step with any fixed rotation. */
    run_calls(world, 10000);
    ck_assert_uint_eq(ejections_from(world, 0), 0);
}
END_TEST

START_TEST(fast_server_that_fails_half_its_calls_is_ejected) {
    g_autoptr(World) world = world_of(3, 100, (unsigned)_i);
    world->servers[0].latency = SPRY_MS / 5;
    run(world, 5, 0);
    world->servers[0].failure_rate = 0.5;
    run_calls(world, 400);
    ck_assert_uint_gt(ejections_from(world, 0), 0);
}
END_TEST

START_TEST(server_that_fails_every_call_is_out_after_a_few) {
    g_autoptr(World) world = world_new(_i);
    world->servers[0].failure_rate = 1;
    while (!world->servers[0].candidate.health.ejections) {
        world->now += world->interval;
        end_attempts(world);
        make_call(world);
    }
    ck_assert_uint_le(world->servers[0].calls, world->interval < SPRY_MS ? 80 : 25);
}
END_TEST

START_TEST(outlier_is_taken_back_when_its_peers_fail_too) {
    g_autoptr(World) world = world_of(3, 500, 1);
    world->servers[0].failure_rate = 1;
    run(world, 5, 0);
    ck_assert_int_eq(spry_health_ejection(&world->servers[0].candidate.health), SPRY_EJECTION_FAILURES);
    world->servers[1].failure_rate = world->servers[2].failure_rate = 1;
    run(world, 20, 0);
    run(world, 2, 0);
    ck_assert_double_eq_tol(share_of(world, 1), 1.0 / 3, 0.05);
}
END_TEST

START_TEST(last_live_server_is_found) {
    g_autoptr(World) world = world_new(_i);
    for (unsigned i = 1; i < world->size; i++)
        world->servers[i].is_dead = true;
    run_calls(world, 2000);
    ck_assert_uint_eq(world->servers[0].calls, 2000);
}
END_TEST

START_TEST(new_server_gets_its_share_gradually) {
    g_autoptr(World) world = world_of(4, _i ? 10000 : 200, 1);
    spry_balancer_remove(&world->balancer, &world->servers[0].candidate);
    run(world, 6, 0);
    join(world, 0);
    double last = 0;
    for (int second = 0; second < 4; second++) {
        run(world, 1, 0);
        ck_assert_double_gt(share_of(world, 1), last);
        last = share_of(world, 1);
        ck_assert_double_lt(last, 0.25 * (second + 2) / 5);
    }
    run(world, 1, 0);
    run(world, 1, 0);
    ck_assert_double_eq_tol(share_of(world, 1), 0.25, 0.02);
}
END_TEST

START_TEST(connections_follow_the_load) {
    g_autoptr(World) world = world_of(1000, 20, 1);
    vacancies_asked = 0;
    run_calls(world, 5000);
    ck_assert_uint_le(count_connected(world), 16);
    ck_assert_uint_le(vacancies_asked, 8 * world->calls);
    world->interval = SPRY_SECOND / 200000;
    run_calls(world, 20000);
    ck_assert_uint_eq(count_connected(world), MOST_CONNECTED);
    world->interval = SPRY_SECOND / 20;
    run(world, 10, 0);
    ck_assert_uint_le(count_connected(world), 16);

    world->keys = 100000;
    world->interval = SPRY_SECOND / 1000;
    run_calls(world, 5000);
    ck_assert_uint_le(count_connected(world), MOST_CONNECTED + 1);
    world->keys = 0;
    run(world, 11, 0);
    ck_assert_uint_le(count_connected(world), 16);
}
END_TEST

START_TEST(only_the_keys_of_a_server_that_goes_move) {
    enum {
        KEYS = 20000
    };
    g_autoptr(World) world = world_of(_i ? 50 : 3, 1, 1);
    g_autoptr(World) other = world_of(world->size, 1, 2);
    spry_balancer_remove(&other->balancer, &other->servers[0].candidate);
    for (unsigned key = 1; key <= KEYS; key++) {
        Server *owner = place(world, key);
        owner->calls++;
        if (owner != world->servers && place(other, key) - other->servers != owner - world->servers)
            ck_abort_msg("the key %u has moved", key);
    }
    for (unsigned i = 0; i < world->size; i++)
        ck_assert_double_eq_tol((double)world->servers[i].calls * world->size / KEYS, 1, 0.35);

    spry_health_observe(&world->servers[0].candidate.health, SPRY_HEALTH_FAILED, world->now);
    for (unsigned key = 1; key <= 1000; key++)
        ck_assert_int_eq(place(other, key) - other->servers, place(world, key) - world->servers);
}
END_TEST

START_TEST(hot_key_spills_over) {
    g_autoptr(World) world = world_of(10, 100, 1);
    world->keys = 1;
    run_calls(world, 1000);
    ck_assert_uint_eq(place(world, 1)->calls, 1000);
    world->interval = SPRY_SECOND / 100000; /* About 500 in flight. */
    run_calls(world, 20000);
    ck_assert_uint_le(world->most_in_flight, 50 * 3 / 2);
}
END_TEST

/* The figures are the same in every build, so a sanitizer sees the long runs in only a small and a large world. */
static void add_long_test(TCase *tests, const TTest *test, int rounds) {
    const int count = G_N_ELEMENTS(worlds);
    for (int i = 0; i < rounds * count; i++)
        if (!is_sanitized() || i == 4 || i == (rounds - 1) * count + 6)
            tcase_add_loop_test(tests, test, i, i + 1);
}

void add_tests(TCase *tests) {
    const int count = G_N_ELEMENTS(worlds);
    tcase_add_loop_test(tests, equals_get_equal_shares, 0, (int)repeats(30));
    tcase_add_test(tests, servers_of_a_large_fleet_take_turns);
    add_long_test(tests, slow_servers_get_few_calls_until_they_are_fast_again, 1);
    add_long_test(tests, failing_servers_are_ejected_and_probed_back, 2);
    add_long_test(tests, none_is_ejected_when_all_fail_alike, 4);
    tcase_add_loop_test(tests, fast_server_that_fails_half_its_calls_is_ejected, 0, 5);
    tcase_add_loop_test(tests, server_that_fails_every_call_is_out_after_a_few, 0, count - 1);
    tcase_add_test(tests, outlier_is_taken_back_when_its_peers_fail_too);
    tcase_add_loop_test(tests, last_live_server_is_found, 0, count);
    tcase_add_loop_test(tests, new_server_gets_its_share_gradually, 0, 2);
    tcase_add_test(tests, connections_follow_the_load);
    tcase_add_loop_test(tests, only_the_keys_of_a_server_that_goes_move, 0, 2);
    tcase_add_test(tests, hot_key_spills_over);
}
