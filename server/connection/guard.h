/* Stands before the dispatcher of a server that asks for a login, and passes on no frame from a caller without one.
 * Other servers never run it. On the shard's loop. */
#ifndef SPRY_SERVER_CONNECTION_GUARD_H
#define SPRY_SERVER_CONNECTION_GUARD_H

#include "server/connection/dispatch.h"

/* Their owner is a SpryDispatcher. */
extern const SpryChannelHandlers spry_guard_handlers;

#endif
