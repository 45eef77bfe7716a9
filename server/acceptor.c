#include "server/acceptor.h"

#include "server/connection.h"
#include "server/server.h"

#include <errno.h>
#include <unistd.h>

#define PAUSE (100 * SPRY_MS)

struct SpryListener {
    SpryWatch watch;
    SpryAcceptor *acceptor;
    int fd;
};

static void watch_listeners(SpryAcceptor *acceptor, bool on) {
    for (unsigned i = 0; i < acceptor->listener_count; i++)
        spry_watch_set(&acceptor->listeners[i].watch, on);
}

static void deal(SpryAcceptor *acceptor, int fd, const SpryAddress *peer) {
    SpryServer *server = acceptor->server;
    if (atomic_load(&server->connections) >= server->settings.max_connections) {
        spry_warn_limited(&acceptor->log, "closing the connection from %s: the limit of %u connections is reached",
                          spry_address_text(peer).text, server->settings.max_connections);
        close(fd);
        return;
    }
    spry_connection_start(&server->shards[acceptor->next_shard++ % server->settings.io_threads], fd, peer);
}

/* Takes at most what the backlog can hold, so that a flood cannot keep the timers waiting. */
static void accept_waiting(SpryListener *listener) {
    SpryAcceptor *acceptor = listener->acceptor;
    for (uint32_t i = 0; i <= acceptor->server->settings.backlog; i++) {
        SpryAddress peer;
        int fd = spry_accept(listener->fd, &peer);
        if (fd >= 0) {
            deal(acceptor, fd, &peer);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            /* The listener stays readable while descriptors are short, and would spin the loop. */
            spry_warn_limited(&acceptor->log, "cannot accept connections for now: %s", g_strerror(errno));
            watch_listeners(acceptor, false);
            spry_timer_set(&acceptor->pause, spry_now() + PAUSE);
            return;
        }
    }
}

static void on_connection(SpryWatch *watch) {
    accept_waiting(SPRY_CONTAINER_OF(watch, SpryListener, watch));
}

static void on_pause_over(SpryTimer *timer) {
    watch_listeners(SPRY_CONTAINER_OF(timer, SpryAcceptor, pause), true);
}

static void close_listeners(SpryAcceptor *acceptor) {
    watch_listeners(acceptor, false);
    for (; acceptor->listener_count; acceptor->listener_count--)
        close(acceptor->listeners[acceptor->listener_count - 1].fd);
}

static void tell_shards(SpryServer *server, void (*function)(void *shard)) {
    for (uint32_t i = 0; i < server->settings.io_threads; i++)
        spry_loop_call(server->shards[i].loop, function, &server->shards[i]);
}

/* A shard hears of the drain from this thread, and so after every connection that it was dealt. */
static void follow_drain(void *data) {
    SpryAcceptor *acceptor = data;
    SpryDrain *drain = &acceptor->server->drain;
    pthread_mutex_lock(&drain->lock);
    SpryTime close_at = drain->close_at, deadline = drain->deadline;
    pthread_mutex_unlock(&drain->lock);

    SpryTime now = spry_now();
    if (now < close_at) {
        spry_timer_set(&acceptor->drain, close_at);
        return;
    }
    if (acceptor->listener_count) {
        for (unsigned i = 0; i < acceptor->listener_count; i++)
            accept_waiting(&acceptor->listeners[i]); /* Closing would reset them. */
        close_listeners(acceptor);
        tell_shards(acceptor->server, spry_shard_drain);
    }
    if (now < deadline)
        spry_timer_set(&acceptor->drain, deadline);
    else
        tell_shards(acceptor->server, spry_shard_abandon);
}

static void on_drain_timer(SpryTimer *timer) {
    follow_drain(SPRY_CONTAINER_OF(timer, SpryAcceptor, drain));
}

bool spry_acceptor_init(SpryAcceptor *acceptor, SpryServer *server, GError **error) {
    const SpryServerOptions *settings = &server->settings;
    *acceptor = (SpryAcceptor){ .server = server, .port = (uint16_t)settings->port };
    g_autoptr(GArray) fds = spry_listen(settings->host, &acceptor->port, (int)settings->backlog, error);
    if (!fds)
        return false;

    acceptor->listener_count = fds->len;
    acceptor->listeners = g_new(SpryListener, fds->len);
    for (guint i = 0; i < fds->len; i++)
        acceptor->listeners[i] = (SpryListener){ .acceptor = acceptor, .fd = g_array_index(fds, int, i) };
    acceptor->loop = spry_loop_start("thrift-acceptor", error);
    return acceptor->loop != NULL;
}

static void open_listeners(void *data) {
    SpryAcceptor *acceptor = data;
    spry_timer_init(&acceptor->pause, acceptor->loop, on_pause_over);
    spry_timer_init(&acceptor->drain, acceptor->loop, on_drain_timer);
    for (unsigned i = 0; i < acceptor->listener_count; i++)
        spry_watch_init(&acceptor->listeners[i].watch, acceptor->loop, acceptor->listeners[i].fd, EV_READ,
                        on_connection);
    watch_listeners(acceptor, true);
}

void spry_acceptor_open(SpryAcceptor *acceptor) {
    spry_loop_call(acceptor->loop, open_listeners, acceptor);
}

void spry_acceptor_follow_drain(SpryAcceptor *acceptor) {
    spry_loop_call(acceptor->loop, follow_drain, acceptor);
}

/* No listener is watched by now: either the server never started, or it has drained. */
void spry_acceptor_clear(SpryAcceptor *acceptor) {
    spry_loop_stop(acceptor->loop);
    close_listeners(acceptor);
    g_free(acceptor->listeners);
    *acceptor = (SpryAcceptor){ 0 };
}
