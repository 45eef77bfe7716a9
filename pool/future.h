/* What pools and schedulers need of futures. */
#ifndef SPRY_POOL_FUTURE_H
#define SPRY_POOL_FUTURE_H

#include <spry/pool.h>

/* Ends the futures in a list of tasks that a shutdown took out, and returns the other tasks. Call it with no lock. */
SpryTask *spry_futures_abandon(SpryTask *tasks);

#endif
