#include "server/listen/acceptor.h"

#include "server/connection/connection.h"
#include "server/server.h"

#include <errno.h>
#include <unistd.h>

#define ROOM_POLL (5 * SPRY_MS)
#define RELOAD_INTERVAL SPRY_SECOND

static SpryAcceptor *acceptor_of(const SpryListener *listener) {
    return SPRY_CONTAINER_OF(listener->group, SpryAcceptor, listeners);
}

static void wait_for_room(SpryAcceptor *acceptor) {
    spry_warn_limited(&acceptor->log, "new connections must wait: descriptors are running short; raise ulimit -n");
    spry_listeners_pause(&acceptor->listeners, ROOM_POLL);
}

static void deal(const SpryListener *listener, int fd, const SpryAddressText *peer) {
    SpryAcceptor *acceptor = acceptor_of(listener);
    SpryServer *server = acceptor->server;
    if (atomic_load(&server->connections) >= server->settings.max_connections) {
        spry_warn_limited(&acceptor->log, "closing the connection from %s: the limit of %u connections is reached",
                          peer->text, server->settings.max_connections);
        acceptor->refused++;
        close(fd);
        return;
    }
    acceptor->accepted++;
    spry_connection_start(&server->shards[acceptor->next_shard++ % server->settings.io_threads], fd, peer,
                          listener->is_loopback);
}

/* Takes at most what the backlog can hold, so that a flood cannot keep the timers waiting. */
static void accept_waiting(SpryListener *listener) {
    SpryAcceptor *acceptor = acceptor_of(listener);
    for (uint32_t i = 0; i <= acceptor->server->settings.backlog; i++) {
        if (!spry_descriptors_make_room(false, spry_now())) {
            if (i == 0) /* Otherwise nobody may be waiting. */
                wait_for_room(acceptor);
            return;
        }
        SpryAddressText peer;
        int fd = spry_accept(listener->fd, &peer), cause = errno;
        if (fd >= 0) {
            deal(listener, fd, &peer);
        } else if (cause == EAGAIN) {
            return;
        } else if (cause != ECONNABORTED && cause != EINTR) {
            spry_descriptors_make_room(cause == EMFILE || cause == ENFILE, spry_now());
            spry_listeners_back_off(&acceptor->listeners, cause);
            return;
        }
    }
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
    spry_listeners_close(&acceptor->listeners);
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
    if (acceptor->listeners.count) {
        for (unsigned i = 0; i < acceptor->listeners.count && !acceptor->inherited; i++)
            accept_waiting(&acceptor->listeners.each[i]); /* Closing would reset them. */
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
    if (!spry_listen_inherited(settings->socket_name, fds, error))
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

bool spry_acceptor_init(SpryAcceptor *acceptor, SpryServer *server, GError **error) {
    *acceptor = (SpryAcceptor){ .server = server };
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
    if (!find_listeners(acceptor, fds, error)) {
        spry_close_all(fds);
        return false;
    }

    spry_listeners_init(&acceptor->listeners, fds);
    acceptor->loop = spry_loop_start("thrift-acceptor", error);
    return acceptor->loop != NULL;
}

char *spry_acceptor_address(SpryAcceptor *acceptor) {
    g_autofree char *name = spry_listener_name(acceptor->listeners.each[0].fd, &acceptor->port);
    return acceptor->inherited || !acceptor->port ? g_steal_pointer(&name)
                                                  : spry_address_join(acceptor->server->settings.host, acceptor->port);
}

static void open_listeners(void *data) {
    SpryAcceptor *acceptor = data;
    spry_descriptors_note_use(acceptor->listeners.each[0].fd);
    spry_timer_init(&acceptor->drain, acceptor->loop, on_drain_timer);
    spry_timer_init(&acceptor->reload, acceptor->loop, on_reload_timer);
    if (acceptor->server->certificates)
        on_reload_timer(&acceptor->reload);
    spry_listeners_watch(&acceptor->listeners, acceptor->loop, accept_waiting);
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
    *acceptor = (SpryAcceptor){ 0 };
}
