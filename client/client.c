#include "client/client.h"

#include "client/drain.h"
#include "client/threads.h"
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
        client->link = spry_link_new(client->loop, fd, &client->update, &client->settings, &client->ticket);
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
    spry_client_settings_clear(&client->settings);
    SSL_SESSION_free(client->ticket);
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
    g_autofree char *unusable = client->link ? spry_link_why_unusable(client->link) : NULL;
    if (unusable)
        fail_waiting(client, SPRY_ERROR_TRANSPORT, unusable);
    if (client->link && spry_link_free_if_over(client->link))
        client->link = NULL;
    if (client->link)
        write_waiting(client);
    else if (client->waiting.head && !client->dial)
        client->dial = spry_dial_start(client->loop, client->settings.host, client->settings.port,
                                       client->settings.options.connect_timeout_ms, on_dialled, client);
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
    if (link && spry_link_excuse(request))
        return;
    const char *detail;
    if (!link) {
        detail = request->client->link && spry_link_is_open(request->client->link)
                     ? ", as the server is not ready for more"
                     : " while connecting";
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

SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error) {
    g_return_val_if_fail(address, NULL);
    SpryClient *client = g_new(SpryClient, 1);
    *client = (SpryClient){
        .references = 1,
        .next_seqid = 1,
        .place.data = client,
        .update.run = update,
        .callbacks_end = &client->callbacks,
    };
    if (spry_client_settings_init(&client->settings, address, options, error))
        client->loop = spry_client_loop(error);
    if (!client->loop) {
        destroy(client);
        return NULL;
    }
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
