/* Reads a running server into a sample. */
#ifndef SPRY_SERVER_OBSERVE_SAMPLER_H
#define SPRY_SERVER_OBSERVE_SAMPLER_H

#include "server/observe/sample.h"
#include "server/observe/stats.h"

/* `pools` are those that run its handlers. This also takes the holds that the loops have noted and sends each loop a
 * probe, so only the monitor calls it. */
SprySample spry_sample_take(SpryStats *stats, GPtrArray *pools, SpryTime now);

#endif
