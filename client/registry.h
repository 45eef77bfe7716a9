/* The clients of the process, for its shutdown and its metrics. Any thread. */
#ifndef SPRY_CLIENT_REGISTRY_H
#define SPRY_CLIENT_REGISTRY_H

#include "client/call/dispatcher.h"
#include "client/metrics.h"

typedef struct {
    GList place;
    SpryClientDispatcher *dispatcher;
    SpryClientMetrics metrics;
} SpryClientEntry;

/* A client passes these three in order. One that the program has freed stays until its connections have closed. */
void spry_clients_add(SpryClientEntry *entry, SpryClientDispatcher *dispatcher);
void spry_clients_stop_reporting(SpryClientEntry *entry);
void spry_clients_remove(SpryClientEntry *entry);

#endif
