/* Calls of every kind race a seeded mix of restarts, resets, timeouts, cancels and list changes. Whatever the order,
 * each ends once, and what its end claims is held against what the servers ran. CHURN_SEED picks another mix. */
#include "tests/probe/fixture.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SERVERS = 3,
    CALLERS = 3,
    STEPS = 20,
    CALLS_A_STEP = 30,
    MAX_CALLS = 1 << 17,
    WINDOW = 24,
    MAX_DESCRIPTOR = 512,
};

typedef struct {
    atomic_uint runs, ends;
    bool is_oneway, is_idempotent, succeeded, not_run, is_wrong;
} Record;

static Record records[MAX_CALLS];
static atomic_uint made;
static Latch ended = LATCH;
static atomic_bool stopping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the next. */
static SpryCanceller *canceller;

static SpryClient *client;
static SpryServer *servers[SERVERS];
static uint16_t ports[SERVERS];

static void add(SpryCall *call, int64_t id, int64_t delay_us) {
    records[id].runs++;
    if (delay_us)
        g_usleep((gulong)delay_us);
    probe_add_reply(call, id);
}

static void note(SpryCall *call G_GNUC_UNUSED, int64_t id) {
    records[id].runs++;
}

static void echo(SpryCall *call, SpryBytes data) {
    int64_t id;
    memcpy(&id, data.data, sizeof id);
    records[id].runs++;
    probe_echo_reply(call, data);
}

static void on_void(const GError *error, void *data) {
    Record *record = data;
    record->succeeded = !error;
    record->not_run = error && spry_error_not_run(error);
    record->is_wrong |= error && (error->code == SPRY_ERROR_PROTOCOL || error->code == SPRY_ERROR_SYSTEM);
    record->ends++;
    latch_open(&ended);
}

static void on_sum(const GError *error, int64_t id, void *data) {
    Record *record = data;
    record->is_wrong = !error && id != record - records;
    on_void(error, record);
}

static void on_echo(const GError *error, SpryBytes echoed, void *record) {
    int64_t id = -1;
    if (!error)
        memcpy(&id, echoed.data, sizeof id);
    on_sum(error, id, record);
}

static void call(GRand *random, int64_t id, uint8_t *large, size_t len) {
    Record *record = &records[id];
    record->is_idempotent = g_rand_int_range(random, 0, 4) == 0;
    SpryCallOptions options = SPRY_CALL_OPTIONS(.idempotent = record->is_idempotent, .timeout_ms = 500);
    if (g_rand_int_range(random, 0, 30) == 0)
        options.timeout_ms = (uint32_t)g_rand_int_range(random, 1, 4);
    int kind = g_rand_int_range(random, 0, 16);
    int64_t delay_us = g_rand_int_range(random, 0, 10) ? 0 : 3000, sum = -1;
    g_autoptr(GError) error = NULL;
    if (kind < 3) {
        probe_add(client, &options, id, delay_us, &sum, &error);
        on_sum(error, sum, record);
        return;
    }
    record->is_oneway = kind == 3;
    memcpy(large, &id, sizeof id);
    pthread_mutex_lock(&lock);
    options.canceller = g_rand_boolean(random) ? canceller : NULL;
    bool started = kind == 3   ? probe_note_async(client, &options, id, on_void, record, &error)
                   : kind == 4 ? probe_echo_async(client, &options, (SpryBytes){ large, len }, on_echo, record, &error)
                               : probe_add_async(client, &options, id, delay_us, on_sum, record, &error);
    pthread_mutex_unlock(&lock);
    if (!started)
        on_void(error, record);
}

static void *make_calls(void *random) {
    const size_t len = 100 << 10;
    uint8_t *large = g_malloc0(len);
    for (unsigned id; !stopping && (id = made++) < MAX_CALLS;) {
        latch_wait_for(&ended, id > WINDOW ? id - WINDOW : 0);
        call(random, id, large, len);
    }
    g_free(large);
    g_rand_free(random);
    return NULL;
}

static void start_server(int index, bool tls) {
    static const ProbeHandlers handlers = { .add = add, .note = note, .echo = echo };
    SpryServerOptions options =
        SPRY_SERVER_OPTIONS(.port = ports[index] ? ports[index] : SPRY_NONE, .io_threads = 1, .workers = 3, .queue = 6,
                            .tls_cert = tls ? CERTIFICATES "server.pem" : NULL,
                            .tls_key = tls ? CERTIFICATES "server.key" : NULL);
    g_autoptr(GError) error = NULL;
    assert_ok(servers[index] = spry_server_new(&options, &error), error);
    ck_assert(spry_server_add(servers[index], probe_service_new(&handlers, NULL), NULL));
    assert_ok(spry_server_start(servers[index], &error), error);
    ports[index] = spry_server_port(servers[index]);
}

/* Keeps the port from other programs while its server restarts. */
static int hold_port(uint16_t *port) {
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    *port = ntohs(address.sin_port);
    return fd;
}

/* Resets this process's own connections to `port`. Raw system calls keep ThreadSanitizer from minding the descriptors.
 */
static void reset_connections(uint16_t port) {
    for (long fd = 0; fd < MAX_DESCRIPTOR; fd++) {
        long copy = syscall(SYS_dup, fd);
        struct sockaddr_in peer = { 0 };
        if (syscall(SYS_getpeername, copy, &peer, &(socklen_t){ sizeof peer }) == 0 && peer.sin_family == AF_INET
            && ntohs(peer.sin_port) == port)
            syscall(SYS_connect, copy, &(struct sockaddr){ .sa_family = AF_UNSPEC }, sizeof(struct sockaddr));
        syscall(SYS_close, copy);
    }
}

static void set_servers(unsigned mask, const char *host) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < SERVERS; i++)
        if (mask >> i & 1)
            g_string_append_printf(list, ",%s:%u", host, ports[i]);
    ck_assert(spry_client_set_servers(client, list->str + 1, NULL));
}

static void cancel(void) {
    pthread_mutex_lock(&lock);
    g_autoptr(SpryCanceller) old = canceller;
    canceller = spry_canceller_new();
    pthread_mutex_unlock(&lock);
    spry_canceller_cancel(old);
}

static void count_in_flight(const SpryBackendStats *stats, void *total) {
    *(unsigned *)total += stats->in_flight;
}

static void disturb(GRand *random, bool tls) {
    int index = g_rand_int_range(random, 0, SERVERS);
    switch (g_rand_int_range(random, 0, 5)) {
    case 0:
        spry_server_stop(servers[index], g_rand_boolean(random) ? 1 : 30);
        spry_server_free(servers[index]);
        start_server(index, tls);
        break;
    case 1:
        reset_connections(ports[index]);
        break;
    case 2:
        set_servers((unsigned)g_rand_int_range(random, 1, 1 << SERVERS), index ? "127.0.0.1" : "localhost");
        break;
    case 3:
        cancel();
        break;
    default:
        spry_client_stats(client, count_in_flight, &(unsigned){ 0 });
    }
}

static void check_records(unsigned count) {
    unsigned succeeded = 0;
    for (unsigned id = 0; id < count; id++) {
        const Record *record = &records[id];
        unsigned least = record->succeeded && !record->is_oneway;
        unsigned most = record->not_run ? 0 : record->is_idempotent ? 4 : 1;
        if (record->ends != 1 || record->is_wrong || record->runs < least || record->runs > most)
            ck_abort_msg("call %u ended %u times, %s, and ran %u times instead of %u to %u", id, record->ends,
                         record->is_wrong ? "wrongly" : "plausibly", record->runs, least, most);
        succeeded += least;
    }
    ck_assert_uint_gt(succeeded, 0);
}

START_TEST(each_call_ends_once_and_tells_the_truth) {
    const char *seed = g_getenv("CHURN_SEED");
    g_autoptr(GRand) random = g_rand_new_with_seed((seed ? (guint32)strtoul(seed, NULL, 10) * 8 : 0) + (guint32)_i);
    bool tls = _i % 2;
    capture_warnings();
    int held[SERVERS];
    for (int i = 0; i < SERVERS; i++) {
        held[i] = hold_port(&ports[i]);
        start_server(i, tls);
    }
    g_autofree char *first = g_strdup_printf("127.0.0.1:%u", ports[0]);
    client = spry_client_new(first,
                             &SPRY_CLIENT_OPTIONS(.transport = (SpryTransport)(_i / 2), .tls = tls,
                                                  .tls_ca = tls ? CERTIFICATES "ca.pem" : NULL),
                             NULL);
    set_servers((1 << SERVERS) - 1, "127.0.0.1");
    canceller = spry_canceller_new();

    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        pthread_create(&callers[i], NULL, make_calls, g_rand_new_with_seed(g_rand_int(random)));
    for (int step = 0; step < STEPS; step++) {
        unsigned next = latch_count(&ended) + CALLS_A_STEP;
        latch_wait_for(&ended, MIN(next, MAX_CALLS));
        disturb(random, tls);
    }
    stopping = true;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    spry_client_free(g_steal_pointer(&client));
    spry_canceller_free(canceller);

    unsigned count = MIN(made, MAX_CALLS);
    latch_wait_for(&ended, count);
    for (int i = 0; i < SERVERS; i++) {
        spry_server_free(servers[i]);
        close(held[i]);
    }
    check_records(count);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_call_ends_once_and_tells_the_truth, 0, 8); /* Each transport, plain and TLS. */
}
