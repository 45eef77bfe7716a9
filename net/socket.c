#include "net/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum {
    SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC,
    PORT_ATTEMPTS = 16, /* A port that is free for one address may be taken for another. */
};

static bool is_v6(const SpryAddress *address) {
    return address->any.sa_family == AF_INET6;
}

static socklen_t length_of(const SpryAddress *address) {
    return is_v6(address) ? sizeof address->v6 : sizeof address->v4;
}

/* Both families keep the port in the same place. */
static uint16_t port_of(const SpryAddress *address) {
    return ntohs(address->v4.sin_port);
}

SpryAddressText spry_address_text(const SpryAddress *address) {
    char host[INET6_ADDRSTRLEN] = "";
    const void *bytes = is_v6(address) ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr;
    inet_ntop(address->any.sa_family, bytes, host, sizeof host);
    SpryAddressText out;
    g_snprintf(out.text, sizeof out.text, is_v6(address) ? "[%s]:%u" : "%s:%u", host, port_of(address));
    return out;
}

char *spry_address_join(const char *host, uint16_t port) {
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

char *spry_address_split(const char *address, uint16_t *port, GError **error) {
    g_autofree char *host = NULL, *path = NULL, *user = NULL, *uri = g_strconcat("//", address, NULL);
    int number;
    if (g_uri_split(uri, G_URI_FLAGS_NONE, NULL, &user, &host, &number, &path, NULL, NULL, NULL) && host && *host
        && number > 0 && !user && !*path && !strpbrk(address, "?#")) {
        *port = (uint16_t)number;
        return g_steal_pointer(&host);
    }
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                "the address \"%s\" is not HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535", address);
    return NULL;
}

static bool holds(const GArray *addresses, const SpryAddress *address) {
    for (guint i = 0; i < addresses->len; i++)
        if (memcmp(&g_array_index(addresses, SpryAddress, i).any, &address->any, length_of(address)) == 0)
            return true;
    return false;
}

GArray *spry_resolve(const char *host, uint16_t port, GError **error) {
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE }, *found;
    int failure = getaddrinfo(host, "0", &hints, &found);
    if (failure) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot resolve \"%s\": %s", host ? host : "*",
                    failure == EAI_SYSTEM ? g_strerror(errno) : gai_strerror(failure));
        return NULL;
    }

    GArray *addresses = g_array_new(false, false, sizeof(SpryAddress));
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        SpryAddress address = { .v6 = { 0 } };
        memcpy(&address, each->ai_addr, MIN(each->ai_addrlen, sizeof address));
        address.v4.sin_port = htons(port);
        if (!holds(addresses, &address))
            g_array_append_val(addresses, address);
    }
    freeaddrinfo(found);
    return addresses;
}

static void turn_on(int fd, int level, int option) {
    setsockopt(fd, level, option, &(int){ 1 }, sizeof(int));
}

/* Accepted sockets inherit TCP_NODELAY from their listener. */
static int open_socket(const SpryAddress *address) {
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd >= 0)
        turn_on(fd, IPPROTO_TCP, TCP_NODELAY);
    return fd;
}

static int close_failed(int fd) {
    int failure = errno;
    close(fd);
    errno = failure;
    return -1;
}

static int listen_on(SpryAddress address, uint16_t *port, int backlog) {
    int fd = open_socket(&address);
    if (fd < 0)
        return -1;
    turn_on(fd, SOL_SOCKET, SO_REUSEADDR);
    if (is_v6(&address))
        turn_on(fd, IPPROTO_IPV6, IPV6_V6ONLY);

    address.v4.sin_port = htons(*port);
    socklen_t length = length_of(&address);
    if (bind(fd, &address.any, length) || listen(fd, backlog) || getsockname(fd, &address.any, &length))
        return close_failed(fd);
    *port = port_of(&address);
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
            for (; fds->len; g_array_remove_index(fds, 0))
                close(g_array_index(fds, int, 0));
            break;
        }
    }
    return fds->len ? 0 : failure;
}

GArray *spry_listen(const char *host, uint16_t *port, int backlog, GError **error) {
    static const char *const wildcards[] = { "*", "0.0.0.0", "::", NULL };
    g_autoptr(GArray) addresses = spry_resolve(g_strv_contains(wildcards, host) ? NULL : host, *port, error);
    if (!addresses)
        return NULL;

    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
    int failure, attempts = *port ? 1 : PORT_ATTEMPTS;
    uint16_t bound;
    do {
        bound = *port;
        failure = listen_on_all(addresses, &bound, backlog, fds);
    } while (failure == EADDRINUSE && --attempts);

    if (failure) {
        g_autofree char *address = spry_address_join(host, *port);
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot listen on %s: %s%s", address, g_strerror(failure),
                    failure == EADDRINUSE ? "; stop what uses that port, or choose another" : "");
        return NULL;
    }
    *port = bound;
    return g_steal_pointer(&fds);
}

int spry_accept(int listener, SpryAddress *peer) {
    return accept4(listener, &peer->any, &(socklen_t){ sizeof *peer }, SOCKET_FLAGS);
}

int spry_connect(const SpryAddress *address) {
    int fd = open_socket(address);
    if (fd >= 0 && connect(fd, &address->any, length_of(address)) != 0 && errno != EINPROGRESS)
        return close_failed(fd);
    return fd;
}

int spry_socket_error(int fd) {
    int failure = 0;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure }) == 0 ? failure : errno;
}
