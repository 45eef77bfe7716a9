/* Listening sockets, which are as net/socket/socket.h says. Each function appends their descriptors to `fds`, or
 * returns false with `error` set. Any thread. */
#ifndef SPRY_NET_SOCKET_LISTEN_H
#define SPRY_NET_SOCKET_LISTEN_H

#include "net/socket/socket.h"

/* On every address of `host`. A `*port` of 0 is replaced by a free one. */
bool spry_listen(const char *host, uint16_t *port, int backlog, GArray *fds, GError **error);

/* Replaces a socket file that nothing listens on. */
bool spry_listen_unix(const char *path, int backlog, GArray *fds, GError **error);

/* Takes a socket that the program has made, unless it fails. */
bool spry_listen_given(int fd, GArray *fds, GError **error);

/* The name in LISTEN_FDNAMES of the admin endpoint's sockets. */
#define SPRY_ADMIN_SOCKET "admin"

/* Takes the sockets of that `name` that systemd has passed to this process, if there are any and no earlier call took
 * them. NULL stands for "thrift", or else for the only name that there is beside SPRY_ADMIN_SOCKET. */
bool spry_listen_inherited(const char *name, GArray *fds, GError **error);

/* Where one listens, as HOST:PORT or unix:PATH. Sets `*port`, to 0 for the second. */
char *spry_listener_name(int fd, uint16_t *port);

/* Closes them all, and empties `fds`. */
void spry_close_all(GArray *fds);

/* Returns -1 with errno set. `peer` is HOST:PORT, or for a Unix socket `unix:pid=PID,uid=UID`. */
int spry_accept(int listener, SpryAddressText *peer);
SpryAddressText spry_local_peer(pid_t pid, uid_t uid);
/* What all connections of that peer's host, or local process, have in common. */
char *spry_peer_host(const char *peer);

#endif
