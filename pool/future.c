/* A task with a reference count and an outcome.
 *
 * Whoever has the task ends the future: the worker that ran it, or the thread that took it out of a queue. That
 * thread inherits the reference that submitting made. A cancellation that cannot get the task leaves a mark, which
 * its holder finds. A future's lock is taken before a scheduler's. */
#include <spry/future.h>

#include "base/options.h"
#include "pool/context.h"
#include "pool/pool.h"
#include "pool/scheduler.h"

#include <stdatomic.h>

typedef enum {
    WAITING,
    RUNNING,
    ENDING, /* `error` is final, and `done` is being called. */
    ENDED,
} State;

struct SpryFuture {
    SpryOwnedTask owned;
    SpryWork work;
    SpryPool *pool; /* A reference to this one or the next. */
    SpryScheduler *scheduler;
    uint32_t period_ms;
    bool fixed_rate;
    atomic_uint references;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    State state;
    bool cancelled;
    GError *error; /* Belongs to the holder of the task until the end. */
};

SpryFuture *spry_future_ref(SpryFuture *future) {
    g_return_val_if_fail(future, NULL);
    atomic_fetch_add(&future->references, 1);
    return future;
}

static void destroy(SpryFuture *future) {
    if (future->work.free_data)
        future->work.free_data(future->work.data);
    g_clear_pointer(&future->pool, spry_pool_unref);
    g_clear_pointer(&future->scheduler, spry_scheduler_unref);
    g_clear_error(&future->error);
    pthread_cond_destroy(&future->ended);
    pthread_mutex_destroy(&future->lock);
    g_free(future);
}

void spry_future_unref(SpryFuture *future) {
    if (future && atomic_fetch_sub(&future->references, 1) == 1)
        destroy(future);
}

static void explain(SpryStatus status, GError **error) {
    if (status == SPRY_OVERLOADED)
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_OVERLOADED, "the pool has no room for the work");
    else
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_SHUTTING_DOWN, "the pool has been shut down");
}

/* `status` says why work that is still waiting will not run, unless it was cancelled. */
static void end(SpryFuture *future, SpryStatus status) {
    pthread_mutex_lock(&future->lock);
    if (future->state == WAITING && future->cancelled)
        g_set_error_literal(&future->error, SPRY_ERROR, SPRY_ERROR_CANCELLED, "the work was cancelled");
    else if (future->state == WAITING)
        explain(status, &future->error);
    if (future->work.done) {
        future->state = ENDING;
        pthread_mutex_unlock(&future->lock);
        future->work.done(future->work.data, future->error);
        pthread_mutex_lock(&future->lock);
    }
    future->state = ENDED;
    pthread_cond_broadcast(&future->ended);
    pthread_mutex_unlock(&future->lock);
    spry_future_unref(future);
}

static SpryFuture *future_of(SpryTask *task) {
    return SPRY_CONTAINER_OF(task, SpryFuture, owned.task);
}

static void run(SpryTask *task) {
    SpryFuture *future = future_of(task);
    pthread_mutex_lock(&future->lock);
    bool starts = !future->cancelled;
    if (starts)
        future->state = RUNNING;
    pthread_mutex_unlock(&future->lock);
    if (starts && !future->work.run(future, future->work.data, &future->error) && !future->error)
        g_set_error_literal(&future->error, SPRY_ERROR, SPRY_ERROR_CANCELLED, "the work stopped itself");
}

static void finish_once(SpryTask *task, bool ran G_GNUC_UNUSED) {
    end(future_of(task), SPRY_OVERLOADED);
}

/* The next run is scheduled under the lock, so a cancellation either prevents that or finds the task. */
static void finish_periodic(SpryTask *task, bool ran G_GNUC_UNUSED) {
    SpryFuture *future = future_of(task);
    SpryTime from = future->fixed_rate ? spry_task_due(task) : spry_task_ended(task);
    pthread_mutex_lock(&future->lock);
    if (!future->error)
        future->state = WAITING;
    bool repeats = !future->error && !future->cancelled
                   && spry_scheduler_hold(future->scheduler, task, spry_after(from, future->period_ms));
    pthread_mutex_unlock(&future->lock);
    if (repeats)
        return;
    spry_scheduler_unreserve(future->scheduler);
    end(future, SPRY_SHUT_DOWN);
}

static void abandon(SpryTask *task) {
    end(future_of(task), SPRY_SHUT_DOWN);
}

/* With one reference for the caller and one for the task. */
static SpryFuture *new_future(const SpryWork *given, GError **error) {
    SpryWork work;
    if (!spry_options_copy(&work, sizeof work, given, "SPRY_WORK", error))
        return NULL;
    SpryFuture *future = g_new(SpryFuture, 1);
    *future = (SpryFuture){
        .owned = { .task = { .run = run, .finish = finish_once, .priority = work.priority }, .abandon = abandon },
        .work = work,
        .references = 2,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
    };
    future->owned.task.reserved[SPRY_TASK_KIND] = SPRY_TASK_FUTURE;
    if (work.run)
        return future;
    spry_bad_option(error, "the work has no `run` function");
    destroy(future);
    return NULL;
}

static SpryFuture *unless_refused(SpryFuture *future, SpryStatus status, GError **error) {
    if (status == SPRY_OK)
        return future;
    explain(status, error);
    destroy(future);
    return NULL;
}

SpryFuture *spry_pool_call(SpryPool *pool, const SpryWork *work, GError **error) {
    g_return_val_if_fail(pool, NULL);
    SpryFuture *future = new_future(work, error);
    if (!future)
        return NULL;
    future->pool = spry_pool_ref(pool);
    return unless_refused(future, spry_pool_submit(pool, &future->owned.task), error);
}

static SpryFuture *schedule(SpryScheduler *scheduler, SpryFuture *future, uint32_t delay_ms, GError **error) {
    future->scheduler = spry_scheduler_ref(scheduler);
    return unless_refused(future, spry_scheduler_after(scheduler, &future->owned.task, delay_ms), error);
}

SpryFuture *spry_scheduler_call(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms, GError **error) {
    g_return_val_if_fail(scheduler, NULL);
    SpryFuture *future = new_future(work, error);
    return future ? schedule(scheduler, future, delay_ms, error) : NULL;
}

static SpryFuture *repeat(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms, uint32_t period_ms,
                          bool fixed_rate, GError **error) {
    g_return_val_if_fail(scheduler, NULL);
    SpryFuture *future = new_future(work, error);
    if (!future)
        return NULL;
    if (spry_option(period_ms, 0) == 0) {
        spry_bad_option(error, "repeated work needs a period of at least 1 ms");
        destroy(future);
        return NULL;
    }
    future->owned.task.finish = finish_periodic;
    future->owned.task.reserved[SPRY_TASK_KIND] = SPRY_TASK_PERIODIC;
    future->period_ms = period_ms;
    future->fixed_rate = fixed_rate;
    return schedule(scheduler, future, delay_ms, error);
}

SpryFuture *spry_scheduler_at_fixed_rate(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                         uint32_t period_ms, GError **error) {
    return repeat(scheduler, work, delay_ms, period_ms, true, error);
}

SpryFuture *spry_scheduler_with_fixed_delay(SpryScheduler *scheduler, const SpryWork *work, uint32_t delay_ms,
                                            uint32_t pause_ms, GError **error) {
    return repeat(scheduler, work, delay_ms, pause_ms, false, error);
}

static bool ends_by(SpryFuture *future, SpryTime deadline) {
    pthread_mutex_lock(&future->lock);
    while (future->state != ENDED && spry_now() < deadline)
        spry_context_wait_for(future->pool, &future->ended, &future->lock, deadline);
    bool ended = future->state == ENDED;
    pthread_mutex_unlock(&future->lock);
    return ended;
}

bool spry_future_wait(SpryFuture *future, uint32_t timeout_ms, GError **error) {
    g_return_val_if_fail(future, false);
    if (!ends_by(future, spry_after(spry_now(), timeout_ms))) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_TIMEOUT, "the work has not ended after a wait of %u ms",
                    spry_option(timeout_ms, 0));
        return false;
    }
    if (future->error)
        g_propagate_error(error, g_error_copy(future->error));
    return !future->error;
}

bool spry_future_is_done(SpryFuture *future) {
    g_return_val_if_fail(future, false);
    return ends_by(future, 0);
}

void *spry_future_data(const SpryFuture *future) {
    g_return_val_if_fail(future, NULL);
    return future->work.data;
}

bool spry_future_cancel(SpryFuture *future) {
    g_return_val_if_fail(future, false);
    pthread_mutex_lock(&future->lock);
    bool was_waiting = future->state == WAITING && !future->cancelled;
    future->cancelled |= future->state <= RUNNING;
    pthread_mutex_unlock(&future->lock);

    if (was_waiting
        && (future->pool ? spry_pool_withdraw(future->pool, &future->owned.task)
                         : spry_scheduler_withdraw(future->scheduler, &future->owned.task)))
        end(future, SPRY_OK);
    return was_waiting;
}

bool spry_future_is_cancelled(SpryFuture *future) {
    g_return_val_if_fail(future, false);
    pthread_mutex_lock(&future->lock);
    bool cancelled = future->cancelled;
    pthread_mutex_unlock(&future->lock);
    return cancelled;
}
