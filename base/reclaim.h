/* Gives memory back to the system after a burst.
 *
 * malloc keeps freed pages that lie between chunks in use, and asking it to let go takes time and its locks. So it is
 * asked only once the footprint has fallen well below its peak and stayed there. A steady load and an idle process cost
 * nothing. Any thread. */
#ifndef SPRY_BASE_RECLAIM_H
#define SPRY_BASE_RECLAIM_H

#include "base/clock.h"
#include "base/footprint.h"

#define SPRY_RECLAIM_INTERVAL (2 * SPRY_SECOND)

/* To be called at least once an interval, and not on an IO loop. Says whether it has asked malloc. */
bool spry_reclaim_memory(SpryTime now);

#endif
