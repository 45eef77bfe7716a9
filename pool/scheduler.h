/* What futures need of a scheduler. Any thread. */
#ifndef SPRY_POOL_SCHEDULER_H
#define SPRY_POOL_SCHEDULER_H

#include "base/clock.h"

#include <spry/scheduler.h>

/* Keeps the scheduler's memory valid past spry_scheduler_free. */
SpryScheduler *spry_scheduler_ref(SpryScheduler *scheduler);
void spry_scheduler_unref(SpryScheduler *scheduler);

/* Holds until `due` a task that has a reserved place, as a periodic one has after each run. False after a shutdown. */
bool spry_scheduler_hold(SpryScheduler *scheduler, SpryTask *task, SpryTime due);
/* Gives back such a place. */
void spry_scheduler_unreserve(SpryScheduler *scheduler);

/* As spry_pool_withdraw, for a task of this scheduler, whether it is due yet or not. */
bool spry_scheduler_withdraw(SpryScheduler *scheduler, SpryTask *task);

#endif
