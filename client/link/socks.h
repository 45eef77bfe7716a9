/* The client's side of a SOCKS5 handshake (RFC 1928), with a user and password if it has them (RFC 1929). */
#ifndef SPRY_CLIENT_LINK_SOCKS_H
#define SPRY_CLIENT_LINK_SOCKS_H

#include "client/config/address.h"

/* Its owner fills in the first two, which it keeps valid, and zeroes the rest. The proxy's user and
 * password have at most 255 bytes each. */
typedef struct {
    const SpryEndpoint *proxy, *server;
    unsigned stage;
    size_t len;
    uint8_t answer[7 + UINT8_MAX];
    char failure[128];
} SprySocks;

typedef enum {
    SPRY_SOCKS_WAITING, /* For the socket to be readable. */
    SPRY_SOCKS_DONE,
    SPRY_SOCKS_FAILED,
} SprySocksState;

/* Goes as far as it can on `fd`, which is connected to the proxy. It reads nothing past the handshake. */
SprySocksState spry_socks_advance(SprySocks *socks, int fd);

#endif
