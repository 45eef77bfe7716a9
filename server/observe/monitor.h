/* Looks at a server four times a second, to measure its loops' lag, keep its diagnosis current, and warn. It runs on
 * the acceptor's thread, which no handler can block. */
#ifndef SPRY_SERVER_OBSERVE_MONITOR_H
#define SPRY_SERVER_OBSERVE_MONITOR_H

#include "base/clock.h"

#include <spry/server.h>

/* An IO loop that is held for this long has stalled. */
#define SPRY_STALL (250 * SPRY_MS)

typedef struct SpryMonitor SpryMonitor;

/* Once the server has its acceptor and its shards. */
SpryMonitor *spry_monitor_start(SpryServer *server);
/* Any thread; never blocks. */
void spry_monitor_stop(SpryMonitor *monitor);
/* Once the acceptor's thread has ended. Accepts NULL. */
void spry_monitor_free(SpryMonitor *monitor);

#endif
