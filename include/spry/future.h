/** @file
 * Work that you can wait for and cancel, on a pool or a scheduler.
 *
 * A future ends exactly once, and never while its work runs. It may outlive its pool or scheduler. Every function here
 * is safe on any thread. */
#ifndef SPRY_FUTURE_H
#define SPRY_FUTURE_H

#include <spry/scheduler.h>

G_BEGIN_DECLS

/** The reference-counted state and outcome of a piece of work. */
typedef struct SpryFuture SpryFuture;

/** The work that a future runs. */
typedef struct {
    /** SPRY_WORK sets this field. */
    size_t size;
    /** Does the work, and leaves its result in `data`. If it returns false, the future ends with `error`, or with
     * SPRY_ERROR_CANCELLED if it has set no error. */
    bool (*run)(SpryFuture *future, void *data, GError **error);
    /** Runs once on the thread that ends the future, before any wait returns. `error` is NULL for success. This
     * optional function must not block. */
    void (*done)(void *data, const GError *error);
    /** Orders the work in a pool that has SPRY_QUEUE_PRIORITY. A higher priority goes first. */
    int32_t priority;
    /** spry passes this pointer to the functions in this struct. */
    void *data;
    /** Frees `data` once the future has ended and has no reference left, or at once if the work is refused. This
     * optional function must not block. */
    GDestroyNotify free_data;
} SpryWork;

/** Makes a SpryWork from designated initialisers. The fields that you leave out are zero. */
#define SPRY_WORK(...) SPRY_SIZED(SpryWork, __VA_ARGS__)

/** Submits a copy of `work` to a pool. If the rejection policy drops the work, now or later, the future ends with
 * SPRY_ERROR_OVERLOADED. The caller owns a reference to the returned future. If the work is refused, it returns NULL
 * and sets `error`, and `done` is not called. */
SPRY_API SpryFuture *spry_pool_call(SpryPool *pool, const SpryWork *work, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/** Runs a copy of `work` once, no sooner than `delay_ms` from now. The caller owns a reference to the returned future.
 * If the work is refused, it returns NULL and sets `error`, and `done` is not called. */
SPRY_API SpryFuture *spry_scheduler_call(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/** Runs a copy of `work` after `delay_ms`, and from then on every `period_ms`. It repeats until the work returns false
 * or is cancelled, or the scheduler shuts down. Runs never overlap, and late runs follow each other at once. The caller
 * owns a reference to the returned future. If the work is refused, it returns NULL and sets `error`, and `done` is not
 * called. */
SPRY_API SpryFuture *spry_scheduler_at_fixed_rate(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                                  uint32_t period_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/** Runs a copy of `work` after `delay_ms`, and again `pause_ms` after the end of each run. It repeats until the work
 * returns false or is cancelled, or the scheduler shuts down. The caller owns a reference to the returned future. If
 * the work is refused, it returns NULL and sets `error`, and `done` is not called. */
SPRY_API SpryFuture *spry_scheduler_with_fixed_delay(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                                     uint32_t pause_ms, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/** Waits for a future, and returns true if its work has succeeded. Otherwise it sets `error` to a copy of the error
 * that the future ended with. If `timeout_ms` passes first, the error is SPRY_ERROR_TIMEOUT and the work goes on. */
SPRY_API bool spry_future_wait(SpryFuture *future, uint32_t timeout_ms, GError **error);

/** Returns whether the future has ended. */
SPRY_API bool spry_future_is_done(SpryFuture *future);

/** Returns the `data` of the future's work. */
SPRY_API void *spry_future_data(const SpryFuture *future);

/** Keeps any further run of a future's work from starting, and never waits. A future that loses a run ends with
 * SPRY_ERROR_CANCELLED. It returns true if the work was waiting to run, and false if it is running, has ended or was
 * cancelled before. */
SPRY_API bool spry_future_cancel(SpryFuture *future);

/** Returns whether the future was cancelled before it ended. Running work is never interrupted, but it may call this
 * function and give up. */
SPRY_API bool spry_future_is_cancelled(SpryFuture *future);

/** Adds a reference to a future, and returns the future. */
SPRY_API SpryFuture *spry_future_ref(SpryFuture *future);

/** Drops a reference to a future, and does not cancel it. It accepts NULL. */
SPRY_API void spry_future_unref(SpryFuture *future);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryFuture, spry_future_unref)

G_END_DECLS

#endif
