/* Puts a server together from its parts, and is its public face.
 *
 * The program, each shutdown hook and each shard hold a reference. A shard keeps its own until its last call is back,
 * so a handler may answer however late it likes. */
#include "base/options.h"
#include "base/thread.h"
#include "net/layer/sasl.h"
#include "net/layer/tls.h"
#include "net/login/errand.h"
#include "net/loop/loops.h"
#include "net/trace/tracer.h"
#include "pool/pool.h"
#include "server/admin/admin.h"
#include "server/config/settings.h"
#include "server/drain/stopper.h"
#include "server/observe/diagnosis.h"
#include "server/observe/exposition.h"
#include "server/observe/log_file.h"
#include "server/observe/monitor.h"
#include "server/reflection.h"

#include <spry/shutdown.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct SpryServer {
    atomic_uint references;
    atomic_bool is_started;
    GArray *sockets; /* Those that the program has added, until it is bound. */
    SpryServerConfig config;
    GPtrArray *own_pools;

    SpryAcceptor acceptor;
    SpryShardCommons commons;
    SpryShard *shards; /* One for each IO thread. */
    SpryStopper stopper;

    SpryStats stats;
    SpryExposition exposition;
    SpryMonitor *monitor;
    SpryAdmin admin;
    SpryReadiness readiness;
};

static void drop_pool(void *pool) {
    spry_pool_shutdown(pool);
    spry_pool_unref(pool);
}

/* The acceptor goes first, since it posts to the shards. */
static void destroy(SpryServer *server) {
    SpryServerConfig *config = &server->config;
    spry_acceptor_clear(&server->acceptor);
    spry_close_all(server->sockets);
    g_array_unref(server->sockets);
    for (uint32_t i = 0; server->is_started && i < config->settings.io_threads; i++)
        spry_shard_clear(&server->shards[i]);
    spry_stats_clear(&server->stats);
    spry_ledger_clear(&server->commons.ledger);
    spry_loops_free(config->settings.loops);
    spry_pool_unref(config->settings.pool);
    g_array_unref(config->interceptors);
    g_array_unref(config->layers);
    g_ptr_array_unref(server->own_pools);
    spry_router_clear(&config->router);
    spry_monitor_free(server->monitor);
    spry_admin_clear(&server->admin);
    spry_readiness_clear(&server->readiness);
    spry_log_file_close(config->access_log);
    spry_browser_rules_clear(&config->browser_rules);
    spry_certificates_free(config->certificates);
    g_free(server->shards);
    g_free(config->address);
    g_free(server);
}

static pthread_mutex_t reaping = PTHREAD_MUTEX_INITIALIZER;

static void reap(void *server) {
    pthread_mutex_lock(&reaping);
    destroy(server);
    pthread_mutex_unlock(&reaping);
}

/* At exit no server is left half freed, with other libraries ending under its reaper. The lock is never given back. A
 * reaper may be waiting for a loop that is stuck, so the wait is bounded. */
static void stop_reapers(void) {
    pthread_mutex_timedlock(&reaping, &(struct timespec){ .tv_sec = time(NULL) + 2 });
}

static void stop_reapers_at_exit(void) {
    atexit(stop_reapers);
}

static SpryServer *hold(SpryServer *server) {
    atomic_fetch_add(&server->references, 1);
    return server;
}

/* A loop cannot wait for itself. It holds the last reference only when a call outlived the server; if no thread is to
 * be had even then, the idle loops stay. */
static void release(SpryServer *server) {
    if (atomic_fetch_sub(&server->references, 1) != 1)
        return;
    pthread_t reaper;
    if (!spry_loop_current())
        destroy(server);
    else if (spry_thread_start(&reaper, "thrift-reaper", reap, server, NULL))
        pthread_detach(reaper);
}

/* The settings have been checked, so this cannot fail. */
static SpryPool *add_pool(SpryServer *server, SpryPoolOptions options) {
    options.max_queued = server->config.settings.queue ? server->config.settings.queue : SPRY_NONE;
    SpryPool *pool = spry_pool_new(&options, NULL);
    g_ptr_array_add(server->own_pools, pool);
    return pool;
}

static SpryLayer *make_tls_layer(void *data) {
    const SpryServerConfig *config = data;
    g_autoptr(SSL_CTX) context = spry_certificates_context(config->certificates);
    return spry_tls_server_layer_new(context, config->settings.tls_allow_plain);
}

static bool add_tls(SpryServerConfig *config, GError **error) {
    SpryTlsFiles files = { config->settings.tls_cert, config->settings.tls_key, config->settings.tls_client_ca };
    if (!files.cert)
        return true;
    config->certificates = spry_certificates_new(&files, spry_tls_server_context, error);
    g_array_append_vals(config->layers, &(SpryLayerMaker){ make_tls_layer, config }, 1);
    return config->certificates != NULL;
}

static SpryLayer *make_sasl_layer(void *data) {
    const SpryServerConfig *config = data;
    return spry_sasl_server_layer_new(&config->login.accounts, config->login.pool, config->settings.max_message);
}

static bool add_login(SpryServer *server, GError **error) {
    SpryServerLogin *login = &server->config.login;
    if (!spry_accounts_settle(&login->accounts, &server->config.settings, error))
        return false;
    if (!login->accounts.mechanisms)
        return true;
    login->pool = spry_server_login_pool_new();
    g_ptr_array_add(server->own_pools, login->pool);
    g_array_append_vals(server->config.layers, &(SpryLayerMaker){ make_sasl_layer, &server->config }, 1);
    return true;
}

SpryServer *spry_server_new(const SpryServerOptions *options, GError **error) {
    SpryServerOptions settings;
    if (!spry_server_settle(&settings, options, error))
        return NULL;
    SpryServer *server = g_new(SpryServer, 1);
    *server = (SpryServer){
        .references = 1,
        .sockets = g_array_new(false, false, sizeof(int)),
        .config = {
            .server = server,
            .settings = settings,
            .interceptors = g_array_new(false, false, sizeof(SpryServerInterceptor)),
            .layers = g_array_new(false, false, sizeof(SpryLayerMaker)),
        },
        .own_pools = g_ptr_array_new_with_free_func(drop_pool),
        .commons = { .config = &server->config, .budget.limit = settings.max_buffered, .release = release },
        .shards = g_new0(SpryShard, settings.io_threads),
    };
    server->stopper =
        (SpryStopper){ &server->commons, &server->acceptor, server->shards, server->own_pools, .hold = hold };
    spry_options_copy(&server->config.given, sizeof settings, options, "", NULL); /* They have been checked. */
    spry_router_init(&server->config.router);
    spry_ledger_init(&server->commons.ledger);
    SpryPoolOptions workers = SPRY_POOL_OPTIONS(.name = "thrift-worker", .max_threads = settings.workers);
    server->config.settings.pool = spry_pool_ref(settings.pool ? settings.pool : add_pool(server, workers));
    if (settings.loops)
        spry_loops_ref(settings.loops);
    if (spry_browser_rules_init(&server->config.browser_rules, &settings, error) && add_tls(&server->config, error)
        && add_login(server, error))
        return server;
    destroy(server);
    return NULL;
}

bool spry_server_add(SpryServer *server, SpryService *service, GError **error) {
    g_return_val_if_fail(server && service && !server->is_started, false);
    const SpryServerOptions *settings = &server->config.settings;
    if (service->is_serial)
        spry_service_place_rest(
            service, add_pool(server, SPRY_POOL_OPTIONS(.name = "thrift-serial", .preset = SPRY_POOL_SINGLE)));
    else
        spry_service_place_rest(service, settings->run_inline ? NULL : settings->pool);
    return spry_router_add(&server->config.router, service, error);
}

bool spry_server_intercept(SpryServer *server, const SpryServerInterceptor *interceptor, GError **error) {
    g_return_val_if_fail(server && interceptor && !server->is_started, false);
    SpryServerInterceptor copy;
    if (!spry_options_copy(&copy, sizeof copy, interceptor, "SPRY_SERVER_INTERCEPTOR", error))
        return false;
    g_array_append_val(server->config.interceptors, copy);
    return true;
}

bool spry_server_add_check(SpryServer *server, const SpryReadinessCheck *check, GError **error) {
    g_return_val_if_fail(server && check && !server->is_started, false);
    return spry_readiness_add(&server->readiness, check, error);
}

bool spry_server_add_socket(SpryServer *server, int fd, GError **error) {
    g_return_val_if_fail(server && !server->config.address, false);
    return server->config.settings.in_process ? spry_bad_option(error, "a server with in_process takes no socket")
                                              : spry_listen_given(fd, server->sockets, error);
}

bool spry_server_bind(SpryServer *server, GError **error) {
    g_return_val_if_fail(server && !server->config.address, false);
    SpryServerConfig *config = &server->config;
    if (spry_admin_bind(&server->admin, &config->settings, error))
        config->address = spry_acceptor_bind(&server->acceptor, &config->settings, server->sockets, error);
    if (!config->address)
        spry_admin_clear(&server->admin);
    return config->address != NULL;
}

static bool refuse_fork(const char *what, const char *advice, GError **error) {
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "this process is a fork, and lacks the threads of %s; %s", what,
                advice);
    return false;
}

static bool check_threads(const SpryServerConfig *config, GError **error) {
    if (config->settings.loops && config->settings.loops->owner != getpid())
        return refuse_fork("the server's loops", "make them after the fork", error);
    for (uint32_t i = 0; i < config->router.by_index->len; i++) {
        const SpryPool *pool = spry_router_at(&config->router, i)->pool;
        if (pool && spry_pool_has_lost_threads(pool))
            return refuse_fork("one of the server's pools", "start none of them before the fork", error);
    }
    return true;
}

/* Only a worker has time to serve an IO loop. */
static bool runs_outside_workers(const SpryRouter *router) {
    for (uint32_t i = 0; i < router->by_index->len; i++)
        if (spry_router_at(router, i)->is_inline || spry_pool_has_context(spry_router_at(router, i)->pool))
            return true;
    return false;
}

/* All that can fail at the start. */
static bool acquire(SpryServer *server, GError **error) {
    SpryServerConfig *config = &server->config;
    SpryServerOptions *settings = &config->settings;
    if (config->router.services->len == 0)
        return spry_bad_option(error, "the server has no service; add one with spry_server_add");
    server->commons.may_vacate_loops = !settings->loops && !runs_outside_workers(&config->router);
    if (!check_threads(config, error) || (settings->reflection && !spry_reflection_add(&config->router, error))
        || (settings->access_log && !(config->access_log = spry_log_file_open(settings->access_log, error)))
        || (!config->address && !spry_server_bind(server, error)) || !spry_acceptor_start(&server->acceptor, error)
        || !spry_admin_start(&server->admin, &server->readiness, error))
        return false;
    if (!settings->loops)
        settings->loops = spry_loops_new(&SPRY_LOOPS_OPTIONS(.threads = settings->io_threads), error);
    return settings->loops != NULL;
}

bool spry_server_start(SpryServer *server, GError **error) {
    g_return_val_if_fail(server && !server->is_started, false);
    const SpryServerOptions *settings = &server->config.settings;
    if (!acquire(server, error)) {
        spry_admin_clear(&server->admin);
        spry_acceptor_clear(&server->acceptor);
        g_clear_pointer(&server->config.access_log, spry_log_file_close);
        g_clear_pointer(&server->config.address, g_free);
        return false;
    }

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, stop_reapers_at_exit);
    spry_tracer_start();
    spry_stats_init(&server->stats, &server->config);
    for (uint32_t i = 0; i < settings->io_threads; i++)
        spry_shard_init(&hold(server)->shards[i], &server->commons, settings->loops->loops[i],
                        &server->stats.tallies[i]);
    server->monitor = spry_monitor_start(&server->stats, server->acceptor.loop);
    if (server->config.certificates)
        spry_certificates_follow(server->config.certificates, server->acceptor.loop);
    server->is_started = true; /* Before any hook or handler can ask for the address. */
    spry_acceptor_open(&server->acceptor, server->shards, &server->stats);
    spry_stopper_enable(&server->stopper);
    spry_expose(&server->exposition, &server->stats);
    spry_admin_open(&server->admin, &server->config);
    if (settings->on_ready)
        settings->on_ready(server, settings->data);
    return true;
}

bool spry_server_run(SpryServer *server, GError **error) {
    g_return_val_if_fail(server, false);
    uint64_t total_ms = (uint64_t)server->config.settings.drain_delay_ms + server->config.settings.drain_timeout_ms;
    return spry_stopper_check_process(&server->stopper, error)
           && spry_shutdown_on_signals(total_ms < SPRY_NONE ? (uint32_t)total_ms : SPRY_UNLIMITED, error)
           && (server->is_started || spry_server_start(server, error)) && spry_stopper_serve(&server->stopper, error);
}

void spry_server_stop(SpryServer *server, uint32_t grace_ms) {
    g_return_if_fail(server);
    spry_stopper_stop(&server->stopper, grace_ms);
}

void spry_server_stop_async(SpryServer *server, uint32_t grace_ms, SpryStopCallback callback, void *data) {
    g_return_if_fail(server && server->is_started && callback);
    spry_stopper_stop(&server->stopper, grace_ms);
    spry_stopper_watch(&server->stopper, callback, data);
}

bool spry_server_wait(SpryServer *server, GError **error) {
    g_return_val_if_fail(server && server->is_started, false);
    return spry_stopper_wait(&server->stopper, error);
}

void spry_server_free(SpryServer *server) {
    if (!server || !spry_stopper_check_process(&server->stopper, NULL))
        return;
    if (server->is_started) {
        spry_stopper_finish(&server->stopper);
        if (server->config.login.pool) /* A check that is running uses the program's `data`. */
            spry_pool_wait(server->config.login.pool, server->config.settings.drain_timeout_ms);
        spry_admin_close(&server->admin);
        spry_collector_remove(&server->exposition.collector);
        spry_monitor_stop(server->monitor);
    }
    spry_log_flush();
    release(server);
}

bool spry_server_reload_tls(SpryServer *server, GError **error) {
    g_return_val_if_fail(server, false);
    if (!spry_stopper_check_process(&server->stopper, error))
        return false;
    return server->config.certificates ? spry_certificates_reload(server->config.certificates, error)
                                       : spry_bad_option(error, "the server has no TLS certificate to reload");
}

uint16_t spry_server_port(const SpryServer *server) {
    g_return_val_if_fail(server && server->config.address, 0);
    return server->acceptor.port;
}

const char *spry_server_address(const SpryServer *server) {
    g_return_val_if_fail(server && server->config.address, NULL);
    return server->config.address;
}

uint16_t spry_server_admin_port(const SpryServer *server) {
    g_return_val_if_fail(server && server->config.address, 0);
    return server->admin.port;
}

SpryPool *spry_server_pool(const SpryServer *server) {
    g_return_val_if_fail(server, NULL);
    return server->config.settings.pool;
}

void spry_server_print_ready(SpryServer *server, void *data G_GNUC_UNUSED) {
    if (server->admin.address)
        printf("admin on %s\n", server->admin.address);
    printf("listening on %s\n", spry_server_address(server));
    fflush(stdout);
}

void spry_server_stats(SpryServer *server, SpryServerStats *stats) {
    g_return_if_fail(server && server->is_started && stats && stats->size >= sizeof stats->size);
    SpryServerStats sum = spry_stats_of_server(&server->stats);
    sum.size = stats->size;
    memcpy(stats, &sum, MIN(sum.size, sizeof sum));
}

void spry_server_method_stats(SpryServer *server, void (*visit)(const SpryMethodStats *stats, void *data), void *data) {
    g_return_if_fail(server && server->is_started && visit);
    spry_stats_of_methods(&server->stats, visit, data);
}

void spry_server_call_stats(SpryServer *server, void (*visit)(const SpryCallStats *stats, void *data), void *data) {
    g_return_if_fail(server && server->is_started && visit);
    spry_stats_of_calls(&server->stats, visit, data);
}

SpryCondition spry_server_diagnose(SpryServer *server, char **text) {
    g_return_val_if_fail(server && server->is_started, SPRY_CONDITION_CLEAR);
    g_autoptr(GString) line = g_string_new(NULL);
    SpryCondition condition = server->commons.ledger.is_stopping
                                  ? spry_diagnose(&(SpryVitals){ .is_draining = true }, line)
                                  : spry_monitor_diagnose(server->monitor, line);
    if (text)
        *text = g_strdup(line->str);
    return condition;
}
