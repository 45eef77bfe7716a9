#include "tests/probe/fixture.h"

#include "base/log.h"

static void hold(Fixture *fixture, int64_t releases) {
    latch_open(&fixture->started);
    latch_wait_for(&fixture->release, (unsigned)releases);
}

static void ping(SpryCall *call) {
    probe_ping_reply(call);
}

static void echo(SpryCall *call, SpryBytes data) {
    probe_echo_reply(call, data);
}

static void add(SpryCall *call, int64_t a, int64_t b) {
    ((Fixture *)spry_call_data(call))->added++;
    probe_add_reply(call, (int64_t)((uint64_t)a + (uint64_t)b));
}

static void mirror(SpryCall *call, const Batch *batch) {
    probe_mirror_reply(call, batch);
}

static void block(SpryCall *call, int32_t releases) {
    hold(spry_call_data(call), releases);
    probe_block_reply(call, releases);
}

static void later(SpryCall *call, int32_t index) {
    Fixture *fixture = spry_call_data(call);
    fixture->held[index] = call;
    latch_open(&fixture->started);
}

static void refuse(SpryCall *call, int32_t code) {
    probe_refuse_throw_refused(call, &(Refused){ .code = code, .why = SPRY_STR("refused") });
}

static void fail_call(SpryCall *call) {
    spry_call_fail(call, "%s", "Server overloaded, said another server \xff");
}

static void note(SpryCall *call, int64_t amount) {
    Fixture *fixture = spry_call_data(call);
    if (amount < 0)
        hold(fixture, -amount);
    fixture->noted += amount;
}

static void noted(SpryCall *call) {
    probe_noted_reply(call, ((Fixture *)spry_call_data(call))->noted);
}

static void thread_name(SpryCall *call) {
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    probe_thread_name_reply(call, spry_str(name));
}

const ProbeHandlers fixture_handlers = {
    ping, echo, add, mirror, block, later, refuse, fail_call, note, noted, thread_name,
};

Fixture *fixture_new(SpryServerOptions options) {
    Fixture *fixture = g_new(Fixture, 1);
    *fixture = (Fixture){ .started = LATCH, .release = LATCH };
    options.port = options.port ? options.port : SPRY_NONE;
    options.io_threads = MAX(options.io_threads, 1);
    g_autoptr(GError) error = NULL;
    assert_ok(fixture->server = spry_server_new(&options, &error), error);
    return fixture;
}

SpryService *fixture_service(Fixture *fixture) {
    return probe_service_new(&fixture_handlers, fixture);
}

void fixture_start(Fixture *fixture) {
    g_autoptr(GError) error = NULL;
    assert_ok(spry_server_start(fixture->server, &error), error);
    fixture->port = spry_server_port(fixture->server);
    fixture->address = g_strdup_printf("127.0.0.1:%u", fixture->port);
}

Fixture *fixture_serve(SpryServerOptions options) {
    Fixture *fixture = fixture_new(options);
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    fixture_start(fixture);
    return fixture;
}

void fixture_release_abandoned(Fixture *fixture) {
    latch_open(&fixture->release);
    spry_pool_shutdown(spry_server_pool(fixture->server));
    spry_pool_wait(spry_server_pool(fixture->server), SPRY_UNLIMITED);
}

void fixture_free(Fixture *fixture) {
    spry_server_free(fixture->server);
    g_free(fixture->address);
    g_free(fixture);
}

uint64_t fixture_buffered(const Fixture *fixture) {
    SpryServerStats stats = SPRY_SERVER_STATS;
    spry_server_stats(fixture->server, &stats);
    return stats.buffered_bytes;
}

SpryClient *fixture_client(const Fixture *fixture, const SpryClientOptions *options) {
    g_autoptr(GError) error = NULL;
    SpryClient *client;
    assert_ok(client = spry_client_new(fixture->address, options, &error), error);
    return client;
}

static Latch warned = LATCH;
static pthread_mutex_t warnings_lock = PTHREAD_MUTEX_INITIALIZER;
static char warnings[8192];

static void keep_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED, const char *message,
                         void *data G_GNUC_UNUSED) {
    pthread_mutex_lock(&warnings_lock);
    g_strlcat(warnings, message, sizeof warnings);
    g_strlcat(warnings, "\n", sizeof warnings);
    pthread_mutex_unlock(&warnings_lock);
    latch_open(&warned);
}

void capture_warnings(void) {
    g_log_set_handler("spry", G_LOG_LEVEL_WARNING, keep_warning, NULL);
}

/* Lines reach their handler on a thread of their own. */
static void await_log(void) {
    ck_assert(spry_log_wait(30 * SPRY_SECOND));
}

char *await_warnings(void) {
    return await_warnings_until(1);
}

char *await_warnings_until(unsigned count) {
    latch_wait_for(&warned, count);
    await_log();
    pthread_mutex_lock(&warnings_lock);
    char *text = g_strdup(warnings);
    pthread_mutex_unlock(&warnings_lock);
    return text;
}

unsigned warning_count(void) {
    await_log();
    return latch_count(&warned);
}
