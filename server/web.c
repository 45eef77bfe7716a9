/* evhttp has no limit on connections, and tells of a new one only by asking for its bufferevent. So accepting pauses
 * until the end of that turn, when the bufferevent's callbacks lead to the connection. Past the limit the one that has
 * been silent for longest is closed, so that idle clients cannot lock a health check out. */
#include "server/web.h"

#include "net/listener.h"
#include "net/loop.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>

#define PAUSE (100 * SPRY_MS)

enum {
    MAX_CLIENTS = 32,
    BACKLOG = 128,
    TIMEOUT_SECONDS = 10,
    MAX_HEADERS = 16 << 10,
    MAX_UNREAD = 2 * MAX_HEADERS, /* evhttp goes on reading while a reply waits to be taken. */
};

/* The loop's, once it is opened. */
struct SpryWeb {
    SpryLoop *loop;
    GArray *fds;
    SpryWebHandler handler;
    void *data;

    struct evhttp *http;
    GSList *listeners;
    GQueue newcomers; /* Bufferevents, each with a reference. */
    GQueue clients;   /* Connections, the one that last asked at the tail. */
    SpryJob welcome;
    SpryTimer pause;
};

static _Thread_local SpryWeb *own; /* For the listeners, whose callback argument evhttp takes. */

static void retry_after_pause(SpryWeb *web) {
    web->loop->now = spry_now();
    spry_timer_set(&web->pause, web->loop->now + PAUSE);
}

static void set_accepting(SpryWeb *web, bool on) {
    for (GSList *link = web->listeners; link; link = link->next)
        if ((on ? evconnlistener_enable : evconnlistener_disable)(link->data) < 0)
            retry_after_pause(web);
}

/* The listener stays readable while descriptors are short, and would spin the loop. */
static void on_accept_error(struct evconnlistener *listener G_GNUC_UNUSED, void *http G_GNUC_UNUSED) {
    set_accepting(own, false);
    retry_after_pause(own);
}

static void on_pause_over(SpryTimer *timer) {
    set_accepting(SPRY_CONTAINER_OF(timer, SpryWeb, pause), true);
}

static struct bufferevent *on_accept(struct event_base *base, void *data) {
    SpryWeb *web = data;
    struct bufferevent *stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (stream) {
        bufferevent_setwatermark(stream, EV_READ, 0, MAX_UNREAD);
        bufferevent_incref(stream);
        g_queue_push_tail(&web->newcomers, stream);
        set_accepting(web, false);
        spry_loop_defer(web->loop, &web->welcome);
    }
    return stream;
}

static void on_close(struct evhttp_connection *client, void *web) {
    g_queue_remove(&((SpryWeb *)web)->clients, client);
}

static void welcome(SpryJob *job) {
    SpryWeb *web = SPRY_CONTAINER_OF(job, SpryWeb, welcome);
    for (struct bufferevent *stream; (stream = g_queue_pop_head(&web->newcomers)); bufferevent_decref(stream)) {
        void *client = NULL;
        bufferevent_getcb(stream, NULL, NULL, NULL, &client);
        if (client) {
            evhttp_connection_set_closecb(client, on_close, web);
            g_queue_push_tail(&web->clients, client);
        }
    }
    while (web->clients.length > MAX_CLIENTS)
        evhttp_connection_free(g_queue_pop_head(&web->clients));
    set_accepting(web, true);
}

static void on_request(SpryWebRequest *request, void *data) {
    SpryWeb *web = data;
    struct evhttp_connection *client = evhttp_request_get_connection(request);
    if (g_queue_remove(&web->clients, client))
        g_queue_push_tail(&web->clients, client);
    web->handler(request, web->data);
}

static void start_serving(void *data) {
    SpryWeb *web = own = data;
    spry_timer_init(&web->pause, web->loop, on_pause_over);
    web->http = evhttp_new(web->loop->base);
    evhttp_set_timeout(web->http, TIMEOUT_SECONDS);
    evhttp_set_max_headers_size(web->http, MAX_HEADERS);
    evhttp_set_max_body_size(web->http, SPRY_WEB_MAX_BODY);
    evhttp_set_allowed_methods(web->http, UINT16_MAX);
    evhttp_set_bevcb(web->http, on_accept, web);
    evhttp_set_gencb(web->http, on_request, web);
    for (guint i = 0; i < web->fds->len; i++) {
        struct evconnlistener *listener =
            evconnlistener_new(web->loop->base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, g_array_index(web->fds, int, i));
        evconnlistener_set_error_cb(listener, on_accept_error);
        evhttp_bind_listener(web->http, listener);
        web->listeners = g_slist_prepend(web->listeners, listener);
    }
    set_accepting(web, true); /* evhttp has tried, but does not tell if it failed. */
}

static void stop_serving(void *data) {
    SpryWeb *web = data;
    if (!web->http)
        return;
    welcome(&web->welcome);
    spry_timer_set(&web->pause, SPRY_NEVER);
    g_clear_slist(&web->listeners, NULL);
    evhttp_free(web->http);
    g_queue_clear(&web->clients);
}

SpryWeb *spry_web_new(const char *thread_name, const char *host, uint16_t *port, GError **error) {
    SpryWeb *web = g_new(SpryWeb, 1);
    *web = (SpryWeb){ .fds = g_array_new(false, false, sizeof(int)), .welcome.run = welcome };
    if (spry_listen(host, port, BACKLOG, web->fds, error))
        web->loop = spry_loop_start(thread_name, error);
    if (web->loop)
        return web;
    spry_web_free(web);
    return NULL;
}

void spry_web_open(SpryWeb *web, SpryWebHandler handler, void *data) {
    web->handler = handler;
    web->data = data;
    spry_loop_call(web->loop, start_serving, web);
}

void spry_web_free(SpryWeb *web) {
    if (!web)
        return;
    if (web->loop)
        spry_loop_call(web->loop, stop_serving, web);
    spry_loop_stop(web->loop);
    spry_close_all(web->fds);
    g_array_unref(web->fds);
    g_free(web);
}

void spry_web_add_header(SpryWebRequest *request, const char *name, const char *value) {
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

void spry_web_reply(SpryWebRequest *request, int status, const char *type, const char *body) {
    spry_web_add_header(request, "Content-Type", type);
    spry_web_add_header(request, "Cache-Control", "no-store");
    spry_web_add_header(request, "X-Content-Type-Options", "nosniff");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
    evhttp_send_reply(request, status, NULL, NULL);
}

void spry_web_say(SpryWebRequest *request, int status, const char *format, ...) {
    g_autoptr(GString) line = g_string_new(NULL);
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(line, format, args);
    va_end(args);
    spry_web_reply(request, status, "text/plain; charset=utf-8", g_string_append_c(line, '\n')->str);
}
