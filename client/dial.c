#include "client/dial.h"

#include "client/socks.h"
#include "client/threads.h"
#include "net/socket.h"

#include <errno.h>
#include <unistd.h>

struct SpryDial {
    SpryLoop *loop;
    char *host;
    uint16_t port;
    uint32_t timeout_ms;
    SpryDialDone done; /* NULL once cancelled. */
    void *data;

    SpryTask lookup; /* Has `addresses` and `error` until it posts `resolved`. */
    SpryJob resolved;
    GArray *addresses;
    GError *error;

    guint tried;
    int fd; /* The attempt under way, or -1 during the lookup. */
    SpryWatch watch;
    SpryTimer timer;
    SprySocks socks; /* Its `proxy` is NULL if there is none. */
};

static void free_dial(SpryDial *dial) {
    g_clear_pointer(&dial->addresses, g_array_unref);
    g_clear_error(&dial->error);
    g_free(dial->host);
    g_free(dial);
}

static void finish(SpryDial *dial, int fd, const char *why) {
    if (dial->done)
        dial->done(dial->data, fd, why);
    free_dial(dial);
}

/* Returns the attempt's descriptor. */
static int end_attempt(SpryDial *dial) {
    spry_watch_set(&dial->watch, false);
    spry_timer_set(&dial->timer, SPRY_NEVER);
    return dial->fd;
}

static void on_connected(SpryWatch *watch);

/* `failure` is the errno of the attempt before. */
static void try_next(SpryDial *dial, int failure) {
    while (dial->tried < dial->addresses->len) {
        dial->fd = spry_connect(&g_array_index(dial->addresses, SpryAddress, dial->tried++));
        if (dial->fd >= 0) {
            spry_watch_init(&dial->watch, dial->loop, dial->fd, EV_WRITE, on_connected);
            spry_watch_set(&dial->watch, true);
            spry_timer_set(&dial->timer, spry_after(dial->loop->now, dial->timeout_ms));
            return;
        }
        failure = errno;
    }
    g_autofree char *why = g_strconcat(dial->socks.proxy ? "the SOCKS proxy: " : "", g_strerror(failure), NULL);
    finish(dial, -1, why);
}

static void talk_to_proxy(SpryWatch *watch) {
    SpryDial *dial = SPRY_CONTAINER_OF(watch, SpryDial, watch);
    SprySocksState state = spry_socks_advance(&dial->socks, dial->fd);
    if (state == SPRY_SOCKS_DONE)
        finish(dial, end_attempt(dial), NULL);
    else if (state == SPRY_SOCKS_FAILED)
        finish(dial, spry_socket_discard(end_attempt(dial)), dial->socks.failure);
}

static void on_connected(SpryWatch *watch) {
    SpryDial *dial = SPRY_CONTAINER_OF(watch, SpryDial, watch);
    int failure = spry_socket_error(dial->fd);
    if (failure) {
        close(end_attempt(dial));
        try_next(dial, failure);
    } else if (dial->socks.proxy) {
        dial->socks = (SprySocks){ .proxy = dial->socks.proxy, .server = dial->socks.server };
        spry_watch_set(watch, false);
        spry_watch_init(watch, dial->loop, dial->fd, EV_READ, talk_to_proxy);
        spry_watch_set(watch, true);
        talk_to_proxy(watch);
    } else {
        finish(dial, end_attempt(dial), NULL);
    }
}

static void on_timeout(SpryTimer *timer) {
    SpryDial *dial = SPRY_CONTAINER_OF(timer, SpryDial, timer);
    close(end_attempt(dial));
    try_next(dial, ETIMEDOUT);
}

static void on_resolved(SpryJob *job) {
    SpryDial *dial = SPRY_CONTAINER_OF(job, SpryDial, resolved);
    if (dial->addresses && dial->done)
        try_next(dial, EADDRNOTAVAIL);
    else
        finish(dial, -1, dial->error ? dial->error->message : "no thread is free to look the name up");
}

static void look_up(SpryTask *task) {
    SpryDial *dial = SPRY_CONTAINER_OF(task, SpryDial, lookup);
    dial->addresses = spry_resolve(dial->host, dial->port, &dial->error);
    spry_loop_post(dial->loop, &dial->resolved);
}

SpryDial *spry_dial_start(SpryLoop *loop, const SpryEndpoint *server, const SpryClientSettings *settings,
                          SpryDialDone done, void *data) {
    const SpryEndpoint *proxy = settings->proxy.host ? &settings->proxy : NULL, *first = proxy ? proxy : server;
    SpryDial *dial = g_new(SpryDial, 1);
    *dial = (SpryDial){
        .loop = loop,
        .host = g_strdup(first->host),
        .port = first->port,
        .timeout_ms = settings->options.connect_timeout_ms,
        .socks = { .proxy = proxy, .server = server },
        .done = done,
        .data = data,
        .lookup.run = look_up,
        .resolved.run = on_resolved,
        .fd = -1,
    };
    spry_timer_init(&dial->timer, loop, on_timeout);
    if (!spry_needs_lookup(first->host)) /* It must not wait behind a lookup that blocks. */
        look_up(&dial->lookup);
    else if (spry_pool_submit(spry_resolver_pool(), &dial->lookup) != SPRY_OK)
        spry_loop_post(loop, &dial->resolved);
    return dial;
}

void spry_dial_cancel(SpryDial *dial) {
    if (!dial)
        return;
    dial->done = NULL;
    if (dial->fd >= 0) {
        close(end_attempt(dial));
        free_dial(dial);
    }
}
