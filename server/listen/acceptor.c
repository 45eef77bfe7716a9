#include "server/listen/acceptor.h"

#include "server/connection/connection.h"
#include "server/connection/descriptors.h"

#include <errno.h>
#include <unistd.h>

#define ROOM_POLL (5 * SPRY_MS)

/* Returns 0, or why none was accepted: EAGAIN if none waits. */
static int accept_one(SpryAcceptor *acceptor, const SpryListener *listener) {
    SpryAddressText peer = acceptor->door ? spry_local_peer(getpid(), geteuid()) : (SpryAddressText){ "" };
    int fd = acceptor->door ? spry_door_accept(acceptor->door) : spry_accept(listener->fd, &peer);
    if (fd < 0)
        return errno == ECONNABORTED || errno == EINTR ? 0 : errno;

    uint32_t limit = acceptor->settings->max_connections;
    if (limit != SPRY_UNLIMITED && spry_stats_connections(acceptor->stats) >= limit) {
        spry_warn_limited(&acceptor->log, "closing the connection from %s: the limit of %u connections is reached",
                          peer.text, limit);
        spry_count(&acceptor->stats->refused, 1);
        close(fd);
    } else {
        spry_count(&acceptor->stats->accepted, 1);
        spry_connection_start(&acceptor->shards[acceptor->next_shard++ % acceptor->settings->io_threads], fd, &peer,
                              listener->is_loopback);
    }
    return 0;
}

/* Takes at most what the backlog can hold, so that a flood cannot keep the timers waiting. */
static void accept_waiting(SpryListener *listener) {
    SpryAcceptor *acceptor = SPRY_CONTAINER_OF(listener->group, SpryAcceptor, listeners);
    uint32_t accepted = 0;
    int cause = 0;
    while (accepted <= acceptor->settings->backlog && spry_descriptors_make_room(false, spry_now())
           && !(cause = accept_one(acceptor, listener)))
        accepted++;

    if (cause && cause != EAGAIN) {
        spry_descriptors_make_room(cause == EMFILE || cause == ENFILE, spry_now());
        spry_listeners_back_off(&acceptor->listeners, cause);
    } else if (!cause && !accepted) {
        spry_warn_limited(&acceptor->log, "new connections must wait: descriptors are running short; raise ulimit -n");
        spry_listeners_pause(&acceptor->listeners, ROOM_POLL);
    }
}

/* The socket file goes first, while no successor can take it for stale, and no other file can have its inode. A process
 * that has only bound leaves it, since a child may be serving it. */
static void close_listeners(SpryAcceptor *acceptor) {
    const char *path = g_steal_pointer(&acceptor->unix_path);
    struct stat file;
    if (path && acceptor->listeners.claim.data && lstat(path, &file) == 0 && file.st_dev == acceptor->unix_file.st_dev
        && file.st_ino == acceptor->unix_file.st_ino)
        unlink(path);
    spry_door_close(g_steal_pointer(&acceptor->door));
    spry_listeners_close(&acceptor->listeners);
}

/* The reserve of descriptors may be used for this. */
static bool accept_backlog(SpryAcceptor *acceptor, const SpryListener *listener) {
    for (int cause; acceptor->last_accepts; acceptor->last_accepts--)
        if ((cause = accept_one(acceptor, listener)))
            return cause == EAGAIN || !spry_listener_has_waiting(listener);
    return true;
}

bool spry_acceptor_close(SpryAcceptor *acceptor, bool give_up) {
    bool is_empty = true;
    for (unsigned i = 0; i < acceptor->listeners.count && !acceptor->is_inherited; i++)
        is_empty &= accept_backlog(acceptor, &acceptor->listeners.each[i]);
    if (is_empty || give_up)
        close_listeners(acceptor);
    else
        spry_listeners_pause(&acceptor->listeners, SPRY_SECOND);
    return is_empty;
}

static bool find_listeners(SpryAcceptor *acceptor, GArray *fds, GError **error) {
    const SpryServerOptions *settings = acceptor->settings;
    uint16_t port = (uint16_t)settings->port;
    if (settings->in_process) {
        acceptor->door = spry_door_open(settings->backlog, fds, error);
        return acceptor->door != NULL;
    }
    if (!spry_listen_inherited(settings->socket_name, fds, error))
        return false;
    acceptor->is_inherited = fds->len;
    if (acceptor->is_inherited)
        return true;
    if ((settings->host && !spry_listen(settings->host, &port, (int)settings->backlog, fds, error))
        || (settings->unix_path && !spry_listen_unix(settings->unix_path, (int)settings->backlog, fds, error)))
        return false;
    if (settings->unix_path && lstat(settings->unix_path, &acceptor->unix_file) == 0)
        acceptor->unix_path = settings->unix_path;
    return true;
}

char *spry_acceptor_bind(SpryAcceptor *acceptor, const SpryServerOptions *settings, GArray *fds, GError **error) {
    *acceptor = (SpryAcceptor){ .settings = settings };
    bool are_given = fds->len;
    if (!are_given && !find_listeners(acceptor, fds, error)) {
        spry_close_all(fds);
        return NULL;
    }
    acceptor->last_accepts = (uint32_t)MIN(((uint64_t)settings->backlog + 1) * fds->len, UINT32_MAX);
    spry_listeners_init(&acceptor->listeners, fds);
    if (acceptor->door)
        return g_strdup(spry_door_name(acceptor->door));
    g_autofree char *name = spry_listener_name(acceptor->listeners.each[0].fd, &acceptor->port);
    if (are_given || acceptor->is_inherited)
        return g_steal_pointer(&name);
    return acceptor->port ? spry_address_join(settings->host, acceptor->port)
                          : g_strconcat(SPRY_UNIX_PREFIX, settings->unix_path, NULL);
}

bool spry_acceptor_start(SpryAcceptor *acceptor, GError **error) {
    spry_listeners_claim(&acceptor->listeners);
    acceptor->loop = spry_loop_start("thrift-acceptor", error);
    return acceptor->loop != NULL;
}

static void watch_listeners(void *data) {
    SpryAcceptor *acceptor = data;
    spry_listeners_watch(&acceptor->listeners, acceptor->loop, accept_waiting);
}

void spry_acceptor_open(SpryAcceptor *acceptor, SpryShard *shards, SpryStats *stats) {
    acceptor->shards = shards;
    acceptor->stats = stats;
    spry_descriptors_note_use(acceptor->listeners.each[0].fd);
    spry_loop_call(acceptor->loop, watch_listeners, acceptor);
}

/* No listener is watched by now: either the server never started, or it has drained. */
void spry_acceptor_clear(SpryAcceptor *acceptor) {
    spry_loop_stop(acceptor->loop);
    close_listeners(acceptor);
    *acceptor = (SpryAcceptor){ 0 };
}
