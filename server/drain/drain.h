/* Stopping a server and waiting for it, on request or as part of the process's shutdown. */
#ifndef SPRY_SERVER_DRAIN_DRAIN_H
#define SPRY_SERVER_DRAIN_DRAIN_H

#include "server/call/call.h"

/* Marks the server as started, opens its listeners, and adds its shutdown hooks. */
void spry_drain_enable(SpryServer *server);

/* Drains the server if nobody has, and removes its hooks. */
void spry_drain_finish(SpryServer *server);

/* On the call's loop. The drain does not wait for the answer to a detached call, but does for its handler. */
void spry_drain_remember(SpryCall *call);
void spry_drain_forget(SpryCall *call);

/* Any thread. Whether the server has been told to stop. */
bool spry_drain_has_begun(SpryServer *server);

#endif
