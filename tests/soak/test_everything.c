/* Everything at once, in rounds: after each, every request is accounted for and the process holds what it held before.
 *
 * SOAK_SECONDS sets the length, and SOAK_SEED each thread's choices, though not how the threads interleave. */
#include "base/block.h"
#include "base/clock.h"
#include "base/thread.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/soak/accounts.h"
#include "tests/support/usage.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SITES = 2, /* One with native stubs, and one with stock ones. */
    CALLERS = 4,
    LONGEST_ROUND_MS = 10000,
    MAX_UNCLOSED = 200,
    MAX_PIPELINED = 8,
    HEAP_SLACK = 256 << 10, /* The clients' loops stay, each with a spare block and libevent's tables. */
};

/* Where one server after another listens. */
typedef struct {
    int placeholder;
    struct sockaddr_in address;
    char *unix_path;
    SpryServer *server;
    atomic_uint changes; /* Odd during a restart. */
} Site;

static Site sites[SITES];
static SpryPool *workers, *callbacks;
static SpryScheduler *scheduler;
static SpryTime round_end;
static atomic_uint opens, closes, befores, afters, restarts, resets, half_closes;

static uint32_t below(GRand *dice, uint32_t limit) {
    return (uint32_t)g_rand_int_range(dice, 0, (int32_t)limit);
}

static bool one_in(GRand *dice, uint32_t count) {
    return below(dice, count) == 0;
}

static bool goes_on(void) {
    return spry_now() < round_end && !accounts_are_nearly_full();
}

static void count(atomic_uint *counter) {
    atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static bool on_open(SpryConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    count(&opens);
    return true;
}

static void on_close(SpryConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    count(&closes);
}

static bool before(SpryCall *call G_GNUC_UNUSED, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    count(&befores);
    return true;
}

static void after(SpryCall *call G_GNUC_UNUSED, SpryResult result G_GNUC_UNUSED, const char *why G_GNUC_UNUSED,
                  void *data G_GNUC_UNUSED) {
    count(&afters);
}

static void start_server(Site *site, GRand *dice) {
    SpryServerOptions options =
        SPRY_SERVER_OPTIONS(.port = ntohs(site->address.sin_port), .unix_path = site->unix_path,
                            .tls_cert = CERTIFICATES "server.pem", .tls_key = CERTIFICATES "server.key",
                            .tls_allow_plain = true, .on_open = on_open, .on_close = on_close);
    options.io_threads = 1 + below(dice, 2);
    if (one_in(dice, 4))
        options.workers = options.queue = 4;
    else
        options.pool = workers;
    options.queue_timeout_ms = one_in(dice, 3) ? 5 : 0;
    options.task_timeout_ms = one_in(dice, 3) ? 10 : 0;
    options.idle_timeout_ms = one_in(dice, 3) ? 20 : 0;
    options.max_buffered = one_in(dice, 4) ? 1 << 20 : 0;
    options.max_message = options.max_buffered;

    g_autoptr(GError) error = NULL;
    SpryService *service = site == sites ? accounts_service_new(scheduler) : accounts_stock_service_new();
    assert_ok(site->server = spry_server_new(&options, &error), error);
    assert_ok(spry_server_add(site->server, service, &error), error);
    assert_ok(spry_server_intercept(site->server, &SPRY_SERVER_INTERCEPTOR(.before = before, .after = after), &error),
              error);
    for (; !spry_server_start(site->server, &error); g_clear_error(&error)) { /* Until the last one has let go. */
        assert_contains(error->message, "in use");
        g_usleep(1000);
    }
}

static SpryServer *stop_server(Site *site, GRand *dice) {
    static const uint32_t graces_ms[] = { 0, 5, 100, 30000 };
    spry_server_stop(site->server, graces_ms[below(dice, G_N_ELEMENTS(graces_ms))]);
    return g_steal_pointer(&site->server);
}

static char *some_addresses(GRand *dice) {
    const Site *site = &sites[below(dice, SITES)], *other = &sites[below(dice, SITES)];
    return one_in(dice, 2) ? g_strdup_printf("127.0.0.1:%u", ntohs(site->address.sin_port))
                           : g_strdup_printf("127.0.0.1:%u,unix:%s", ntohs(site->address.sin_port), other->unix_path);
}

static SpryClient *some_client(GRand *dice) {
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.callback_pool = callbacks);
    options.transport = below(dice, SPRY_TRANSPORT_HTTP + 1);
    options.protocol = below(dice, options.transport == SPRY_TRANSPORT_HEADER ? 2 : 3);
    options.zlib = one_in(dice, 3);
    options.connections = 1 + below(dice, 3);
    if (one_in(dice, 3)) {
        options.tls = true;
        options.tls_ca = CERTIFICATES "ca.pem";
        options.tls_server_name = "localhost";
    }
    g_autofree char *addresses = some_addresses(dice);
    g_autoptr(GError) error = NULL;
    SpryClient *client = spry_client_new(addresses, &options, &error);
    g_assert_no_error(error);
    return client;
}

/* Each client is freed with calls in flight. */
static void *make_calls(void *dice) {
    while (goes_on()) {
        g_autoptr(SpryClient) client = some_client(dice);
        for (uint32_t bursts = 1 + below(dice, 20); bursts && goes_on(); bursts--) {
            g_autoptr(SpryCanceller) canceller = spry_canceller_new();
            for (uint32_t calls = 1 + below(dice, 8); calls; calls--) {
                SpryCallOptions options = SPRY_CALL_OPTIONS(.canceller = canceller);
                options.timeout_ms = one_in(dice, 8) ? 1 + below(dice, 5) : 0;
                Form form = one_in(dice, 2) && accounts_unclosed() < MAX_UNCLOSED ? CALLBACK : below(dice, FORMS);
                Behaviour behaviour = one_in(dice, 4) ? below(dice, BEHAVIOURS) : ANSWER;
                accounts_call(client, &options, form, behaviour, below(dice, one_in(dice, 50) ? 400000 : 300));
            }
            if (one_in(dice, 5))
                spry_canceller_cancel(canceller);
            g_autofree char *addresses = one_in(dice, 20) ? some_addresses(dice) : NULL;
            if (addresses)
                g_assert_true(spry_client_set_servers(client, addresses, NULL));
        }
    }
    return NULL;
}

static uint32_t append_request(GByteArray *out, GRand *dice) {
    uint32_t id;
    g_autoptr(GByteArray) argument = accounts_open(below(dice, BEHAVIOURS), 0, &id);
    g_autoptr(GString) fields = g_string_new(NULL);
    g_string_printf(fields, "0b 0001 %08x", argument->len);
    for (guint i = 0; i < argument->len; i++)
        g_string_append_printf(fields, "%02x", argument->data[i]);
    append_message(out, CALL, "echo", (int32_t)id, g_string_append(fields, "00")->str);
    return id;
}

/* The type of the next message, which must answer `id`, or 0 at the end. */
static int receive_answer(Peer peer, uint32_t id) {
    uint32_t size, words[256]; /* Version and type, the name's length, "echo", the seqid and so on. */
    if (recv(peer, &size, sizeof size, MSG_WAITALL) != sizeof size)
        return 0;
    g_assert_cmpuint(ntohl(size), <=, sizeof words);
    if (recv(peer, words, ntohl(size), MSG_WAITALL) != ntohl(size))
        return 0;
    g_assert_cmpuint(ntohl(words[3]), ==, id);
    return (int)(ntohl(words[0]) & 0xff);
}

/* Pipelines some calls. Then it half-closes and reads the answers, or it resets, perhaps within a message. */
static void visit(Site *site, GRand *dice) {
    unsigned changes = site->changes;
    g_autoptr(GByteArray) out = g_byte_array_new();
    uint32_t ids[MAX_PIPELINED] = { 0 }, calls = 1 + below(dice, MAX_PIPELINED), answers = 0;
    for (uint32_t i = 0; i < calls; i++)
        ids[i] = append_request(out, dice);

    bool is_rude = one_in(dice, 2);
    g_auto(Peer) peer = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(peer, (struct sockaddr *)&site->address, sizeof site->address) == 0) {
        send(peer, out->data, out->len - (is_rude ? below(dice, 20) : 0), MSG_NOSIGNAL);
        count(is_rude ? &resets : &half_closes);
        if (is_rude) {
            setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
        } else {
            shutdown(peer, SHUT_WR);
            for (int type; (type = receive_answer(peer, answers < calls ? ids[answers] : UINT32_MAX)); answers++)
                accounts_close(ids[answers], type == REPLY ? RAN : UNKNOWN);
        }
    }
    /* With none at all, the idle timeout may have come before the requests. */
    if (answers && changes % 2 == 0 && changes == site->changes)
        g_assert_cmpuint(answers, ==, calls);
    while (answers < calls)
        accounts_close(ids[answers++], UNKNOWN);
}

static void *make_visits(void *dice) {
    while (goes_on()) {
        visit(&sites[below(dice, SITES)], dice);
        g_usleep(below(dice, 5000));
    }
    return NULL;
}

static void *resize_pools(void *dice) {
    while (goes_on()) {
        uint32_t core = 1 + below(dice, 4), most = core + below(dice, 8);
        uint32_t queue = one_in(dice, 4) ? SPRY_NONE : 1 + below(dice, 100);
        g_assert_true(spry_pool_resize(one_in(dice, 4) ? callbacks : workers, core, most, queue, NULL));
        g_usleep(below(dice, 30000));
    }
    return NULL;
}

static void restart_servers(GRand *dice) {
    while (goes_on()) {
        g_usleep(below(dice, 400000));
        Site *site = &sites[below(dice, SITES)];
        site->changes++;
        SpryServer *draining = stop_server(site, dice);
        start_server(site, dice);
        spry_server_free(draining);
        site->changes++;
        restarts++;
    }
}

static Totals run_round(GRand *dice, uint32_t length_ms) {
    unsigned threads_before = count_threads(""), descriptors_before = open_descriptors();
    workers = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "workers", .max_threads = 4, .keep_alive_ms = 5), NULL);
    callbacks = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "callbacks", .max_threads = 2, .keep_alive_ms = 5), NULL);
    scheduler = spry_scheduler_new(NULL, NULL);
    for (Site *site = sites; site < sites + SITES; site++)
        start_server(site, dice);

    round_end = spry_after(spry_now(), length_ms);
    void *(*const others[])(void *) = { make_visits, resize_pools };
    pthread_t threads[CALLERS + G_N_ELEMENTS(others)];
    GRand *own_dice[G_N_ELEMENTS(threads)];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        own_dice[i] = g_rand_new_with_seed(g_rand_int(dice));
        ck_assert(!pthread_create(&threads[i], NULL, i < CALLERS ? make_calls : others[i - CALLERS], own_dice[i]));
    }
    g_autoptr(GRand) restart_dice = g_rand_new_with_seed(g_rand_int(dice));
    restart_servers(restart_dice);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        pthread_join(threads[i], NULL);
        g_rand_free(own_dice[i]);
    }

    for (Site *site = sites; site < sites + SITES; site++)
        spry_server_free(stop_server(site, dice));
    accounts_await();
    spry_pool_free(callbacks);
    spry_pool_free(workers);
    while (count_threads("thrift-wor")) /* Those of an abandoned server may yet use the scheduler. */
        g_usleep(1000);
    spry_scheduler_free(scheduler);
    await_usage(threads_before, descriptors_before);
    ck_assert_uint_eq(opens, closes);
    ck_assert_uint_eq(befores, afters);
    return accounts_audit();
}

/* The second sweep finds every cached block unused since the first. */
static size_t heap_without_cache(void) {
    spry_block_free_unused();
    spry_block_free_unused();
    return heap_bytes();
}

static void open_site(Site *site, const char *folder) {
    site->unix_path = g_strdup_printf("%s/%td", folder, site - sites);
    uint16_t port;
    site->placeholder = hold_port(&port);
    site->address = (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
}

static uint32_t setting(const char *name, uint32_t usual) {
    guint64 value = usual;
    if (g_getenv(name) && !g_ascii_string_to_unsigned(g_getenv(name), 10, 1, 1000000, &value, NULL))
        g_error("%s must be a number from 1 to 1000000", name);
    return (uint32_t)value;
}

START_TEST(every_request_is_accounted_for_and_nothing_is_left) {
    capture_warnings();
    uint32_t seed = setting("SOAK_SEED", 1), left_ms = 1000 * setting("SOAK_SECONDS", 2);
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autofree char *folder = g_dir_make_tmp("spry-soak-XXXXXX", NULL);
    for (Site *site = sites; site < sites + SITES; site++)
        open_site(site, folder);

    /* GLib makes its locks on first use, and publishes them in a way that ThreadSanitizer cannot see. */
    spry_error_quark();

    /* The clients' loops, and what libraries set up on first use, stay until the process ends. */
    for (uint32_t i = 0; i < spry_core_count(); i++)
        spry_client_free(some_client(dice));
    spry_client_free(
        spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(.tls = true, .tls_ca = CERTIFICATES "ca.pem"), NULL));
    run_round(dice, 500);
    size_t heap_at_start = heap_without_cache();

    unsigned answered = 0;
    for (uint32_t length_ms; (length_ms = MIN(left_ms, LONGEST_ROUND_MS)); left_ms -= length_ms) {
        restarts = resets = half_closes = 0;
        Totals totals = run_round(dice, length_ms);
        ssize_t growth = (ssize_t)(heap_without_cache() - heap_at_start);
        printf("seed %u: %u calls ran, %u did not, %u may have (%u timed out, %u overloaded, %u cancelled, %u lost); "
               "%u restarts, %u resets, %u half-closes; heap %+zd bytes\n",
               seed, totals.fates[RAN], totals.fates[NOT_RUN], totals.fates[UNKNOWN], totals.errors[SPRY_ERROR_TIMEOUT],
               totals.errors[SPRY_ERROR_OVERLOADED], totals.errors[SPRY_ERROR_CANCELLED],
               totals.errors[SPRY_ERROR_TRANSPORT], restarts, resets, half_closes, growth);
        fflush(stdout);
        ck_assert_uint_eq(totals.errors[SPRY_ERROR_OPTION] + totals.errors[SPRY_ERROR_PROTOCOL], 0);
        ck_assert_int_lt(growth, HEAP_SLACK);
        answered += totals.fates[RAN];
    }
    ck_assert_uint_gt(answered, 0);
    ck_assert_msg(rmdir(folder) == 0, "a server has left its socket in %s", folder);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_set_timeout(tests, 60 + 2.0 * setting("SOAK_SECONDS", 2));
    tcase_add_test(tests, every_request_is_accounted_for_and_nothing_is_left);
}
