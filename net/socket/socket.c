#include "net/socket/socket.h"

#include "base/options.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_DEEP_NAME = 80, /* It fits in `sun_path` after /proc/self/fd/N/. */
};

/* Keepalive probes hold a NAT's mapping open, and show a peer that has vanished within two minutes. */
static const struct {
    int level, name, value;
} tcp_options[] = {
    { IPPROTO_TCP, TCP_NODELAY, 1 },    { SOL_SOCKET, SO_KEEPALIVE, 1 }, { IPPROTO_TCP, TCP_KEEPIDLE, 60 },
    { IPPROTO_TCP, TCP_KEEPINTVL, 10 }, { IPPROTO_TCP, TCP_KEEPCNT, 6 },
};

static bool is_v6(const SpryAddress *address) {
    return address->any.sa_family == AF_INET6;
}

socklen_t spry_address_length(const SpryAddress *address) {
    if (address->any.sa_family == AF_UNIX)
        return sizeof address->local;
    return is_v6(address) ? sizeof address->v6 : sizeof address->v4;
}

/* Both families keep the port in the same place. */
uint16_t spry_address_port(const SpryAddress *address) {
    return ntohs(address->v4.sin_port);
}

SpryAddressText spry_address_text(const SpryAddress *address) {
    char host[INET6_ADDRSTRLEN] = "";
    const void *bytes = is_v6(address) ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr;
    inet_ntop(address->any.sa_family, bytes, host, sizeof host);
    SpryAddressText out;
    g_snprintf(out.text, sizeof out.text, is_v6(address) ? "[%s]:%u" : "%s:%u", host, spry_address_port(address));
    return out;
}

SpryAddress spry_socket_address(int fd) {
    SpryAddress address = { .local = { 0 } };
    getsockname(fd, &address.any, &(socklen_t){ sizeof address });
    return address;
}

bool spry_address_is_loopback(const SpryAddress *address) {
    if (!is_v6(address))
        return address->any.sa_family == AF_INET && ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *bytes = &address->v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(bytes) || (IN6_IS_ADDR_V4MAPPED(bytes) && bytes->s6_addr[12] == IN_LOOPBACKNET);
}

char *spry_address_join(const char *host, uint16_t port) {
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

static bool holds(const GArray *addresses, const SpryAddress *address) {
    for (guint i = 0; i < addresses->len; i++)
        if (memcmp(&g_array_index(addresses, SpryAddress, i).any, &address->any, spry_address_length(address)) == 0)
            return true;
    return false;
}

static GArray *resolve_path(sa_family_t family, const char *path, GError **error) {
    SpryAddress address = { .local.sun_family = family };
    const char *slash = strrchr(path, '/');
    if (*path && strlen(path) < sizeof address.local.sun_path) {
        g_strlcpy(address.local.sun_path, path, sizeof address.local.sun_path);
    } else if (family == AF_UNIX && slash && strlen(slash + 1) <= LONGEST_DEEP_NAME) {
        address.deep.path = g_intern_string(path);
    } else {
        spry_bad_option(
            error, "a Unix socket's path has 1 to %zu bytes, or at most %d after its last slash, and \"%s\" does not",
            sizeof address.local.sun_path - 1, LONGEST_DEEP_NAME, path);
        return NULL;
    }
    return g_array_append_vals(g_array_new(false, false, sizeof address), &address, 1);
}

GArray *spry_resolve(const char *host, uint16_t port, GError **error) {
    if (host && g_str_has_prefix(host, SPRY_UNIX_PREFIX))
        return resolve_path(AF_UNIX, host + strlen(SPRY_UNIX_PREFIX), error);
    if (host && g_str_has_prefix(host, SPRY_DOOR_PREFIX))
        return resolve_path(AF_UNSPEC, host, error);

    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE }, *found;
    int failure = getaddrinfo(host, "0", &hints, &found);
    if (failure) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot resolve \"%s\": %s", host ? host : "*",
                    failure == EAI_SYSTEM ? g_strerror(errno) : gai_strerror(failure));
        return NULL;
    }

    GArray *addresses = g_array_new(false, false, sizeof(SpryAddress));
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        SpryAddress address = { .local = { 0 } };
        memcpy(&address, each->ai_addr, MIN(each->ai_addrlen, sizeof address));
        address.v4.sin_port = htons(port);
        if (!holds(addresses, &address))
            g_array_append_val(addresses, address);
    }
    freeaddrinfo(found);
    return addresses;
}

void spry_socket_turn_on(int fd, int level, int option) {
    setsockopt(fd, level, option, &(int){ 1 }, sizeof(int));
}

void spry_socket_tune(int fd) {
    for (size_t i = 0; i < G_N_ELEMENTS(tcp_options); i++)
        setsockopt(fd, tcp_options[i].level, tcp_options[i].name, &tcp_options[i].value, sizeof(int));
}

int spry_socket_open(const SpryAddress *address) {
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        spry_socket_tune(fd);
    return fd;
}

int spry_socket_discard(int fd) {
    int failure = errno;
    close(fd);
    errno = failure;
    return -1;
}

/* A short relative path may be a long one when it is made absolute, and is then reached through its directory. */
static int attach(int fd, const SpryAddress *address, bool binds) {
    SpryAddress near = *address;
    int directory = -1;
    if (address->any.sa_family == AF_UNIX && !*address->local.sun_path) {
        const char *name = strrchr(address->deep.path, '/');
        g_autofree char *parent = g_path_get_dirname(address->deep.path);
        directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (directory < 0)
            return -1;
        g_snprintf(near.local.sun_path, sizeof near.local.sun_path, "/proc/self/fd/%d%s", directory, name);
    }
    socklen_t length = spry_address_length(&near);
    int status = binds ? bind(fd, &near.any, length) : connect(fd, &near.any, length);
    if (directory >= 0)
        spry_socket_discard(directory);
    return status;
}

int spry_socket_bind(int fd, const SpryAddress *address) {
    return attach(fd, address, true);
}

int spry_connect(const SpryAddress *address) {
    if (address->any.sa_family == AF_UNSPEC)
        return spry_door_connect(address->local.sun_path);
    int fd = spry_socket_open(address);
    if (fd >= 0 && attach(fd, address, false) != 0 && errno != EINPROGRESS)
        return spry_socket_discard(fd);
    return fd;
}

int spry_socket_error(int fd) {
    int failure = 0;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure }) == 0 ? failure : errno;
}
