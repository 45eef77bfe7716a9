/* The names under which servers and pools appear in /metrics. */
#ifndef SPRY_SERVER_OBSERVE_EXPOSITION_H
#define SPRY_SERVER_OBSERVE_EXPOSITION_H

#include "base/metrics.h"

/* For a server's `collector`. */
void spry_expose_server(SpryCollector *collector, SpryMetrics *out);

#endif
