/* Addresses and TCP sockets. Every socket is non-blocking, closes on exec and sends without delay. Any thread. */
#ifndef SPRY_NET_SOCKET_H
#define SPRY_NET_SOCKET_H

#include <netinet/in.h>
#include <spry/error.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SpryAddress;

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
} SpryAddressText;

SpryAddressText spry_address_text(const SpryAddress *address);

/* Returns `host:port`, with an IPv6 address in brackets. */
char *spry_address_join(const char *host, uint16_t port);
/* The reverse. Returns the host, or NULL with `error` set. */
char *spry_address_split(const char *address, uint16_t *port, GError **error);

/* Blocks. Returns the SpryAddress of each address of `host`, where NULL is the wildcard, or NULL with `error` set. */
GArray *spry_resolve(const char *host, uint16_t port, GError **error);

/* Listens on every address of `host`, and returns the descriptors. A `*port` of 0 is replaced by a free one. */
GArray *spry_listen(const char *host, uint16_t *port, int backlog, GError **error);

/* These two return -1 with errno set. A connection may still be under way: see spry_socket_error. */
int spry_accept(int listener, SpryAddress *peer);
int spry_connect(const SpryAddress *address);

/* The errno that the socket holds, or 0. */
int spry_socket_error(int fd);

#endif
