#include "server/acceptor.h"

#include "server/connection.h"
#include "server/server.h"

#include <errno.h>
#include <unistd.h>

#define PAUSE (100 * SPRY_MS)
#define RELOAD_INTERVAL SPRY_SECOND

struct SpryListener {
    SpryWatch watch;
    SpryAcceptor *acceptor;
    int fd;
};

static bool watch_listeners(SpryAcceptor *acceptor, bool on) {
    for (unsigned i = 0; i < acceptor->listener_count; i++)
        if (!spry_watch_set(&acceptor->listeners[i].watch, on))
            return false;
    return true;
}

static void pause_accepting(SpryAcceptor *acceptor, int cause) {
    spry_warn_limited(&acceptor->log, "cannot accept connections for now: %s", g_strerror(cause));
    watch_listeners(acceptor, false);
    spry_timer_set(&acceptor->pause, spry_now() + PAUSE);
}

static void resume_accepting(SpryAcceptor *acceptor) {
    if (!watch_listeners(acceptor, true))
        pause_accepting(acceptor, errno);
}

static void deal(SpryAcceptor *acceptor, int fd, const SpryAddressText *peer) {
    SpryServer *server = acceptor->server;
    if (atomic_load(&server->connections) >= server->settings.max_connections) {
        spry_warn_limited(&acceptor->log, "closing the connection from %s: the limit of %u connections is reached",
                          peer->text, server->settings.max_connections);
        acceptor->refused++;
        close(fd);
        return;
    }
    acceptor->accepted++;
    spry_connection_start(&server->shards[acceptor->next_shard++ % server->settings.io_threads], fd, peer);
}

/* Takes at most what the backlog can hold, so that a flood cannot keep the timers waiting. */
static void accept_waiting(SpryListener *listener) {
    SpryAcceptor *acceptor = listener->acceptor;
    for (uint32_t i = 0; i <= acceptor->server->settings.backlog; i++) {
        SpryAddressText peer;
        int fd = spry_accept(listener->fd, &peer);
        if (fd >= 0) {
            deal(acceptor, fd, &peer);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            /* The listener stays readable while descriptors are short, and would spin the loop. */
            pause_accepting(acceptor, errno);
            return;
        }
    }
}

static void on_connection(SpryWatch *watch) {
    accept_waiting(SPRY_CONTAINER_OF(watch, SpryListener, watch));
}

static void on_pause_over(SpryTimer *timer) {
    resume_accepting(SPRY_CONTAINER_OF(timer, SpryAcceptor, pause));
}

static void on_reload_timer(SpryTimer *timer) {
    spry_certificates_follow(SPRY_CONTAINER_OF(timer, SpryAcceptor, reload)->server->certificates);
    spry_timer_set(timer, timer->loop->now + RELOAD_INTERVAL);
}

/* The socket file goes first, while no successor can take it for stale, and no other file can have its inode. */
static void close_listeners(SpryAcceptor *acceptor) {
    const char *path = g_steal_pointer(&acceptor->unix_path);
    struct stat file;
    if (path && lstat(path, &file) == 0 && file.st_dev == acceptor->unix_file.st_dev
        && file.st_ino == acceptor->unix_file.st_ino)
        unlink(path);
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
        for (unsigned i = 0; i < acceptor->listener_count && !acceptor->inherited; i++)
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

static bool find_listeners(SpryAcceptor *acceptor, GArray *fds, GError **error) {
    const SpryServerOptions *settings = &acceptor->server->settings;
    uint16_t port = (uint16_t)settings->port;
    if (!spry_listen_inherited(fds, error))
        return false;
    acceptor->inherited = fds->len;
    if (acceptor->inherited)
        return true;
    if ((settings->host && !spry_listen(settings->host, &port, (int)settings->backlog, fds, error))
        || (settings->unix_path && !spry_listen_unix(settings->unix_path, (int)settings->backlog, fds, error)))
        return false;
    if (settings->unix_path && lstat(settings->unix_path, &acceptor->unix_file) == 0)
        acceptor->unix_path = settings->unix_path;
    return true;
}

static SpryAddress first_address(const SpryAcceptor *acceptor) {
    SpryAddress address = { .local = { 0 } };
    getsockname(acceptor->listeners[0].fd, &address.any, &(socklen_t){ sizeof address });
    return address;
}

bool spry_acceptor_init(SpryAcceptor *acceptor, SpryServer *server, GError **error) {
    *acceptor = (SpryAcceptor){ .server = server };
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
    if (!find_listeners(acceptor, fds, error)) {
        spry_close_all(fds);
        return false;
    }

    acceptor->listener_count = fds->len;
    acceptor->listeners = g_new0(SpryListener, fds->len);
    for (guint i = 0; i < fds->len; i++)
        acceptor->listeners[i] = (SpryListener){ .acceptor = acceptor, .fd = g_array_index(fds, int, i) };
    SpryAddress first = first_address(acceptor);
    acceptor->port = first.any.sa_family == AF_UNIX ? 0 : spry_address_port(&first);
    acceptor->loop = spry_loop_start("thrift-acceptor", error);
    return acceptor->loop != NULL;
}

char *spry_acceptor_address(const SpryAcceptor *acceptor) {
    SpryAddress first = first_address(acceptor);
    if (!acceptor->port)
        return g_strdup_printf(SPRY_UNIX_PREFIX "%.*s", (int)sizeof first.local.sun_path, first.local.sun_path);
    return acceptor->inherited ? g_strdup(spry_address_text(&first).text)
                               : spry_address_join(acceptor->server->settings.host, acceptor->port);
}

static void open_listeners(void *data) {
    SpryAcceptor *acceptor = data;
    spry_timer_init(&acceptor->pause, acceptor->loop, on_pause_over);
    spry_timer_init(&acceptor->drain, acceptor->loop, on_drain_timer);
    spry_timer_init(&acceptor->reload, acceptor->loop, on_reload_timer);
    if (acceptor->server->certificates)
        on_reload_timer(&acceptor->reload);
    for (unsigned i = 0; i < acceptor->listener_count; i++)
        spry_watch_init(&acceptor->listeners[i].watch, acceptor->loop, acceptor->listeners[i].fd, EV_READ,
                        on_connection);
    resume_accepting(acceptor);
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
