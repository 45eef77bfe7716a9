/* One client and several servers: balancing, leaving out, retrying and names. */
#include "client/backend.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include <dlfcn.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#define IDEMPOTENT (&SPRY_CALL_OPTIONS(.idempotent = true))

/* Names that end in ".test" resolve to what the test says, and never leave this process. */
static _Atomic(const char *) answers[2];
static atomic_bool resolved_on_a_loop;
static Latch stuck_lookup = LATCH;

int resolve(const char *name, const char *service, const struct addrinfo *hints,
            struct addrinfo **found) __asm__("getaddrinfo");

int resolve(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **);
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!g_str_has_suffix(name, ".test"))
        return real(name, service, hints, found);
    if (g_str_equal(name, "stuck.test"))
        latch_wait(&stuck_lookup);
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    resolved_on_a_loop |= !g_str_has_prefix(thread, "thrift-dns");
    const char *first = answers[0], *second = answers[1];
    if (!first || real(first, service, hints, found) != 0)
        return EAI_NONAME;
    return second ? real(second, service, hints, &(*found)->ai_next) : 0;
}

static SpryClient *client_of(SpryClientOptions options, uint16_t first, uint16_t second) {
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u, 127.0.0.1:%u", first, second);
    return spry_client_new(address, &options, NULL);
}

typedef struct {
    uint16_t port;
    SpryBackendStats found;
} Search;

static void find_port(const SpryBackendStats *stats, void *data) {
    Search *search = data;
    if (g_ascii_strtoull(strrchr(stats->address, ':') + 1, NULL, 10) == search->port)
        search->found = *stats;
}

static SpryBackendStats stats_of(SpryClient *client, uint16_t port) {
    Search search = { .port = port };
    spry_client_stats(client, find_port, &search);
    return search.found;
}

static void add(SpryClient *client, int times) {
    g_autoptr(GError) error = NULL;
    while (times--)
        assert_ok(probe_add(client, NULL, 1, 2, NULL, &error), error);
}

static void add_until_it_reaches(SpryClient *client, const Fixture *fixture) {
    for (unsigned before = fixture->added; fixture->added == before;)
        add(client, 1);
}

START_TEST(calls_go_to_the_server_with_the_fewest_in_flight) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE();
    g_autoptr(SpryClient) client = client_of(SPRY_CLIENT_OPTIONS(), a->port, b->port);
    add_until_it_reaches(client, a);
    add_until_it_reaches(client, b);
    a->added = b->added = 0;
    add(client, 100);
    ck_assert_uint_eq(a->added, 50);

    Result held = RESULT;
    ck_assert(probe_block_async(client, NULL, 1, keep_i32, &held, NULL));
    a->added = b->added = 0;
    add(client, 100);
    Fixture *busy = stats_of(client, a->port).in_flight ? a : b;
    ck_assert_uint_eq(busy->added, 0);
    latch_open(&busy->release);
    expect_value(&held, 1);
    SpryBackendStats stats = stats_of(client, busy->port);
    ck_assert(stats.sent > 50 && stats.latency.count == stats.sent && !stats.is_failing && stats.connections == 1);
}
END_TEST

START_TEST(connections_open_on_demand_up_to_their_cap) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client =
        fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 3, .calls_per_connection = 1));
    add(client, 10);
    ck_assert_uint_eq(stats_of(client, fixture->port).connections, 1);

    Result results[3] = { RESULT, RESULT, RESULT };
    for (size_t i = 0; i < 3; i++)
        ck_assert(probe_block_async(client, NULL, 1, keep_i32, &results[i], NULL));
    latch_wait_for(&fixture->started, 3);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 50), &error));
    expect_error(&error, SPRY_ERROR_TIMEOUT, true, "not ready for more");
    ck_assert_uint_eq(stats_of(client, fixture->port).connections, 3);
    latch_open(&fixture->release);
    for (size_t i = 0; i < 3; i++)
        expect_value(&results[i], 1);
}
END_TEST

START_TEST(call_follows_a_oneway_on_its_connection) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 2));
    while (stats_of(client, fixture->port).connections < 2) {
        ck_assert(probe_ping_async(client, NULL, NULL, NULL, NULL));
        add(client, 1);
    }
    Result noted[2] = { RESULT, RESULT };
    ck_assert(probe_note(client, NULL, -1, NULL));
    for (size_t i = 0; i < 2; i++)
        ck_assert(probe_noted_async(client, NULL, keep_i64, &noted[i], NULL));
    latch_wait(&fixture->started);
    while (stats_of(client, fixture->port).in_flight < 2 && !latch_count(&noted[1].done))
        sched_yield();
    latch_open(&fixture->release);
    for (size_t i = 0; i < 2; i++)
        expect_value(&noted[i], -1);
}
END_TEST

START_TEST(call_waits_behind_a_oneway_whose_connection_is_backed_up) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 2));
    while (stats_of(client, fixture->port).connections < 2) {
        ck_assert(probe_ping_async(client, NULL, NULL, NULL, NULL));
        add(client, 1);
    }
    const size_t len = 16 << 20; /* More than the kernel takes while the server reads nothing. */
    g_autofree uint8_t *large = g_malloc0(len);
    Result noted = RESULT;
    ck_assert(probe_note(client, NULL, -1, NULL));
    ck_assert(probe_echo_async(client, NULL, (SpryBytes){ large, len }, NULL, NULL, NULL));
    ck_assert(probe_noted_async(client, NULL, keep_i64, &noted, NULL));
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, &SPRY_CALL_OPTIONS(.timeout_ms = 100), &error));
    latch_open(&fixture->release);
    expect_value(&noted, -1);
}
END_TEST

START_TEST(abandoned_calls_cannot_use_up_the_descriptors) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.connections = 1));
    for (unsigned i = 1; i <= 40; i++) {
        g_autoptr(SpryCanceller) canceller = spry_canceller_new();
        Result cancelled = RESULT;
        ck_assert(probe_block_async(client, NULL, 1, NULL, NULL, NULL));
        ck_assert(probe_block_async(client, &SPRY_CALL_OPTIONS(.canceller = canceller), 1, keep_i32, &cancelled, NULL));
        latch_wait_for(&fixture->started, 2 * i);
        spry_canceller_cancel(canceller);
        expect_failure(&cancelled, SPRY_ERROR_CANCELLED, false, "cancelled");
    }
    ck_assert_uint_eq(stats_of(client, fixture->port).connections, 16 + 1);
    latch_open(&fixture->release);
    add(client, 1);
}
END_TEST

START_TEST(one_stuck_call_does_not_keep_its_server_out) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE();
    g_autoptr(SpryClient) client = client_of(SPRY_CLIENT_OPTIONS(), a->port, b->port);
    while (!stats_of(client, a->port).timed_out && !stats_of(client, b->port).timed_out)
        ck_assert(!probe_block(client, &SPRY_CALL_OPTIONS(.timeout_ms = 20), 1, NULL, NULL));
    Fixture *stuck = stats_of(client, a->port).timed_out ? a : b;
    for (int tries = 0; !stuck->added; tries++, g_usleep(10000)) {
        ck_assert_int_lt(tries, 2500); /* The longest rest is at least 30 s. */
        add(client, 1);
    }
    latch_open(&stuck->release);
}
END_TEST

/* A port that refuses connections, and that nobody else can take before it is closed. */
static Peer refusing(uint16_t *port) {
    Peer bound = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    ck_assert_int_eq(bind(bound, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(bound, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    *port = ntohs(address.sin_port);
    return bound;
}

START_TEST(dead_server_costs_no_call_and_is_used_once_it_is_back) {
    uint16_t port;
    g_auto(Peer) dead G_GNUC_UNUSED = refusing(&port);
    g_autoptr(Fixture) live = SERVE();
    g_autoptr(SpryClient) client = client_of(SPRY_CLIENT_OPTIONS(.max_retries = SPRY_NONE), port, live->port);
    SpryTime start = spry_now();
    while (stats_of(client, port).failed_connects < 4)
        add(client, 1);
    ck_assert_int_ge(spry_now() - start, (50 + 100 + 200) * SPRY_MS / 2); /* The first rest may be cut short. */
    ck_assert(stats_of(client, port).is_failing);

    g_autoptr(Fixture) back = SERVE(.port = port);
    add_until_it_reaches(client, back);
    ck_assert(!stats_of(client, port).is_failing);
}
END_TEST

START_TEST(server_recovers_for_a_client_that_sends_only_oneways) {
    uint16_t port;
    g_auto(Peer) dead G_GNUC_UNUSED = refusing(&port);
    g_autoptr(SpryClient) client = client_of(SPRY_CLIENT_OPTIONS(), port, port);
    ck_assert(!probe_note(client, NULL, 1, NULL));
    ck_assert(stats_of(client, port).is_failing);
    g_autoptr(Fixture) back G_GNUC_UNUSED = SERVE(.port = port);
    for (; stats_of(client, port).is_failing; g_usleep(10000))
        ck_assert(probe_note(client, NULL, 1, NULL));
}
END_TEST

START_TEST(call_fails_once_every_server_has_refused) {
    uint16_t ports[2];
    g_auto(Peer) a G_GNUC_UNUSED = refusing(&ports[0]), b G_GNUC_UNUSED = refusing(&ports[1]);
    g_autoptr(SpryClient) client = client_of(SPRY_CLIENT_OPTIONS(), ports[0], ports[1]);
    g_autoptr(GError) error = NULL;
    for (unsigned i = 1; i <= 2; i++) {
        ck_assert(!probe_ping(client, NULL, &error));
        expect_error(&error, SPRY_ERROR_TRANSPORT, true, "and 1 more: cannot connect: Connection refused");
        ck_assert(stats_of(client, ports[0]).failed_connects >= i && stats_of(client, ports[1]).failed_connects >= i);
    }
}
END_TEST

/* A client of a server that the test plays and of a real one, with a call of `add` on the first. */
typedef struct {
    Fixture *real;
    Peer listener, peer;
    uint16_t port;
    SpryClient *client;
    Result result;
    int32_t seqid;
} Pair;

static void set_servers(Pair *pair, bool played, bool real) {
    g_autofree char *list = g_strdup_printf("127.0.0.1:%u,127.0.0.1:%u", played ? pair->port : pair->real->port,
                                            real ? pair->real->port : pair->port);
    ck_assert(spry_client_set_servers(pair->client, list, NULL));
    while ((stats_of(pair->client, pair->real->port).address != NULL) != real)
        sched_yield();
}

static Pair *pair_new(SpryClientOptions options, const SpryCallOptions *call_options) {
    Pair *pair = g_new(Pair, 1);
    *pair = (Pair){ .real = SERVE(), .result = RESULT };
    pair->listener = peer_listen(&pair->port);
    pair->client = client_of(options, pair->port, pair->port);
    ck_assert(probe_add_async(pair->client, call_options, 2, 3, keep_i64, &pair->result, NULL));
    pair->peer = peer_accept(pair->listener);
    pair->seqid = peer_receive(pair->peer).seqid;
    set_servers(pair, true, true);
    return pair;
}

static void pair_free(Pair *pair) {
    spry_client_free(pair->client);
    peer_close(pair->listener);
    if (pair->peer >= 0)
        peer_close(pair->peer);
    fixture_free(pair->real);
    g_free(pair);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pair, pair_free)

static void refuse(Peer peer, int32_t seqid, const char *text) {
    g_autoptr(GString) fields = g_string_new(NULL);
    g_string_printf(fields, "0b 0001 %08zx", strlen(text));
    for (; *text; text++)
        g_string_append_printf(fields, "%02x", *text);
    peer_send_message(peer, EXCEPTION, "add", seqid, g_string_append(fields, "08 0002 00000006 00")->str);
}

static const struct {
    const char *refusal; /* NULL: the connection is reset. */
    bool idempotent, never_retries;
    int failure; /* -1: it is retried. */
} endings[] = {
    { "Server overloaded", false, false, -1 },
    { "Server shutting down", false, false, -1 },
    { NULL, true, false, -1 },
    { NULL, false, false, SPRY_ERROR_TRANSPORT },
    { "Handler failed: Server overloaded", true, false, SPRY_ERROR_APPLICATION },
    { "Server overloaded", true, true, SPRY_ERROR_OVERLOADED },
};

START_TEST(only_a_call_that_is_safe_to_repeat_is_retried) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.max_retries = endings[_i].never_retries ? SPRY_NONE : 0),
                                    endings[_i].idempotent ? IDEMPOTENT : NULL);
    if (endings[_i].refusal)
        refuse(pair->peer, pair->seqid, endings[_i].refusal);
    else
        peer_reset(&pair->peer);
    if (endings[_i].failure < 0)
        expect_value(&pair->result, 5);
    else
        expect_failure(&pair->result, (SpryErrorCode)endings[_i].failure, endings[_i].never_retries, "");
    ck_assert_uint_eq(pair->real->added, endings[_i].failure < 0);
}
END_TEST

START_TEST(idl_can_mark_a_method_idempotent) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    set_servers(pair, true, false);
    Result noted = RESULT;
    ck_assert(probe_noted_async(pair->client, NULL, keep_i64, &noted, NULL));
    peer_receive(pair->peer);
    set_servers(pair, false, true);
    peer_reset(&pair->peer);
    expect_value(&noted, 0);
    expect_failure(&pair->result, SPRY_ERROR_TRANSPORT, false, "the connection was lost");
}
END_TEST

START_TEST(retried_call_that_may_have_run_never_claims_otherwise) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), IDEMPOTENT);
    spry_server_free(g_steal_pointer(&pair->real->server));
    shutdown(pair->listener, SHUT_RD);
    peer_reset(&pair->peer);
    expect_failure(&pair->result, SPRY_ERROR_TRANSPORT, false, "the connection was lost");
}
END_TEST

START_TEST(last_address_is_tried_again_on_a_new_connection) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), NULL);
    set_servers(pair, true, false);
    refuse(pair->peer, pair->seqid, "Server shutting down");
    peer_expect_end(pair->peer);
    g_auto(Peer) next = peer_accept(pair->listener);
    peer_send_message(next, REPLY, "add", peer_receive(next).seqid, "0a 0000 0000000000000005 00");
    expect_value(&pair->result, 5);
}
END_TEST

START_TEST(silent_server_is_left_out_until_it_replies) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), &SPRY_CALL_OPTIONS(.timeout_ms = 1000));
    expect_failure(&pair->result, SPRY_ERROR_TIMEOUT, false, "another transport or protocol");
    add(pair->client, 100);
    ck_assert_uint_eq(pair->real->added, 100);
    SpryBackendStats stats = stats_of(pair->client, pair->port);
    ck_assert(stats.is_failing && stats.sent == 1 && stats.timed_out == 1);

    peer_send_message(pair->peer, REPLY, "add", pair->seqid, "00");
    peer_expect_end(pair->peer);
    ck_assert(!stats_of(pair->client, pair->port).is_failing);
}
END_TEST

START_TEST(server_that_gets_seqids_wrong_is_left_out) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), &SPRY_CALL_OPTIONS(.timeout_ms = 1000));
    peer_send_message(pair->peer, REPLY, "add", pair->seqid + 1, "00");
    expect_failure(&pair->result, SPRY_ERROR_TIMEOUT, false, "seqids of no call");
    ck_assert(stats_of(pair->client, pair->port).is_failing);
}
END_TEST

START_TEST(server_that_answers_for_another_method_is_left_out) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(), NULL);
    peer_send_message(pair->peer, REPLY, "sub", pair->seqid, "00");
    expect_failure(&pair->result, SPRY_ERROR_PROTOCOL, false, "the method \"sub\"");
    ck_assert(stats_of(pair->client, pair->port).is_failing);
}
END_TEST

START_TEST(calls_that_time_out_together_are_one_failure) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    set_servers(pair, true, false);
    Result results[6];
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        results[i] = (Result)RESULT;
        ck_assert(probe_ping_async(pair->client, &SPRY_CALL_OPTIONS(.timeout_ms = 1000), keep_void, &results[i], NULL));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        expect_failure(&results[i], SPRY_ERROR_TIMEOUT, false, "");
    ck_assert_uint_eq(((SpryBackend *)pair->client->backends->pdata[0])->failures, 1);
    peer_reset(&pair->peer);
    expect_failure(&pair->result, SPRY_ERROR_TRANSPORT, false, "");
}
END_TEST

/* Has the played server, as the only one, take a second connection with a call of `ping`, and answer the first call. */
static Peer open_second_connection(Pair *pair, const SpryCallOptions *options, Result *result) {
    set_servers(pair, true, false);
    ck_assert(probe_ping_async(pair->client, options, keep_void, result, NULL));
    Peer second = peer_accept(pair->listener);
    peer_receive(second);
    peer_send_message(pair->peer, REPLY, "add", pair->seqid, "0a 0000 0000000000000005 00");
    expect_value(&pair->result, 5);
    return second;
}

START_TEST(connection_that_is_never_served_is_explained) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.calls_per_connection = 1), NULL);
    Result unserved = RESULT;
    g_auto(Peer) second G_GNUC_UNUSED = open_second_connection(pair, &SPRY_CALL_OPTIONS(.timeout_ms = 1000), &unserved);
    expect_failure(&unserved, SPRY_ERROR_TIMEOUT, false, "lower `connections`");
}
END_TEST

START_TEST(silence_closes_the_idle_connections_too) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.calls_per_connection = 1), NULL);
    Result result = RESULT;
    g_auto(Peer) second = open_second_connection(pair, NULL, &result);
    peer_send_message(second, REPLY, "ping", pair->seqid + 1, "00");
    expect_value(&result, 0);

    g_autoptr(GError) error = NULL;
    while (!probe_ping(pair->client, &SPRY_CALL_OPTIONS(.timeout_ms = 50), &error) && spry_error_not_run(error))
        g_clear_error(&error);
    peer_receive(pair->peer);
    peer_expect_end(pair->peer);
    peer_expect_end(second);
}
END_TEST

static void count_success(const GError *error, int64_t sum G_GNUC_UNUSED, void *ended) {
    latch_open((Latch *)ended + (error != NULL));
}

START_TEST(budget_grows_with_the_calls_in_flight) {
    const unsigned count = 500;
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1, .retry_percent = 100), IDEMPOTENT);
    set_servers(pair, true, false);
    Latch ended[2] = { LATCH, LATCH };
    for (unsigned i = 0; i < count; i++) {
        ck_assert(probe_add_async(pair->client, IDEMPOTENT, 2, 3, count_success, ended, NULL));
        peer_receive(pair->peer);
    }
    set_servers(pair, false, true);
    peer_reset(&pair->peer);
    expect_value(&pair->result, 5);
    while (latch_count(&ended[0]) + latch_count(&ended[1]) < count)
        sched_yield();
    ck_assert_uint_eq(latch_count(&ended[0]), count);
}
END_TEST

/* The real server's one connection is busy, and the played one is free again as soon as it has refused. */
START_TEST(retry_waits_for_a_server_that_has_not_had_it) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1, .calls_per_connection = 1), NULL);
    ck_assert(probe_block_async(pair->client, NULL, 1, NULL, NULL, NULL));
    latch_wait(&pair->real->started);
    SpryTime start = spry_now();
    refuse(pair->peer, pair->seqid, "Server overloaded");
    int32_t seqid = peer_receive(pair->peer).seqid;
    ck_assert_int_ge(spry_now() - start, 250 * SPRY_MS);
    latch_open(&pair->real->release);
    refuse(pair->peer, seqid, "Server overloaded");
    expect_value(&pair->result, 5);
}
END_TEST

START_TEST(oneway_in_the_kernel_survives_the_close) {
    g_autoptr(Pair) pair = pair_new(SPRY_CLIENT_OPTIONS(.connections = 1), NULL);
    set_servers(pair, true, false);
    peer_send_message(pair->peer, REPLY, "add", pair->seqid, "0a 0000 0000000000000005 00");
    expect_value(&pair->result, 5);
    const int count = 10000; /* More than the peer's buffer holds, and less than the client's. */
    Result last = RESULT;
    for (int i = 1; i <= count; i++)
        probe_note_async(pair->client, NULL, i, i == count ? keep_void : NULL, &last, NULL);
    expect_value(&last, 0);
    set_servers(pair, false, true);
    add(pair->client, 1);

    peer_send_message(pair->peer, REPLY, "note", 0, "00");
    for (int i = 0; i < count; i++)
        peer_receive(pair->peer);
    peer_expect_end(pair->peer);
}
END_TEST

START_TEST(retries_of_overload_stay_within_the_budget) {
    Fixture *full[2];
    Peer holders[2];
    for (size_t i = 0; i < 2; i++) {
        full[i] = SERVE(.workers = 1, .queue = SPRY_NONE);
        holders[i] = peer_connect(full[i]->port);
        peer_call_i32(holders[i], "block", 1);
        latch_wait(&full[i]->started);
    }
    g_autoptr(SpryClient) client = client_of(SPRY_CLIENT_OPTIONS(), full[0]->port, full[1]->port);
    g_autoptr(GError) error = NULL;
    for (int i = 0; i < 1000; i++) {
        ck_assert(!probe_ping(client, NULL, &error));
        expect_error(&error, SPRY_ERROR_OVERLOADED, true, "Server overloaded");
    }
    uint64_t sent = stats_of(client, full[0]->port).rejected + stats_of(client, full[1]->port).rejected;
    ck_assert_uint_eq(sent, 1000 + 100 + 99); /* The first call finds the savings full, and earns nothing. */
    for (size_t i = 0; i < 2; i++) {
        latch_open(&full[i]->release);
        peer_close(holders[i]);
        fixture_free(full[i]);
    }
}
END_TEST

static SpryClient *client_of_name(uint16_t port, uint32_t resolve_interval_ms) {
    g_autofree char *address = g_strdup_printf("store.test:%u", port);
    return spry_client_new(address, &SPRY_CLIENT_OPTIONS(.resolve_interval_ms = resolve_interval_ms), NULL);
}

START_TEST(name_that_moves_is_followed) {
    Fixture *old = SERVE();
    g_autoptr(Fixture) new = SERVE(.host = "127.0.0.2", .port = old->port);
    g_autoptr(SpryClient) client = client_of_name(old->port, _i ? 10 : SPRY_UNLIMITED);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "cannot resolve \"store.test\"");

    answers[0] = "127.0.0.1";
    add(client, 1);
    answers[0] = "127.0.0.2";
    if (_i)
        add_until_it_reaches(client, new);
    fixture_free(old);
    while (!_i && stats_of(client, new->port).connections)
        sched_yield();
    add(client, 1);
    ck_assert(!resolved_on_a_loop);
}
END_TEST

START_TEST(every_address_of_a_name_is_used) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE(.host = "127.0.0.2", .port = a->port);
    answers[0] = _i ? "::1" : "127.0.0.1";
    answers[1] = "127.0.0.2";
    g_autoptr(SpryClient) client = client_of_name(a->port, 0);
    add_until_it_reaches(client, b);
    if (!_i)
        add_until_it_reaches(client, a);
}
END_TEST

START_TEST(family_that_is_slow_to_connect_holds_no_call_up) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    listen(listener, 0); /* The kernel ignores a connection that finds the backlog full. */
    g_auto(Peer) filler G_GNUC_UNUSED = peer_connect(port);
    poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, -1);
    g_autoptr(Fixture) fallback = SERVE(.host = "127.0.0.2", .port = port);
    answers[0] = "::ffff:127.0.0.1";
    answers[1] = "127.0.0.2";
    g_autofree char *address = g_strdup_printf("store.test:%u", port);
    g_autoptr(SpryClient) client =
        spry_client_new(address, &SPRY_CLIENT_OPTIONS(.connect_timeout_ms = SPRY_NONE), NULL);
    add(client, 1);
    ck_assert_uint_eq(fallback->added, 1);
}
END_TEST

START_TEST(lookup_of_the_proxy_is_within_the_connect_timeout) {
    g_autoptr(SpryClient) client =
        spry_client_new("unused.test:1", &SPRY_CLIENT_OPTIONS(.proxy = "stuck.test:1", .connect_timeout_ms = 50), NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "looking the proxy's name up timed out");
    latch_open(&stuck_lookup);
}
END_TEST

START_TEST(bad_list_leaves_the_old_one) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_client_set_servers(client, _i ? "" : "127.0.0.1:1,nonsense", &error));
    expect_error(&error, SPRY_ERROR_OPTION, false, "HOST:PORT");
    add(client, 1);
}
END_TEST

static void count_server(const SpryBackendStats *stats G_GNUC_UNUSED, void *count) {
    ++*(unsigned *)count;
}

/* No call is made while the list holds other addresses than the server's. */
START_TEST(long_list_is_replaced_and_keeps_what_stays) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    add(client, 1);
    for (unsigned round = 1; round <= 2; round++) {
        g_autoptr(GString) list = g_string_new(fixture->address);
        for (unsigned i = 0; i < round * 1000; i++)
            g_string_append_printf(list, ",unix:/unused/%u", round * 250 + i / 2);
        ck_assert(spry_client_set_servers(client, list->str, NULL));
        for (unsigned count = 0; count != round * 500 + 1; spry_client_stats(client, count_server, &count))
            count = 0;
    }
    ck_assert(spry_client_set_servers(client, fixture->address, NULL));
    add(client, 1);
    ck_assert_uint_eq(stats_of(client, fixture->port).sent, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, calls_go_to_the_server_with_the_fewest_in_flight);
    tcase_add_test(tests, connections_open_on_demand_up_to_their_cap);
    tcase_add_test(tests, call_follows_a_oneway_on_its_connection);
    tcase_add_test(tests, call_waits_behind_a_oneway_whose_connection_is_backed_up);
    tcase_add_test(tests, abandoned_calls_cannot_use_up_the_descriptors);
    tcase_add_test(tests, one_stuck_call_does_not_keep_its_server_out);
    tcase_add_test(tests, server_recovers_for_a_client_that_sends_only_oneways);
    tcase_add_test(tests, server_that_gets_seqids_wrong_is_left_out);
    tcase_add_test(tests, oneway_in_the_kernel_survives_the_close);
    tcase_add_test(tests, long_list_is_replaced_and_keeps_what_stays);
    tcase_add_test(tests, budget_grows_with_the_calls_in_flight);
    tcase_add_test(tests, calls_that_time_out_together_are_one_failure);
    tcase_add_test(tests, silence_closes_the_idle_connections_too);
    tcase_add_test(tests, server_that_answers_for_another_method_is_left_out);
    tcase_add_test(tests, connection_that_is_never_served_is_explained);
    tcase_add_test(tests, retry_waits_for_a_server_that_has_not_had_it);
    tcase_add_test(tests, family_that_is_slow_to_connect_holds_no_call_up);
    tcase_add_test(tests, lookup_of_the_proxy_is_within_the_connect_timeout);
    tcase_add_test(tests, dead_server_costs_no_call_and_is_used_once_it_is_back);
    tcase_add_test(tests, call_fails_once_every_server_has_refused);
    tcase_add_loop_test(tests, only_a_call_that_is_safe_to_repeat_is_retried, 0, G_N_ELEMENTS(endings));
    tcase_add_test(tests, idl_can_mark_a_method_idempotent);
    tcase_add_test(tests, retried_call_that_may_have_run_never_claims_otherwise);
    tcase_add_test(tests, last_address_is_tried_again_on_a_new_connection);
    tcase_add_test(tests, silent_server_is_left_out_until_it_replies);
    tcase_add_test(tests, retries_of_overload_stay_within_the_budget);
    tcase_add_loop_test(tests, name_that_moves_is_followed, 0, 2);
    tcase_add_loop_test(tests, every_address_of_a_name_is_used, 0, 2);
    tcase_add_loop_test(tests, bad_list_leaves_the_old_one, 0, 2);
}
