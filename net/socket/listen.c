#include "net/socket/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_SOCKET "thrift"

enum {
    MOST_INHERITED = 1024,
    PORT_ATTEMPTS = 16, /* A port that is free for one address may be taken for another. */
    FIRST_INHERITED = 3,
};

void spry_close_all(GArray *fds) {
    for (; fds->len; g_array_remove_index(fds, 0))
        close(g_array_index(fds, int, 0));
}

static bool cannot_listen(const char *address, const char *why, const char *advice, GError **error) {
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot listen on %s: %s%s", address, why, advice);
    return false;
}

static int listen_on(SpryAddress address, uint16_t *port, int backlog) {
    int fd = spry_socket_open(&address);
    if (fd < 0)
        return -1;
    spry_socket_turn_on(fd, SOL_SOCKET, SO_REUSEADDR);
    if (address.any.sa_family == AF_INET6)
        spry_socket_turn_on(fd, IPPROTO_IPV6, IPV6_V6ONLY);

    address.v4.sin_port = htons(*port);
    socklen_t length = spry_address_length(&address);
    if (bind(fd, &address.any, length) || listen(fd, backlog) || getsockname(fd, &address.any, &length))
        return spry_socket_discard(fd);
    *port = spry_address_port(&address);
    return fd;
}

/* Returns 0, or an errno with `fds` left empty. An address that this machine lacks is passed over. */
static int listen_on_all(const GArray *addresses, uint16_t *port, int backlog, GArray *fds) {
    int failure = 0;
    for (guint i = 0; i < addresses->len; i++) {
        int fd = listen_on(g_array_index(addresses, SpryAddress, i), port, backlog);
        if (fd >= 0) {
            g_array_append_val(fds, fd);
            continue;
        }
        failure = errno;
        if (failure != EAFNOSUPPORT && failure != EADDRNOTAVAIL) {
            spry_close_all(fds);
            break;
        }
    }
    return fds->len ? 0 : failure;
}

bool spry_listen(const char *host, uint16_t *port, int backlog, GArray *fds, GError **error) {
    static const char *const wildcards[] = { "*", "::", NULL };
    if (spry_is_local(host))
        return cannot_listen(host, "that is no host", "; give the path as unix_path (--unix)", error);
    g_autoptr(GArray) addresses = spry_resolve(g_strv_contains(wildcards, host) ? NULL : host, *port, error);
    if (!addresses)
        return false;

    g_autoptr(GArray) opened = g_array_new(false, false, sizeof(int));
    int failure, attempts = *port ? 1 : PORT_ATTEMPTS;
    uint16_t bound;
    do {
        bound = *port;
        failure = listen_on_all(addresses, &bound, backlog, opened);
    } while (failure == EADDRINUSE && --attempts);

    g_autofree char *address = spry_address_join(host, *port);
    if (failure)
        return cannot_listen(address, g_strerror(failure),
                             failure == EADDRINUSE ? "; stop what uses that port, or choose another" : "", error);
    *port = bound;
    g_array_append_vals(fds, opened->data, opened->len);
    return true;
}

static bool is_stale(const char *path, const SpryAddress *address) {
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISSOCK(file.st_mode))
        return false;
    int fd = spry_connect(address);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == ECONNREFUSED;
}

bool spry_listen_unix(const char *path, int backlog, GArray *fds, GError **error) {
    g_autofree char *name = g_strconcat(SPRY_UNIX_PREFIX, path, NULL);
    g_autoptr(GArray) addresses = spry_resolve(name, 0, error);
    if (!addresses)
        return false;
    const SpryAddress *address = &g_array_index(addresses, SpryAddress, 0);
    if (is_stale(path, address))
        unlink(path);

    int fd = spry_socket_open(address);
    if (fd >= 0 && (spry_socket_bind(fd, address) || listen(fd, backlog)))
        fd = spry_socket_discard(fd);
    if (fd < 0)
        return cannot_listen(name, g_strerror(errno),
                             errno == EADDRINUSE ? "; a server listens there, or the file is no socket" : "", error);
    g_array_append_val(fds, fd);
    return true;
}

static guint64 number_in(const char *variable) {
    const char *text = g_getenv(variable);
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

/* One for each socket that was passed, and none if they were meant for another process. */
static GPtrArray *inherited_names(void) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    const char *given = g_getenv("LISTEN_FDNAMES");
    g_auto(GStrv) split = g_strsplit(given ? given : "", ":", -1);
    guint64 count = number_in("LISTEN_PID") == (guint64)getpid() ? MIN(number_in("LISTEN_FDS"), MOST_INHERITED) : 0;
    for (guint i = 0, named = g_strv_length(split); i < count; i++)
        g_ptr_array_add(names, g_strdup(i < named && *split[i] ? split[i] : "unknown"));
    return names;
}

static bool refuse_names(const char *why, GError **error) {
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                "cannot tell which inherited sockets to listen on: %s, and LISTEN_FDNAMES is \"%s\"; name the server's "
                "\"" DEFAULT_SOCKET "\" with FileDescriptorName, or give their name with --socket-name",
                why, g_getenv("LISTEN_FDNAMES") ? g_getenv("LISTEN_FDNAMES") : "");
    return false;
}

/* Leaves in `*name` the one to take, which is NULL if there is none. */
static bool choose_name(GPtrArray *names, const char **name, GError **error) {
    const char *wanted = *name ? *name : DEFAULT_SOCKET;
    if (!names->len || g_str_equal(wanted, SPRY_ADMIN_SOCKET)
        || g_ptr_array_find_with_equal_func(names, wanted, g_str_equal, NULL)) {
        *name = wanted;
        return true;
    }
    if (*name)
        return refuse_names("none has the name that was asked for", error);
    for (guint i = 0; i < names->len; i++) {
        if (g_str_equal(names->pdata[i], SPRY_ADMIN_SOCKET))
            continue;
        if (*name && !g_str_equal(*name, names->pdata[i]))
            return refuse_names("their names differ", error);
        *name = names->pdata[i];
    }
    return true;
}

static int option_of(int fd, int option) {
    int value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof value }) == 0 ? value : -1;
}

static bool adopt(int fd, const char *complaint, GArray *fds, GError **error) {
    g_autofree char *name = g_strdup_printf("descriptor %d", fd);
    if (option_of(fd, SO_ACCEPTCONN) != 1 || option_of(fd, SO_TYPE) != SOCK_STREAM)
        return cannot_listen(name, complaint, "", error);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    spry_socket_tune(fd);
    g_array_append_val(fds, fd);
    return true;
}

bool spry_listen_given(int fd, GArray *fds, GError **error) {
    return adopt(fd, "it is no listening stream socket; call bind and listen first", fds, error);
}

bool spry_listen_inherited(const char *name, GArray *fds, GError **error) {
    static const char complaint[] =
        "LISTEN_FDS names it, and it is no listening socket; a socket unit needs ListenStream and Accept=no";
    static atomic_bool taken[MOST_INHERITED];
    g_autoptr(GPtrArray) names = inherited_names();
    if (!choose_name(names, &name, error))
        return false;
    for (guint i = 0; name && i < names->len; i++)
        if (g_str_equal(names->pdata[i], name) && !atomic_exchange(&taken[i], true)
            && !adopt(FIRST_INHERITED + (int)i, complaint, fds, error))
            return false;
    return true;
}

char *spry_listener_name(int fd, uint16_t *port) {
    SpryAddress address = spry_socket_address(fd);
    *port = address.any.sa_family == AF_UNIX ? 0 : spry_address_port(&address);
    return *port ? g_strdup(spry_address_text(&address).text)
                 : g_strdup_printf(SPRY_UNIX_PREFIX "%.*s", (int)sizeof address.local.sun_path, address.local.sun_path);
}

char *spry_peer_host(const char *peer) {
    return g_str_has_prefix(peer, SPRY_UNIX_PREFIX) ? g_strdup(peer)
                                                    : g_strndup(peer, (size_t)(strrchr(peer, ':') - peer));
}

SpryAddressText spry_local_peer(pid_t pid, uid_t uid) {
    SpryAddressText peer;
    g_snprintf(peer.text, sizeof peer.text, SPRY_UNIX_PREFIX "pid=%d,uid=%u", pid, uid);
    return peer;
}

int spry_accept(int listener, SpryAddressText *peer) {
    SpryAddress address = { .any = { 0 } };
    int fd = accept4(listener, &address.any, &(socklen_t){ sizeof address }, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 && address.any.sa_family == AF_UNIX) {
        struct ucred owner = { .uid = (uid_t)-1 };
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &(socklen_t){ sizeof owner });
        *peer = spry_local_peer(owner.pid, owner.uid);
    } else if (fd >= 0) {
        *peer = spry_address_text(&address);
    }
    return fd;
}
