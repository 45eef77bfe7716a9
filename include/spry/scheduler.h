/* Runs tasks after a delay, on a small pool of its own. A task that waits for its time holds no thread, and changes of
 * the wall clock do not move it. Every function is safe on any thread. For work that repeats or can be cancelled,
 * see <spry/future.h>. */
#ifndef SPRY_SCHEDULER_H
#define SPRY_SCHEDULER_H

#include <spry/pool.h>

G_BEGIN_DECLS

typedef struct SpryScheduler SpryScheduler;

typedef struct {
    size_t size;        /* Set by SPRY_SCHEDULER_OPTIONS. */
    const char *name;   /* Tasks run on NAME-1, NAME-2 and so on; NAME-clock keeps the time. Default: "spry-timer". */
    uint32_t threads;   /* How many tasks may run at once. Default: 1. */
    uint32_t max_tasks; /* How many may wait or run. Default: 100,000. */
} SprySchedulerOptions;
#define SPRY_SCHEDULER_OPTIONS(...) SPRY_SIZED(SprySchedulerOptions, __VA_ARGS__)

/* Copies `options`. NULL with `error` set if an option is invalid or no thread is to be had. */
SPRY_API SpryScheduler *spry_scheduler_new(const SprySchedulerOptions *options, GError **error);

/* Runs `task` once, no sooner than `delay_ms` from now. Tasks start in the order they fall due. Never blocks. Borrows
 * `task` until it has finished. A refused task stays the caller's. */
SPRY_API SpryStatus spry_scheduler_after(SpryScheduler *scheduler, SpryTask *task, uint32_t delay_ms);

/* As spry_pool_stats. Tasks that are not due yet are `reservations`, and each run of repeated work is one task. */
SPRY_API void spry_scheduler_stats(SpryScheduler *scheduler, SpryPoolStats *stats);

/* Refuses new tasks, and ends repeated work once a run that is due has been made. The other tasks still run, each at
 * its time. */
SPRY_API void spry_scheduler_shutdown(SpryScheduler *scheduler);

/* Refuses new tasks, and hands back the list of those that have not started, in the order they fall due. Waiting
 * futures fail instead. */
SPRY_API SpryTask *spry_scheduler_shutdown_now(SpryScheduler *scheduler);

/* As spry_pool_wait. */
SPRY_API bool spry_scheduler_wait(SpryScheduler *scheduler, uint32_t timeout_ms);

/* Shuts down and waits for every task, however late: to skip them, call spry_scheduler_shutdown_now first. Accepts
 * NULL. */
SPRY_API void spry_scheduler_free(SpryScheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryScheduler, spry_scheduler_free)

G_END_DECLS

#endif
