/* Stopping a server and waiting for it, on request or as part of the process's shutdown. */
#ifndef SPRY_SERVER_DRAIN_H
#define SPRY_SERVER_DRAIN_H

#include <spry/server.h>

/* Marks the server as started, and adds its shutdown hooks. */
void spry_drain_enable(SpryServer *server);

/* Drains the server if nobody has, and removes its hooks. */
void spry_drain_finish(SpryServer *server);

#endif
