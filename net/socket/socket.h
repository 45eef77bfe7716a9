/* Addresses and stream sockets. Every socket is non-blocking, closes on exec and sends without delay. Any thread. */
#ifndef SPRY_NET_SOCKET_SOCKET_H
#define SPRY_NET_SOCKET_SOCKET_H

#include "net/socket/door.h"

#include <netinet/in.h>
#include <spry/error.h>
#include <sys/un.h>

/* Before the path of a Unix socket, where a host could stand. */
#define SPRY_UNIX_PREFIX "unix:"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local; /* With AF_UNSPEC, its path is the name of a door. */
    struct {
        sa_family_t family;
        char nothing;     /* An empty `sun_path`. */
        const char *path; /* Interned. */
    } deep;               /* A Unix socket whose path is too long for `local`. */
} SpryAddress;

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
} SpryAddressText;

/* These two are for IP addresses. */
SpryAddressText spry_address_text(const SpryAddress *address);
uint16_t spry_address_port(const SpryAddress *address);

/* Where a socket is bound. */
SpryAddress spry_socket_address(int fd);
bool spry_address_is_loopback(const SpryAddress *address);

socklen_t spry_address_length(const SpryAddress *address);

/* Returns `host:port`, with an IPv6 address in brackets. */
char *spry_address_join(const char *host, uint16_t port);

/* Whether `host` is a Unix socket or a door, and so needs no port. */
static inline bool spry_is_local(const char *host) {
    return g_str_has_prefix(host, SPRY_UNIX_PREFIX) || g_str_has_prefix(host, SPRY_DOOR_PREFIX);
}

/* Whether resolving `host` can block. */
static inline bool spry_needs_lookup(const char *host) {
    return !g_hostname_is_ip_address(host) && !spry_is_local(host);
}

/* Blocks. Returns the SpryAddress of each address of `host`, where NULL is the wildcard, or NULL with `error` set. */
GArray *spry_resolve(const char *host, uint16_t port, GError **error);

/* Turns Nagle's delay off and keepalive on. Accepted sockets inherit that from their listener. */
void spry_socket_tune(int fd);

/* These two tune the socket, and return -1 with errno set. A connection may still be under way: see
 * spry_socket_error. */
int spry_socket_open(const SpryAddress *address);
int spry_connect(const SpryAddress *address);

/* As bind. */
int spry_socket_bind(int fd, const SpryAddress *address);

/* Closes a socket that has failed, keeps errno, and returns -1. */
int spry_socket_discard(int fd);
void spry_socket_turn_on(int fd, int level, int option);

/* The errno that the socket holds, or 0. */
int spry_socket_error(int fd);

#endif
