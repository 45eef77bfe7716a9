/* Makes, starts and frees a server. */
#include "server/server.h"

#include "base/log.h"
#include "base/options.h"
#include "base/thread.h"
#include "net/loop/loops.h"
#include "pool/pool.h"
#include "server/drain/drain.h"
#include "server/observe/exposition.h"
#include "server/service/reflection.h"
#include "server/settings.h"

#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t reaping = PTHREAD_MUTEX_INITIALIZER;

/* At exit no server is left half freed, with other libraries ending under its reaper. The lock is never given back. A
 * reaper may be waiting for a loop that is stuck, so the wait is bounded. */
static void stop_reapers(void) {
    pthread_mutex_timedlock(&reaping, &(struct timespec){ .tv_sec = time(NULL) + 2 });
}

static void stop_reapers_at_exit(void) {
    atexit(stop_reapers);
}

static void drop_pool(void *pool) {
    spry_pool_shutdown(pool);
    spry_pool_unref(pool);
}

/* The settings have been checked, so this cannot fail. */
static SpryPool *add_pool(SpryServer *server, SpryPoolOptions options) {
    options.max_queued = server->settings.queue ? server->settings.queue : SPRY_NONE;
    SpryPool *pool = spry_pool_new(&options, NULL);
    g_ptr_array_add(server->pools, pool);
    return pool;
}

SpryServer *spry_server_new(const SpryServerOptions *options, GError **error) {
    SpryServerOptions settings;
    if (!spry_server_settle(&settings, options, error))
        return NULL;
    SpryBrowserRules browser_rules;
    SpryCertificates *certificates = NULL;
    if (!spry_browser_rules_init(&browser_rules, &settings, error)
        || (settings.tls_cert && !(certificates = spry_certificates_new(&settings, error)))) {
        spry_browser_rules_clear(&browser_rules);
        return NULL;
    }

    SpryServer *server = g_new(SpryServer, 1);
    *server = (SpryServer){
        .references = 1,
        .settings = settings,
        .collector.collect = spry_expose_server,
        .browser_rules = browser_rules,
        .certificates = certificates,
        .interceptors = g_array_new(false, false, sizeof(SpryServerInterceptor)),
        .pools = g_ptr_array_new_with_free_func(drop_pool),
        .shards = g_new0(SpryShard, settings.io_threads),
        .drain = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .deadline = SPRY_NEVER },
    };
    server->layers = g_array_new(false, false, sizeof(SpryLayerMaker));
    if (certificates)
        g_array_append_vals(server->layers, &(SpryLayerMaker){ spry_certificates_make_layer, certificates }, 1);
    spry_router_init(&server->router);
    SpryPoolOptions workers = SPRY_POOL_OPTIONS(.name = "thrift-worker", .max_threads = settings.workers);
    server->settings.pool = spry_pool_ref(settings.pool ? settings.pool : add_pool(server, workers));
    if (settings.loops)
        spry_loops_ref(settings.loops);
    return server;
}

bool spry_server_add(SpryServer *server, SpryService *service, GError **error) {
    g_return_val_if_fail(server && service && !server->started, false);
    if (service->is_serial)
        spry_service_place_rest(
            service, add_pool(server, SPRY_POOL_OPTIONS(.name = "thrift-serial", .preset = SPRY_POOL_SINGLE)));
    else
        spry_service_place_rest(service, server->settings.run_inline ? NULL : server->settings.pool);
    return spry_router_add(&server->router, service, error);
}

bool spry_server_intercept(SpryServer *server, const SpryServerInterceptor *interceptor, GError **error) {
    g_return_val_if_fail(server && interceptor && !server->started, false);
    SpryServerInterceptor copy;
    if (!spry_options_copy(&copy, sizeof copy, interceptor, "SPRY_SERVER_INTERCEPTOR", error))
        return false;
    g_array_append_val(server->interceptors, copy);
    return true;
}

static bool start_shards(SpryServer *server, GError **error) {
    SpryServerOptions *settings = &server->settings;
    if (!settings->loops)
        settings->loops = spry_loops_new(&SPRY_LOOPS_OPTIONS(.threads = settings->io_threads), error);
    for (uint32_t i = 0; settings->loops && i < settings->io_threads; i++)
        spry_shard_init(&server->shards[i], server, settings->loops->loops[i]);
    return settings->loops != NULL;
}

bool spry_server_start(SpryServer *server, GError **error) {
    g_return_val_if_fail(server && !server->started, false);
    if (server->router.services->len == 0)
        return spry_bad_option(error, "the server has no service; add one with spry_server_add");
    if (server->settings.reflection && !spry_reflection_add(server, error))
        return false;
    if (!spry_admin_init(&server->admin, &server->settings, error)
        || !spry_acceptor_init(&server->acceptor, server, error) || !start_shards(server, error)) {
        spry_admin_clear(&server->admin);
        spry_acceptor_clear(&server->acceptor);
        return false;
    }

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, stop_reapers_at_exit);
    server->address = spry_acceptor_address(&server->acceptor);
    atomic_fetch_add(&server->references, server->settings.io_threads); /* The shards'. */
    server->monitor = spry_monitor_start(server);
    spry_drain_enable(server);
    spry_collector_add(&server->collector);
    spry_admin_open(server);
    if (server->settings.on_ready)
        server->settings.on_ready(server, server->settings.data);
    return true;
}

bool spry_server_reload_tls(SpryServer *server, GError **error) {
    g_return_val_if_fail(server, false);
    return server->certificates ? spry_certificates_reload(server->certificates, error)
                                : spry_bad_option(error, "the server has no TLS certificate to reload");
}

uint16_t spry_server_port(const SpryServer *server) {
    g_return_val_if_fail(server && server->started, 0);
    return server->acceptor.port;
}

const char *spry_server_address(const SpryServer *server) {
    g_return_val_if_fail(server && server->started, NULL);
    return server->address;
}

SpryPool *spry_server_pool(const SpryServer *server) {
    g_return_val_if_fail(server, NULL);
    return server->settings.pool;
}

void spry_server_print_ready(SpryServer *server, void *data G_GNUC_UNUSED) {
    if (server->admin.address)
        printf("admin on %s\n", server->admin.address);
    printf("listening on %s\n", spry_server_address(server));
    fflush(stdout);
}

void spry_server_free(SpryServer *server) {
    if (!server)
        return;
    if (server->started) {
        spry_drain_finish(server);
        spry_web_free(g_steal_pointer(&server->admin.web));
        spry_collector_remove(&server->collector);
        spry_monitor_stop(server->monitor);
    }
    spry_server_unref(server);
    spry_log_flush();
}

SpryServer *spry_server_ref(SpryServer *server) {
    atomic_fetch_add(&server->references, 1);
    return server;
}

/* The acceptor goes first, since it posts to the shards. */
static void destroy(SpryServer *server) {
    spry_acceptor_clear(&server->acceptor);
    for (uint32_t i = 0; server->started && i < server->settings.io_threads; i++)
        spry_shard_clear(&server->shards[i]);
    spry_loops_free(server->settings.loops);
    spry_pool_unref(server->settings.pool);
    g_array_unref(server->interceptors);
    g_array_unref(server->layers);
    g_ptr_array_unref(server->pools);
    spry_router_clear(&server->router);
    spry_monitor_free(server->monitor);
    spry_admin_clear(&server->admin);
    spry_browser_rules_clear(&server->browser_rules);
    spry_certificates_free(server->certificates);
    g_free(server->shards);
    g_free(server->address);
    g_free(server);
}

static void reap(void *server) {
    pthread_mutex_lock(&reaping);
    destroy(server);
    pthread_mutex_unlock(&reaping);
}

/* A loop cannot wait for itself. It holds the last reference only when a call outlived the server; if no thread is to
 * be had even then, the idle loops stay. */
void spry_server_unref(SpryServer *server) {
    if (atomic_fetch_sub(&server->references, 1) != 1)
        return;
    pthread_t reaper;
    if (!spry_loop_current())
        destroy(server);
    else if (spry_thread_start(&reaper, "thrift-reaper", reap, server, NULL))
        pthread_detach(reaper);
}
