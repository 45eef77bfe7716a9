#include "client/client.h"

#include "base/options.h"
#include "client/drain.h"
#include "client/threads.h"
#include "net/socket.h"
#include "pool/pool.h"

#define TEXT_CANCELLED "this process shut down before the call ended"

static void schedule(SpryClient *client) {
    spry_loop_defer(client->loop, &client->update);
}

void spry_client_queue_callback(SpryRequest *request) {
    SpryClient *client = request->client;
    *client->callbacks_end = &request->task;
    client->callbacks_end = &request->task.next;
    schedule(client);
}

/* All of a client's callbacks go to one pool. */
static void submit_callbacks(SpryClient *client) {
    SpryTask *tasks = g_steal_pointer(&client->callbacks);
    client->callbacks_end = &client->callbacks;
    if (tasks)
        spry_pool_submit_reserved(SPRY_CONTAINER_OF(tasks, SpryRequest, task)->pool, tasks);
}

static void fail_waiting(SpryClient *client, SpryErrorCode code, const char *why) {
    for (GList *place; (place = g_queue_pop_head_link(&client->waiting));)
        spry_request_complete(place->data, spry_request_error(place->data, code, true, "%s", why));
}

static void on_dialled(void *data, int fd, const char *why) {
    SpryClient *client = data;
    client->dial = NULL;
    if (fd >= 0) {
        client->link = spry_link_new(client->loop, fd, &client->update, client->settings.max_message);
    } else {
        g_autofree char *text = g_strconcat("cannot connect: ", why, NULL);
        fail_waiting(client, SPRY_ERROR_TRANSPORT, text);
    }
    schedule(client);
}

static void write_waiting(SpryClient *client) {
    do {
        while (client->waiting.head && spry_link_has_room(client->link))
            spry_link_write(client->link, g_queue_pop_head_link(&client->waiting)->data);
        spry_link_flush(client->link);
    } while (client->waiting.head && spry_link_has_room(client->link));
}

static void disconnect(SpryClient *client) {
    spry_dial_cancel(g_steal_pointer(&client->dial));
    spry_link_free(g_steal_pointer(&client->link), SPRY_ERROR_SHUTTING_DOWN, TEXT_CANCELLED);
    for (; client->retired; client->retired = g_slist_delete_link(client->retired, client->retired))
        spry_link_free(client->retired->data, SPRY_ERROR_SHUTTING_DOWN, TEXT_CANCELLED);
    fail_waiting(client, SPRY_ERROR_SHUTTING_DOWN, TEXT_CANCELLED);
}

static void destroy(SpryClient *client) {
    if (client->settings.callback_pool)
        spry_pool_unref(client->settings.callback_pool);
    g_free((char *)client->settings.service);
    g_free(client->address);
    g_free(client->host);
    g_free(client);
}

static void tend_retired(SpryClient *client) {
    for (GSList **place = &client->retired; *place;) {
        spry_link_flush((*place)->data);
        if (spry_link_free_if_over((*place)->data))
            *place = g_slist_delete_link(*place, *place);
        else
            place = &(*place)->next;
    }
}

static void update(SpryJob *job) {
    SpryClient *client = SPRY_CONTAINER_OF(job, SpryClient, update);
    if (client->cancelled || client->released)
        disconnect(client);
    if (client->released) {
        destroy(client);
        return;
    }

    tend_retired(client);
    if (client->link && spry_link_free_if_over(client->link))
        client->link = NULL;
    if (client->link)
        write_waiting(client);
    else if (client->waiting.head && !client->dial)
        client->dial = spry_dial_start(client->loop, client->host, client->port, client->settings.connect_timeout_ms,
                                       on_dialled, client);
    submit_callbacks(client);
}

/* Servers answer in order, so a call that is stuck would hold up all that came after it on its connection. */
static void retire(SpryClient *client, SpryLink *link) {
    if (link == client->link) {
        link->retired = true;
        client->has_replied |= link->has_replied;
        client->retired = g_slist_prepend(client->retired, g_steal_pointer(&client->link));
    }
    schedule(client);
}

/* Bytes that are queued on a link may still go out, so only a request that never reached one is known not to run. */
static void on_deadline(SpryTimer *timer) {
    SpryRequest *request = SPRY_CONTAINER_OF(timer, SpryRequest, timer);
    SpryLink *link = request->link;
    const char *detail;
    if (!link) {
        detail = request->client->link ? ", as the server takes no more bytes" : " while connecting";
        g_queue_unlink(&request->client->waiting, &request->place);
    } else {
        detail = request->client->has_replied || link->has_replied
                     ? ""
                     : " (before any reply: the server may expect another transport or protocol)";
        spry_link_remove(request);
        retire(request->client, link);
    }
    spry_request_complete(request, spry_request_error(request, SPRY_ERROR_TIMEOUT, !link, "timed out after %u ms%s",
                                                      request->timeout_ms, detail));
}

static void on_arrival(SpryJob *job) {
    SpryRequest *request = SPRY_CONTAINER_OF(job, SpryRequest, arrival);
    SpryClient *client = request->client;
    spry_timer_init(&request->timer, client->loop, on_deadline);
    spry_timer_set(&request->timer, request->deadline);
    g_queue_push_tail_link(&client->waiting, &request->place);
    schedule(client);
}

void spry_client_send(SpryRequest *request) {
    request->arrival.run = on_arrival;
    spry_loop_post(request->client->loop, &request->arrival);
}

void spry_client_cancel(void *client) {
    ((SpryClient *)client)->cancelled = true;
    schedule(client);
}

static bool settle(SpryClientOptions *settings, const SpryClientOptions *options, GError **error) {
    if (!spry_options_copy(settings, sizeof *settings, options, "SPRY_CLIENT_OPTIONS", error))
        return false;
    settings->max_message = spry_size_option(settings->max_message, SPRY_DEFAULT_MAX_MESSAGE);
    settings->max_decoded = spry_size_option(settings->max_decoded, 0);
    settings->max_calls = spry_option(settings->max_calls, 100000);
    settings->timeout_ms = spry_option(settings->timeout_ms, 30000);
    settings->connect_timeout_ms = spry_option(settings->connect_timeout_ms, 5000);
    if (settings->protocol == SPRY_PROTOCOL_BINARY || settings->protocol == SPRY_PROTOCOL_COMPACT)
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "protocol is %u, which is no SpryProtocol", settings->protocol);
    return false;
}

SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error) {
    g_return_val_if_fail(address, NULL);
    SpryClientOptions settings;
    uint16_t port;
    g_autofree char *host = settle(&settings, options, error) ? spry_address_split(address, &port, error) : NULL;
    SpryLoop *loop = host ? spry_client_loop(error) : NULL;
    if (!loop)
        return NULL;

    settings.service = g_strdup(settings.service);
    if (settings.callback_pool)
        spry_pool_ref(settings.callback_pool);
    SpryClient *client = g_new(SpryClient, 1);
    *client = (SpryClient){
        .references = 1,
        .next_seqid = 1,
        .place.data = client,
        .settings = settings,
        .address = g_strdup(address),
        .host = g_steal_pointer(&host),
        .port = port,
        .loop = loop,
        .update.run = update,
        .callbacks_end = &client->callbacks,
    };
    spry_clients_add(client);
    return client;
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
    schedule(client);
}

void spry_client_unref(SpryClient *client) {
    if (atomic_fetch_sub(&client->references, 1) != 1)
        return;
    spry_clients_remove(client);
    spry_loop_call(client->loop, on_released, client);
}
