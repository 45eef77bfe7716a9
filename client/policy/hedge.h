/* Policy: how long a method's calls wait before they are hedged, if the program leaves that to the client. */
#ifndef SPRY_CLIENT_POLICY_HEDGE_H
#define SPRY_CLIENT_POLICY_HEDGE_H

#include "base/histogram.h"

/* One method's. It starts as all zero. */
typedef struct {
    uint16_t buckets[SPRY_HISTOGRAM_BUCKETS]; /* As a histogram's, but older calls count for less. */
    unsigned count, unreviewed;
    SpryTime delay; /* Just above the 95th percentile, or 0 while too few calls have been seen. */
} SpryHedgeDelay;

/* `time` runs from the first attempt to the answer. A hedge shortens only times that are over the delay anyway. */
void spry_hedge_delay_record(SpryHedgeDelay *delay, SpryTime time);

#endif
