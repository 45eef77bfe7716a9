/* Listening sockets, which are as net/socket.h says. Each function appends their descriptors to `fds`, or returns false
 * with `error` set. Any thread. */
#ifndef SPRY_NET_LISTENER_H
#define SPRY_NET_LISTENER_H

#include "net/socket.h"

/* On every address of `host`. A `*port` of 0 is replaced by a free one. */
bool spry_listen(const char *host, uint16_t *port, int backlog, GArray *fds, GError **error);

/* Replaces a socket file that nothing listens on. */
bool spry_listen_unix(const char *path, int backlog, GArray *fds, GError **error);

/* Takes the sockets that systemd has passed to this process, if there are any and no earlier call took them. */
bool spry_listen_inherited(GArray *fds, GError **error);

/* Closes them all, and empties `fds`. */
void spry_close_all(GArray *fds);

/* Returns -1 with errno set. `peer` is HOST:PORT, or for a Unix socket `unix:pid=PID,uid=UID`. */
int spry_accept(int listener, SpryAddressText *peer);

#endif
