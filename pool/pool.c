/* A pool's life from new to free, and its sizes. */
#include "pool/pool.h"

#include "pool/context.h"
#include "pool/settings.h"
#include "pool/shutdown.h"
#include "pool/worker.h"

SpryPool *spry_pool_new(const SpryPoolOptions *options, GError **error) {
    SpryPoolOptions settings;
    if (!spry_pool_settle(&settings, options, error))
        return NULL;
    SpryPool *pool = spry_pool_create(settings);
    if (settings.context)
        spry_context_attach(pool, spry_worker_take_turn);
    spry_shutdown_watch_pools();
    return pool;
}

bool spry_pool_is_single(const SpryPool *pool) {
    return pool->settings.preset == SPRY_POOL_SINGLE;
}

bool spry_pool_has_context(const SpryPool *pool) {
    return pool->settings.context != NULL;
}

/* With the lock held. */
static void start_core_threads(SpryPool *pool, size_t at_most) {
    while (at_most && pool->threads + pool->starting < pool->settings.core_threads && spry_worker_start(pool, NULL))
        at_most--;
}

bool spry_pool_prestart(SpryPool *pool, GError **error) {
    g_return_val_if_fail(pool, false);
    pthread_mutex_lock(&pool->lock);
    if (!pool->shut_down)
        start_core_threads(pool, SIZE_MAX);
    GError *failure = g_steal_pointer(&pool->start_failure);
    spry_pool_unlock(pool);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

bool spry_pool_resize(SpryPool *pool, uint32_t core_threads, uint32_t max_threads, uint32_t max_queued,
                      GError **error) {
    g_return_val_if_fail(pool, false);
    pthread_mutex_lock(&pool->lock);
    spry_pool_return_stock(pool);
    SpryPoolOptions before = pool->settings;
    bool valid = spry_pool_resettle(&pool->settings, core_threads, max_threads, max_queued, error);
    spry_pool_resize_shares(pool);
    if (pool->settings.core_threads < before.core_threads || pool->settings.max_threads < before.max_threads)
        spry_workers_wake_all(pool);
    if (valid)
        start_core_threads(pool, spry_pool_waiting(pool));
    spry_pool_unlock(pool);
    return valid;
}

SpryTask *spry_pool_close(SpryPool *pool, bool take_back) {
    pthread_mutex_lock(&pool->lock);
    pool->shut_down = true;
    spry_pool_return_stock(pool);
    size_t length = pool->queue.length;
    SpryTask *tasks = take_back ? spry_queue_take_droppable(&pool->queue) : NULL;
    pool->admitted -= length - pool->queue.length;
    pool->removed += length - pool->queue.length;
    pthread_cond_broadcast(&pool->settled);
    spry_pool_unlock(pool);
    return tasks;
}

void spry_pool_shutdown(SpryPool *pool) {
    g_return_if_fail(pool);
    spry_pool_close(pool, false);
}

SpryTask *spry_pool_shutdown_now(SpryPool *pool) {
    g_return_val_if_fail(pool, NULL);
    return spry_tasks_abandon(spry_pool_close(pool, true));
}

bool spry_pool_wait(SpryPool *pool, uint32_t timeout_ms) {
    g_return_val_if_fail(pool, false);
    SpryTime deadline = spry_after(spry_now(), timeout_ms);
    spry_pool_ref(pool); /* A task may free the pool meanwhile. */
    bool done = spry_workers_wait(pool, deadline);
    spry_pool_unref(pool);
    return done;
}

void spry_pool_free(SpryPool *pool) {
    if (!pool)
        return;
    spry_pool_shutdown(pool);
    spry_workers_wait(pool, SPRY_NEVER);
    spry_pool_unref(pool);
}
