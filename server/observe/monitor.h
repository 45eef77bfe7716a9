/* Looks at a server four times a second, to measure its loops' lag, keep its diagnosis current, and warn. It runs on
 * the acceptor's thread, which no handler can block. */
#ifndef SPRY_SERVER_OBSERVE_MONITOR_H
#define SPRY_SERVER_OBSERVE_MONITOR_H

#include "server/observe/stats.h"

typedef struct SpryMonitor SpryMonitor;

/* Once the server has its IO loops. `loop` is the acceptor's. */
SpryMonitor *spry_monitor_start(SpryStats *stats, SpryLoop *loop);
/* Any thread. Appends the latest diagnosis to `text`. */
SpryCondition spry_monitor_diagnose(SpryMonitor *monitor, GString *text);
/* Any thread; never blocks. */
void spry_monitor_stop(SpryMonitor *monitor);
/* Once the acceptor's thread has ended. Accepts NULL. */
void spry_monitor_free(SpryMonitor *monitor);

#endif
