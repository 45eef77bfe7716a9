#include "client/client.h"

#include "base/options.h"
#include "client/call/canceller.h"
#include "client/discovery/target.h"
#include "client/link/link.h"
#include "client/policy/balancer.h"
#include "client/policy/retry.h"
#include "client/process/shutdown.h"
#include "client/process/threads.h"
#include "pool/pool.h"

void spry_client_queue_callback(SpryRequest *request) {
    SpryClient *client = request->client;
    *client->callbacks_end = &request->task;
    client->callbacks_end = &request->task.next;
    spry_client_schedule(client);
}

/* All of a client's callbacks go to one pool. */
static void submit_callbacks(SpryClient *client) {
    SpryTask *tasks = g_steal_pointer(&client->callbacks);
    client->callbacks_end = &client->callbacks;
    if (tasks)
        spry_pool_submit_reserved(SPRY_CONTAINER_OF(tasks, SpryRequest, task)->pool, tasks);
}

static void destroy(SpryClient *client) {
    spry_client_settings_clear(&client->settings);
    g_array_unref(client->interceptors);
    g_ptr_array_unref(client->backends);
    g_ptr_array_unref(client->targets);
    g_free(client->label);
    g_free(client);
}

static void schedule_links(SpryClient *client) {
    for (guint i = 0; i < client->backends->len; i++)
        for (GList *place = ((SpryBackend *)client->backends->pdata[i])->links.head; place; place = place->next)
            spry_link_schedule(place->data);
}

static void wind_down(SpryClient *client) {
    spry_timer_set(&client->timer, SPRY_NEVER);
    spry_discovery_set(client, NULL);
    for (GList *place; (place = g_queue_pop_head_link(&client->waiting));)
        spry_request_complete(place->data,
                              spry_request_error(place->data, SPRY_ERROR_SHUTTING_DOWN, true, SPRY_TEXT_CANCELLED));
    schedule_links(client);
}

static void update(SpryJob *job) {
    SpryClient *client = SPRY_CONTAINER_OF(job, SpryClient, update);
    if (client->cancelled || client->released)
        wind_down(client);
    else if (client->waiting.head)
        spry_balance(client);
    submit_callbacks(client);
    if (client->released && !client->backends->len && !client->update.deferred) {
        spry_clients_remove(client);
        destroy(client);
    }
}

static void on_timer(SpryTimer *timer) {
    spry_client_schedule(SPRY_CONTAINER_OF(timer, SpryClient, timer));
}

/* Bytes that are queued on a link may still go out, so only a request that is on none is known not to run. */
void spry_client_time_out(SpryRequest *request) {
    bool was_sent = request->link;
    if (was_sent && spry_link_excuse(request))
        return;
    const char *detail = was_sent ? spry_link_time_out(request) : spry_why_waiting(request->client);
    if (!was_sent)
        g_queue_unlink(&request->client->waiting, &request->place);
    spry_request_complete(request, spry_request_error(request, SPRY_ERROR_TIMEOUT, !was_sent, "timed out after %u ms%s",
                                                      request->timeout_ms, detail));
}

static void on_deadline(SpryTimer *timer) {
    spry_client_time_out(SPRY_CONTAINER_OF(timer, SpryRequest, timer));
}

void spry_client_cancel_request(SpryRequest *request) {
    bool was_sent = request->link;
    if (was_sent)
        spry_link_abandon(request);
    else
        g_queue_unlink(&request->client->waiting, &request->place);
    spry_request_complete(request, spry_request_error(request, SPRY_ERROR_CANCELLED, !was_sent, "it was cancelled"));
}

void spry_client_enqueue(SpryRequest *request) {
    SpryClient *client = request->client;
    request->since = client->loop->now;
    g_queue_push_tail_link(&client->waiting, &request->place);
    spry_client_schedule(client);
}

static void on_arrival(SpryJob *job) {
    SpryRequest *request = SPRY_CONTAINER_OF(job, SpryRequest, arrival);
    spry_timer_init(&request->timer, request->client->loop, on_deadline);
    spry_timer_set(&request->timer, request->deadline);
    spry_retry_earn(request->client);
    spry_client_enqueue(request);
    if (request->canceller && !spry_canceller_add(request))
        spry_client_cancel_request(request);
}

void spry_client_send(SpryRequest *request) {
    request->arrival.run = on_arrival;
    spry_loop_post(request->client->loop, &request->arrival);
}

void spry_client_end(SpryClient *client) {
    client->is_ending = true;
    schedule_links(client);
}

void spry_client_cancel(SpryClient *client) {
    client->cancelled = true;
    spry_client_schedule(client);
}

typedef struct {
    SpryJob job;
    SpryClient *client;
    GArray *endpoints;
} ServerList;

static void take_servers(SpryJob *job) {
    ServerList *list = SPRY_CONTAINER_OF(job, ServerList, job);
    SpryClient *client = list->client;
    if (!client->timer.loop)
        spry_timer_init(&client->timer, client->loop, on_timer);
    spry_discovery_set(client, list->endpoints);
    spry_client_schedule(client);
    g_array_unref(list->endpoints);
    g_free(list);
}

static bool check_tls_names(const SpryClientOptions *options, const GArray *endpoints, GError **error) {
    for (guint i = 0; options->tls && !options->tls_server_name && i < endpoints->len; i++) {
        const SpryEndpoint *endpoint = &g_array_index(endpoints, SpryEndpoint, i);
        if (endpoint->port && !spry_tls_check_name(endpoint->host, error))
            return false;
    }
    return true;
}

/* The job comes before the one that releases the client, since the caller holds a reference. */
bool spry_client_set_servers(SpryClient *client, const char *addresses, GError **error) {
    g_return_val_if_fail(client && addresses, false);
    g_autoptr(GArray) endpoints = spry_endpoints_parse(addresses, client->settings.url.default_port, error);
    if (!endpoints || !check_tls_names(&client->settings.options, endpoints, error))
        return false;
    ServerList *list = g_new(ServerList, 1);
    *list = (ServerList){ { .run = take_servers }, client, g_steal_pointer(&endpoints) };
    spry_loop_post(client->loop, &list->job);
    return true;
}

SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error) {
    g_return_val_if_fail(address, NULL);
    SpryClient *client = g_new(SpryClient, 1);
    *client = (SpryClient){
        .references = 1,
        .next_seqid = 1,
        .place.data = client,
        .interceptors = g_array_new(false, false, sizeof(SpryClientInterceptor)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .backends = g_ptr_array_new(),
        .targets = g_ptr_array_new(),
        .update.run = update,
        .turn = (unsigned)(spry_now() / 1000), /* Short-lived clients should not all start with the first server. */
        .retry_credit = SPRY_FIRST_RETRY_CREDIT,
        .callbacks_end = &client->callbacks,
    };
    if (spry_client_settings_init(&client->settings, address, options, error))
        client->loop = spry_client_loop(error);
    client->label = g_strdup(client->settings.url.servers);
    if (!client->loop || !spry_client_set_servers(client, client->settings.url.servers, error)) {
        destroy(client);
        return NULL;
    }
    spry_clients_add(client);
    return client;
}

bool spry_client_intercept(SpryClient *client, const SpryClientInterceptor *interceptor, GError **error) {
    g_return_val_if_fail(client && interceptor && client->next_seqid == 1, false);
    SpryClientInterceptor copy;
    if (!spry_options_copy(&copy, sizeof copy, interceptor, "SPRY_CLIENT_INTERCEPTOR", error))
        return false;
    g_array_append_val(client->interceptors, copy);
    return true;
}

void spry_client_free(SpryClient *client) {
    if (client)
        spry_client_unref(client);
}

void spry_client_ref(SpryClient *client) {
    atomic_fetch_add_explicit(&client->references, 1, memory_order_relaxed);
}

static void on_released(void *client) {
    ((SpryClient *)client)->released = true;
    spry_client_schedule(client);
}

void spry_client_unref(SpryClient *client) {
    if (atomic_fetch_sub(&client->references, 1) != 1 || spry_client_threads_are_gone())
        return;
    spry_clients_stop_reporting(client);
    spry_loop_call(client->loop, on_released, client);
}
