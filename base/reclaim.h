/* Gives memory back to the system after a burst.
 *
 * malloc keeps freed pages that lie between chunks in use, and asking it to let go takes time and its locks. So
 * whatever comes in great numbers is counted, and malloc is asked only once that count has fallen well below its peak
 * and stayed there. A steady load and an idle process cost nothing. Any thread. */
#ifndef SPRY_BASE_RECLAIM_H
#define SPRY_BASE_RECLAIM_H

#include "base/clock.h"

#define SPRY_RECLAIM_INTERVAL (2 * SPRY_SECOND)

/* For memory that has come from the system or malloc, and that has gone back. An estimate will do. */
void spry_note_allocated(size_t bytes);
void spry_note_freed(size_t bytes);

/* To be called at least once an interval, and not on an IO loop. Says whether it has asked malloc. */
bool spry_reclaim_memory(SpryTime now);

#endif
