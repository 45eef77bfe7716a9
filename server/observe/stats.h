/* All that a server counts, and its sums. Any thread may read. */
#ifndef SPRY_SERVER_OBSERVE_STATS_H
#define SPRY_SERVER_OBSERVE_STATS_H

#include "server/config/config.h"
#include "server/observe/tally.h"

#include <spry/metrics.h>

typedef struct {
    const SpryServerConfig *config;
    int64_t started_us;            /* Since 1970. */
    SpryTally *tallies;            /* One for each IO loop. */
    SpryCounter accepted, refused; /* The acceptor's. */
} SpryStats;

/* Once the router is complete. */
void spry_stats_init(SpryStats *stats, const SpryServerConfig *config);
/* Accepts zeroes. */
void spry_stats_clear(SpryStats *stats);

uint64_t spry_stats_connections(const SpryStats *stats);
SpryServerStats spry_stats_of_server(const SpryStats *stats);
void spry_stats_of_methods(const SpryStats *stats, void (*visit)(const SpryMethodStats *stats, void *data), void *data);

/* A SpryCallSample for each call in flight that is at least that old, oldest first. */
GArray *spry_stats_list_calls(const SpryStats *stats, SpryTime now, SpryTime least_age);
void spry_stats_of_calls(const SpryStats *stats, void (*visit)(const SpryCallStats *stats, void *data), void *data);

#endif
