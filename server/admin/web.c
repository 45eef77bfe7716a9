/* Past the limit of clients, the one that asked longest ago is closed, so that idle ones cannot lock a health check
 * out. */
#include "server/admin/web.h"

#include "net/channel/channel.h"
#include "net/socket/listeners.h"
#include "server/admin/scrapes.h"

#include <errno.h>

#define LONGEST_SILENCE (10 * SPRY_SECOND)

enum {
    MAX_CLIENTS = 32,
    MAX_BODY = 1 << 10,
};

/* The loop's, once it is opened. */
struct SpryWeb {
    SpryLoop *loop;
    SpryListeners listeners;
    SpryScrapes *scrapes;
    SpryWebHandler handler;
    void *data;
    GQueue clients; /* The one that last asked is at the tail. */
};

typedef struct {
    SpryWeb *web;
    GList place;
    SpryChannel *channel;
    SpryJob update;
    SpryTimer timer;
    bool is_loopback;
    uint64_t traffic;   /* The bytes read and sent, ... */
    SpryTime active_at; /* ... and when they last grew. */

    SpryScrape scrape;
    const char *scrape_type; /* Until the head is written. */
    bool wants_only_head;
    bool is_last; /* The connection closes after the scrape. */
} Client;

/* Its update frees it. */
static void close_client(Client *client) {
    spry_channel_close(client->channel);
    spry_scrape_end(client->web->scrapes, &client->scrape);
    g_queue_unlink(&client->web->clients, &client->place);
    spry_loop_defer(client->web->loop, &client->update);
}

static void on_request(void *owner, const SpryFrame *frame) {
    Client *client = owner;
    SpryChannel *channel = client->channel;
    g_queue_unlink(&client->web->clients, &client->place);
    g_queue_push_tail_link(&client->web->clients, &client->place);

    g_autofree char *target = g_strndup(frame->request.target.data, frame->request.target.len);
    g_autofree char *body = g_strndup((const char *)frame->message.data, frame->message.len);
    g_autofree char *path = NULL, *query = NULL;
    g_uri_split(target, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL, NULL, NULL, NULL, &path, &query, NULL,
                NULL);
    SpryWebRequest request = {
        .method = frame->request.method,
        .path = path ? path : "",
        .query = query ? query : "",
        .body = body ? body : "",
        .headers = frame->headers,
        .is_loopback = client->is_loopback,
        .envelope = frame->envelope,
    };
    client->web->handler(&request, client->web->data);
    spry_channel_write(channel, &request.response);
    spry_channel_pause(channel);
    if (request.scrape_type) {
        client->scrape_type = request.scrape_type;
        client->wants_only_head = g_str_equal(request.method, "HEAD");
        client->is_last = request.envelope.is_last;
        spry_scrape_begin(client->web->scrapes, &client->scrape, &client->update);
    }
}

/* Writes the head, or the next piece, or ends the scrape. */
static void continue_scrape(Client *client) {
    SpryBuffer bytes = { 0 };
    if (client->scrape_type) {
        spry_http_respond(&bytes, HTTP_STATUS_OK, &(SpryEnvelope){ .is_last = client->is_last },
                          g_steal_pointer(&client->scrape_type), g_bytes_get_size(client->scrape.page));
        if (!bytes.len)
            spry_channel_break_output(client->channel, ENOMEM);
    } else if (!client->wants_only_head) {
        SpryBytes piece = spry_scrape_take(&client->scrape, client->web->loop->now);
        bytes = (SpryBuffer){ .data = (uint8_t *)piece.data, .len = piece.len };
    }
    if (!bytes.len)
        spry_scrape_end(client->web->scrapes, &client->scrape);
    spry_channel_write(client->channel, &bytes);
}

static bool on_partial(void *owner, const SpryFrame *frame) {
    Client *client = owner;
    SpryChannel *channel = client->channel;
    spry_channel_write(channel, &(SpryBuffer){ .data = (uint8_t *)frame->go_ahead.data, .len = frame->go_ahead.len });
    return true;
}

static void on_garbled(void *owner, const char *why) {
    Client *client = owner;
    SpryChannel *channel = client->channel;
    SpryBuffer response = { 0 };
    spry_scanner_explain(spry_channel_scanner(channel), why, &response);
    spry_channel_write(channel, &response);
}

/* What comes after the last request does not count as activity, and waiting for a scrape does. */
static bool is_silent(Client *client) {
    const SpryChannel *channel = client->channel;
    uint64_t traffic = spry_channel_status(channel)->sent
                       + (!spry_channel_can_deliver(channel) ? 0 : spry_channel_status(channel)->received);
    if (traffic != client->traffic || client->scrape_type)
        client->active_at = client->web->loop->now;
    client->traffic = traffic;
    spry_timer_set_by(&client->timer, client->active_at + LONGEST_SILENCE);
    return client->web->loop->now >= client->active_at + LONGEST_SILENCE;
}

static void update(SpryJob *job) {
    Client *client = SPRY_CONTAINER_OF(job, Client, update);
    SpryChannel *channel = client->channel;
    if (spry_channel_status(channel)->state == SPRY_CHANNEL_CLOSED) {
        spry_timer_set(&client->timer, SPRY_NEVER);
        spry_channel_free(channel);
        g_free(client);
        return;
    }
    const SpryChannelStatus *status = spry_channel_status(channel);
    if (client->scrape.state == SPRY_SCRAPE_READING && !status->unsent)
        continue_scrape(client);
    spry_channel_flush(channel);
    bool owes_nothing = client->scrape.state == SPRY_SCRAPE_NONE && !status->unsent;
    if (owes_nothing && !spry_channel_can_deliver(channel))
        spry_channel_end_output(channel);
    if (status->output == SPRY_OUTPUT_BROKEN || client->scrape.state == SPRY_SCRAPE_CUT
        || (status->input == SPRY_INPUT_ENDED && owes_nothing) || is_silent(client)) {
        close_client(client);
    } else if (spry_channel_is_paused(channel) && owes_nothing) {
        spry_channel_resume(channel);
        spry_loop_defer(client->web->loop, job);
    } else if (client->scrape.state == SPRY_SCRAPE_READING && !status->unsent) {
        spry_timer_set(&client->timer, client->web->loop->now); /* A piece a turn. */
    }
}

static void on_timer(SpryTimer *timer) {
    spry_loop_defer(timer->loop, &SPRY_CONTAINER_OF(timer, Client, timer)->update);
}

/* One a turn, so that each is read before 32 more can push it out. */
static void accept_client(SpryListener *listener) {
    static const SpryChannelHandlers handlers = { on_request, on_partial, on_garbled };
    SpryWeb *web = SPRY_CONTAINER_OF(listener->group, SpryWeb, listeners);
    int fd = spry_accept(listener->fd, &(SpryAddressText){ 0 });
    if (fd < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR)
            spry_listeners_back_off(&web->listeners, errno);
        return;
    }
    if (web->clients.length == MAX_CLIENTS)
        close_client(web->clients.head->data);

    Client *client = g_new(Client, 1);
    *client = (Client){
        .web = web,
        .place.data = client,
        .update.run = update,
        .is_loopback = listener->is_loopback,
        .active_at = web->loop->now,
    };
    SpryScanner scanner = {
        .max_message = MAX_BODY,
        .reads_web_requests = true,
        .transport = SPRY_TRANSPORT_HTTP,
        .is_settled = true,
    };
    client->channel = spry_channel_new(web->loop, fd, scanner, &handlers, client, &client->update);
    spry_timer_init(&client->timer, web->loop, on_timer);
    g_queue_push_tail_link(&web->clients, &client->place);
    spry_loop_defer(web->loop, &client->update);
}

static void start_serving(void *data) {
    SpryWeb *web = data;
    spry_listeners_watch(&web->listeners, web->loop, accept_client);
}

static void stop_serving(void *data) {
    SpryWeb *web = data;
    spry_listeners_close(&web->listeners);
    while (web->clients.head)
        close_client(web->clients.head->data);
}

SpryWeb *spry_web_new(const char *thread_name, GArray *fds, char *(*scrape)(void), GError **error) {
    SpryLoop *loop = spry_loop_start(thread_name, error);
    SpryScrapes *scrapes = loop ? spry_scrapes_new(loop, scrape, error) : NULL;
    if (!scrapes) {
        spry_loop_stop(loop);
        return NULL;
    }
    SpryWeb *web = g_new(SpryWeb, 1);
    *web = (SpryWeb){ .loop = loop, .scrapes = scrapes };
    spry_listeners_init(&web->listeners, fds);
    spry_listeners_claim(&web->listeners);
    return web;
}

void spry_web_open(SpryWeb *web, SpryWebHandler handler, void *data) {
    web->handler = handler;
    web->data = data;
    spry_loop_call(web->loop, start_serving, web);
}

void spry_web_free(SpryWeb *web) {
    if (!web)
        return;
    spry_loop_call(web->loop, stop_serving, web);
    spry_loop_sync(web->loop);
    spry_scrapes_free(web->scrapes);
    spry_loop_stop(web->loop);
    g_free(web);
}

void spry_web_reply(SpryWebRequest *request, unsigned status, const char *type, const char *body) {
    SpryBuffer *response = &request->response;
    if (g_str_equal(request->method, "HEAD") || spry_buffer_append(response, body, strlen(body)))
        spry_http_respond(response, status, &request->envelope, type, strlen(body));
}

void spry_web_reply_with_scrape(SpryWebRequest *request, const char *type) {
    request->scrape_type = type;
}

void spry_web_say(SpryWebRequest *request, unsigned status, const char *format, ...) {
    g_autoptr(GString) line = g_string_new(NULL);
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(line, format, args);
    va_end(args);
    spry_web_reply(request, status, SPRY_PLAIN_TEXT, g_string_append_c(line, '\n')->str);
}
