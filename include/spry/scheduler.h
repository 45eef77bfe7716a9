/** @file
 * Runs tasks after a delay, on a small pool of its own.
 *
 * A task holds no thread while it waits for its time, and changes of the wall clock do not move it. For work that
 * repeats or can be cancelled, see spry/future.h. Every function here is safe on any thread. */
#ifndef SPRY_SCHEDULER_H
#define SPRY_SCHEDULER_H

#include <spry/pool.h>

G_BEGIN_DECLS

/** A timer with threads that run tasks when they are due. */
typedef struct SpryScheduler SpryScheduler;

/** The options of spry_scheduler_new. The defaults are in docs/defaults.md. */
typedef struct {
    size_t size;        /**< SPRY_SCHEDULER_OPTIONS sets this field. */
    const char *name;   /**< Names the threads. Tasks run on NAME-1, NAME-2 and so on, and NAME-clock keeps the time. */
    uint32_t threads;   /**< Limits the tasks that may run at once. */
    uint32_t max_tasks; /**< Limits the tasks that may wait or run. */
} SprySchedulerOptions;

/** Makes a SprySchedulerOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_SCHEDULER_OPTIONS(...) SPRY_SIZED(SprySchedulerOptions, __VA_ARGS__)

/** Makes a scheduler from a copy of `options`. It returns NULL and sets `error` if an option is invalid or the system
 * refuses a thread. */
SPRY_API SpryScheduler *spry_scheduler_new(const SprySchedulerOptions *options, GError **error);

/** Runs `task` once, no sooner than `delay_ms` from now. Tasks start in the order in which they are due. It never
 * blocks. The scheduler borrows `task` until it has finished, and a refused task stays the caller's. */
SPRY_API SpryStatus spry_scheduler_after(SpryScheduler *scheduler, SpryTask *task, uint32_t delay_ms);

/** Fills `stats` with a scheduler's figures. Initialise it with SPRY_POOL_STATS first. Tasks that are not due yet count
 * as `reservations`, and each run of repeated work counts as one task. */
SPRY_API void spry_scheduler_stats(SpryScheduler *scheduler, SpryPoolStats *stats);

/** Makes a scheduler refuse further tasks. Repeated work ends after any run that is already due. The other tasks still
 * run, each at its time. */
SPRY_API void spry_scheduler_shutdown(SpryScheduler *scheduler);

/** Makes a scheduler refuse further tasks, and hands back those that have not started. It returns them as a list, in
 * the order in which they are due. Waiting futures fail instead. */
SPRY_API SpryTask *spry_scheduler_shutdown_now(SpryScheduler *scheduler);

/** Waits until a scheduler has been shut down and its work is done. It returns false if `timeout_ms` passes first.
 * Called from a task, it behaves as spry_pool_wait does. */
SPRY_API bool spry_scheduler_wait(SpryScheduler *scheduler, uint32_t timeout_ms);

/** Shuts a scheduler down, waits for every task however late it is due, and frees the scheduler. To skip those tasks,
 * call spry_scheduler_shutdown_now first. It accepts NULL. */
SPRY_API void spry_scheduler_free(SpryScheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryScheduler, spry_scheduler_free)

G_END_DECLS

#endif
