/* The threads that serve a pool, and the places that they make for tasks.
 *
 * spry_pool_unlock keeps the invariant: while a task is queued and a worker is parked, one worker is on its way to the
 * queue. */
#ifndef SPRY_POOL_WORKER_H
#define SPRY_POOL_WORKER_H

#include "base/hint.h"
#include "pool/state.h"

/* These three are called with the lock held, and give it up while they start a thread. */

/* The thread begins with `task`, which may be NULL. False if the system refuses. */
bool spry_worker_start(SpryPool *pool, SpryTask *task);

/* Java's rule, for `task` or, given NULL, for a reservation: a core thread, the queue, or a further thread. A step that
 * cannot start its thread falls through to the next. */
SpryStatus spry_pool_find_place(SpryPool *pool, SpryTask *task);

/* The part of that rule which starts a thread. Says whether it has. */
bool spry_worker_start_if_due(SpryPool *pool, SpryTask *task);

/* With the lock held. Has each idle worker ask again whether it is needed. */
void spry_workers_wake_all(SpryPool *pool);

/* Unlocks, then wakes a worker if one is needed. It touches the pool no more once it has unlocked. */
void spry_pool_unlock(SpryPool *pool);

/* For a pool that has a context: runs its tasks on this thread, and starts none after `until`. */
void spry_worker_take_turn(SpryPool *pool, SpryTime until);

/* Something that an idle worker does instead of sleeping. When the pool needs the worker, any thread calls `interrupt`,
 * under the pool's lock. */
typedef struct {
    void (*interrupt)(void *data);
    void *data;
} SpryErrand;

/* Inside a task's `finish`, which ends the errand with a zeroed one. False if the worker is needed already. */
bool spry_worker_set_errand(SpryErrand errand);

/* Bracket a thread's running of the shutdown hooks, or its wait for them. Meanwhile no hook waits for this thread,
 * and if it is a worker its pool goes on without it. They nest. */
void spry_worker_enter_shutdown(void);
void spry_worker_leave_shutdown(void);

/* Waits as spry_pool_wait does. The caller holds a reference, and not the lock. */
bool spry_workers_wait(SpryPool *pool, SpryTime deadline);

#endif
