/* A client's connection. It belongs to its shard's loop, and outlives its socket until every call is back. */
#ifndef SPRY_SERVER_CONNECTION_CONNECTION_H
#define SPRY_SERVER_CONNECTION_CONNECTION_H

#include "net/socket/socket.h"
#include "server/connection/shard.h"

/* Any thread. Takes `fd`. `is_on_loopback` is of its listener. */
void spry_connection_start(SpryShard *shard, int fd, const SpryAddressText *address, bool is_on_loopback);

#endif
