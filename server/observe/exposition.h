/* The names under which servers and pools appear in /metrics. */
#ifndef SPRY_SERVER_OBSERVE_EXPOSITION_H
#define SPRY_SERVER_OBSERVE_EXPOSITION_H

#include "base/metrics.h"
#include "server/observe/stats.h"

typedef struct {
    SpryCollector collector;
    const SpryStats *stats;
} SpryExposition;

/* Makes the server part of spry_metrics_text, until spry_collector_remove. */
void spry_expose(SpryExposition *exposition, const SpryStats *stats);

#endif
