/* Work that can be waited for and cancelled, run now on a pool, or later or repeatedly on a scheduler.
 *
 * A future ends exactly once, and never while its work runs. It may outlive its pool or scheduler. Every function is
 * safe on any thread. */
#ifndef SPRY_FUTURE_H
#define SPRY_FUTURE_H

#include <spry/scheduler.h>

G_BEGIN_DECLS

typedef struct SpryFuture SpryFuture;

typedef struct {
    size_t size; /* Set by SPRY_WORK. */
    /* Leaves its result in `data`. Returning false ends the future with `error`, or with SPRY_ERROR_CANCELLED if it
     * sets none. */
    bool (*run)(SpryFuture *future, void *data, GError **error);
    /* Optional. Called once, by the thread that ends the future and before a wait returns, with NULL for success.
     * Must not block. */
    void (*done)(void *data, const GError *error);
    int32_t priority; /* As a task's. */
    void *data;
    /* Optional. Called once the future has ended and has no reference left, or at once if the work is refused.
     * Must not block either. */
    GDestroyNotify free_data;
} SpryWork;
#define SPRY_WORK(...) SPRY_SIZED(SpryWork, __VA_ARGS__)

/* The next four copy `work` and return a reference. If the work is refused, they return NULL with `error` set, and
 * `done` is not called. */

/* Submits `work`. If the rejection policy drops it, now or later, it ends with SPRY_ERROR_OVERLOADED. */
SPRY_API SpryFuture *spry_pool_call(SpryPool *pool, const SpryWork *work, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Runs `work` once, no sooner than `delay_ms` from now. */
SPRY_API SpryFuture *spry_scheduler_call(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Runs `work` after `delay_ms`, and from then every `period_ms`, until it returns false or is cancelled, or the
 * scheduler shuts down. Runs never overlap: late ones follow each other at once. */
SPRY_API SpryFuture *spry_scheduler_at_fixed_rate(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                                  uint32_t period_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The same, with `pause_ms` from the end of each run to the start of the next. */
SPRY_API SpryFuture *spry_scheduler_with_fixed_delay(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                                     uint32_t pause_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* True if the work succeeded. Else `error` is a copy of what the future ended with, or SPRY_ERROR_TIMEOUT if it has not
 * ended within `timeout_ms`; the work then goes on. */
SPRY_API bool spry_future_wait(SpryFuture *future, uint32_t timeout_ms, GError **error);

SPRY_API bool spry_future_is_done(SpryFuture *future);

/* The work's `data`. */
SPRY_API void *spry_future_data(const SpryFuture *future);

/* No run starts after this, and a future that loses one ends with SPRY_ERROR_CANCELLED. Never waits. True if the work
 * was waiting to run; false if it is running, has ended or was cancelled before. */
SPRY_API bool spry_future_cancel(SpryFuture *future);

/* Whether it was cancelled before it ended. Running work is never interrupted, but may ask, and give up. */
SPRY_API bool spry_future_is_cancelled(SpryFuture *future);

SPRY_API SpryFuture *spry_future_ref(SpryFuture *future);
/* Does not cancel. Accepts NULL. */
SPRY_API void spry_future_unref(SpryFuture *future);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryFuture, spry_future_unref)

G_END_DECLS

#endif
