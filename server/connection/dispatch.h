/* Turns a connection's frames into calls: finds the method, refuses what cannot be served, and starts the rest. */
#ifndef SPRY_SERVER_CONNECTION_DISPATCH_H
#define SPRY_SERVER_CONNECTION_DISPATCH_H

#include "net/channel/channel.h"

/* For the channel of a SpryConnection. */
extern const SpryChannelHandlers spry_request_handlers;

#endif
