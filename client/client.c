#include "client/client.h"

#include "client/process/threads.h"
#include "pool/pool.h"

static SpryLoop *loop_of(const SpryClient *client) {
    return spry_client_dispatcher_loop(client->dispatcher);
}

static void submit_callbacks(SpryJob *job) {
    SpryClient *client = SPRY_CONTAINER_OF(job, SpryClient, callbacks.submit);
    client->callbacks.end = &client->callbacks.first;
    spry_pool_submit_reserved(client->callbacks.pool, g_steal_pointer(&client->callbacks.first));
}

void spry_client_queue_callback(SpryClient *client, SpryPool *pool, SpryTask *task) {
    client->callbacks.pool = pool;
    *client->callbacks.end = task;
    client->callbacks.end = &task->next;
    spry_loop_defer(loop_of(client), &client->callbacks.submit);
}

typedef struct {
    SpryClientDispatcher *dispatcher;
    GArray *endpoints;
} ServerList;

static void take_servers(void *data) {
    g_autofree ServerList *list = data;
    spry_client_dispatcher_set_servers(list->dispatcher, list->endpoints);
    g_array_unref(list->endpoints);
}

/* Takes `endpoints`. The job comes before the one that stops the client, since the caller holds a reference. */
static void post_servers(SpryClient *client, GArray *endpoints) {
    ServerList *list = g_new(ServerList, 1);
    *list = (ServerList){ client->dispatcher, endpoints };
    spry_loop_call(loop_of(client), take_servers, list);
}

bool spry_client_set_servers(SpryClient *client, const char *addresses, GError **error) {
    g_return_val_if_fail(client && addresses, false);
    if (spry_client_threads_are_gone()) {
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, SPRY_TEXT_FORKED);
        return false;
    }
    GArray *endpoints = spry_client_settings_read_servers(client->settings, addresses, error);
    if (endpoints)
        post_servers(client, endpoints);
    return endpoints != NULL;
}

void spry_client_init(SpryClient *client, SpryRootClient *root, SpryCallQueue *calls, void (*end)(SpryClient *client)) {
    *client = (SpryClient){
        .references = 1,
        .end = end,
        .settings = &root->settings,
        .dispatcher = &root->dispatcher,
        .calls = calls,
        .callbacks = { .submit.run = submit_callbacks, .end = &client->callbacks.first },
    };
    spry_request_factory_init(&client->requests, &root->settings, &root->dispatcher.fleet);
}

void spry_client_clear(SpryClient *client) {
    spry_request_factory_clear(&client->requests);
}

static void destroy(SpryClientDispatcher *dispatcher) {
    SpryRootClient *root = SPRY_CONTAINER_OF(dispatcher, SpryRootClient, dispatcher);
    spry_clients_remove(&root->entry);
    spry_client_clear(&root->client);
    spry_client_dispatcher_clear(dispatcher);
    spry_client_settings_clear(&root->settings);
    g_free(root);
}

static void stop(void *dispatcher) {
    spry_client_dispatcher_stop(dispatcher, destroy);
}

static void end_root(SpryClient *client) {
    SpryRootClient *root = spry_client_root(client);
    spry_clients_stop_reporting(&root->entry);
    if (root->hook.free_data)
        root->hook.free_data(root->hook.data);
    spry_loop_call(loop_of(client), stop, client->dispatcher);
}

static bool follow_tls_files(const SpryClientSettings *settings, GError **error) {
    if (!settings->options.tls_cert && !settings->options.tls_ca)
        return true;
    SpryLoop *loop = spry_certificates_loop(error);
    if (loop)
        spry_certificates_follow(settings->tls, loop);
    return loop != NULL;
}

SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error) {
    g_return_val_if_fail(address, NULL);
    SpryRootClient *root = g_new0(SpryRootClient, 1);
    SpryClientSettings *settings = &root->settings;
    SpryLoop *loop = spry_client_settings_init(settings, address, options, error) ? spry_client_loop(error) : NULL;
    GArray *endpoints = loop && follow_tls_files(settings, error)
                            ? spry_client_settings_read_servers(settings, settings->url.servers, error)
                            : NULL;
    if (!endpoints) {
        spry_client_settings_clear(settings);
        g_free(root);
        return NULL;
    }
    spry_client_dispatcher_init(&root->dispatcher, loop, settings);
    spry_client_init(&root->client, root, &root->dispatcher.calls, end_root);
    post_servers(&root->client, endpoints);
    spry_clients_add(&root->entry, &root->dispatcher);
    return &root->client;
}

bool spry_client_intercept(SpryClient *client, const SpryClientInterceptor *interceptor, GError **error) {
    g_return_val_if_fail(client && interceptor, false);
    return spry_request_factory_intercept(&client->requests, interceptor, error);
}

void spry_client_stats(SpryClient *client, void (*visit)(const SpryBackendStats *stats, void *data), void *data) {
    g_return_if_fail(client && visit);
    spry_backends_visit(&client->dispatcher->fleet.backends, visit, data);
}

void spry_client_ref(SpryClient *client) {
    atomic_fetch_add_explicit(&client->references, 1, memory_order_relaxed);
}

void spry_client_unref(SpryClient *client) {
    if (atomic_fetch_sub(&client->references, 1) == 1 && !spry_client_threads_are_gone())
        client->end(client);
}

void spry_client_free(SpryClient *client) {
    if (client)
        spry_client_unref(client);
}
