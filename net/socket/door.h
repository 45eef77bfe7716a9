/* A door is a listener that only this process can connect to. Each connection is a socket pair, so it has no port, no
 * file and no name that the kernel knows. Any thread. */
#ifndef SPRY_NET_SOCKET_DOOR_H
#define SPRY_NET_SOCKET_DOOR_H

#include <spry/error.h>

/* Before a door's number, where a host could stand. No HOST:PORT starts like this. */
#define SPRY_DOOR_PREFIX "inproc:server-"

typedef struct SpryDoor SpryDoor;

/* Appends to `fds` a descriptor that is readable while a connection waits. Close it after the door. NULL with `error`
 * set. */
SpryDoor *spry_door_open(uint32_t backlog, GArray *fds, GError **error);
/* Closes the connections that wait. Accepts NULL. */
void spry_door_close(SpryDoor *door);

/* No other door of the process ever has the same. */
const char *spry_door_name(const SpryDoor *door);

/* These return a socket, or -1 with errno set as accept and connect would. */
int spry_door_accept(SpryDoor *door);
int spry_door_connect(const char *name);

#endif
