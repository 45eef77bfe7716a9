/* What a pool admits, and its life from new to free.
 *
 * Admission goes by count alone, so it does not depend on how soon a worker wakes. */
#include "pool/pool.h"

#include "pool/settings.h"
#include "pool/worker.h"

SpryPool *spry_pool_new(const SpryPoolOptions *options, GError **error) {
    SpryPoolOptions settings;
    if (!spry_pool_settle(&settings, options, error))
        return NULL;
    settings.name = g_strdup(settings.name);
    SpryPool *pool = g_new(SpryPool, 1);
    *pool = (SpryPool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .settled = PTHREAD_COND_INITIALIZER,
        .settings = settings,
        .references = 1,
    };
    spry_queue_init(&pool->queue, false);
    return pool;
}

SpryPool *spry_pool_ref(SpryPool *pool) {
    atomic_fetch_add(&pool->references, 1);
    return pool;
}

void spry_pool_unref(SpryPool *pool) {
    if (atomic_fetch_sub(&pool->references, 1) != 1)
        return;
    pthread_cond_destroy(&pool->settled);
    pthread_mutex_destroy(&pool->lock);
    g_free((char *)pool->settings.name);
    g_free(pool);
}

/* With the lock held. Java's rule, for `task` or, given NULL, for a reservation. A step that cannot start its thread
 * falls through to the next. */
static SpryStatus admit(SpryPool *pool, SpryTask *task) {
    if (pool->shut_down)
        return SPRY_SHUT_DOWN;
    bool can_queue = pool->threads && pool->admitted < spry_pool_places(pool, pool->threads);
    uint32_t wanted_threads = can_queue ? pool->settings.core_threads : pool->settings.max_threads;
    bool started = pool->threads < wanted_threads && spry_worker_start(pool, task);
    if (!started && !can_queue)
        return SPRY_OVERLOADED;

    pool->admitted++;
    if (task && !started)
        spry_queue_push(&pool->queue, task);
    return SPRY_OK;
}

static SpryStatus admit_list(SpryPool *pool, SpryTask **tasks, bool must_run) {
    SpryStatus status = SPRY_OK;
    SpryTime now = spry_now();
    pthread_mutex_lock(&pool->lock);
    while (*tasks) {
        SpryTask *next = (*tasks)->next;
        (*tasks)->reserved[SPRY_TASK_KIND] = must_run;
        (*tasks)->reserved[SPRY_TASK_SUBMITTED] = (uint64_t)now;
        status = admit(pool, *tasks);
        if (status != SPRY_OK)
            break;
        *tasks = next;
    }
    spry_pool_unlock(pool);
    return status;
}

SpryStatus spry_pool_submit(SpryPool *pool, SpryTask *task) {
    g_return_val_if_fail(pool && task && task->run, SPRY_SHUT_DOWN);
    pthread_mutex_lock(&pool->lock);
    SpryStatus status = admit(pool, task);
    spry_pool_unlock(pool);
    return status;
}

SpryStatus spry_pool_submit_batch(SpryPool *pool, SpryTask **tasks) {
    g_return_val_if_fail(pool && tasks, SPRY_SHUT_DOWN);
    return admit_list(pool, tasks, false);
}

SpryStatus spry_pool_offer(SpryPool *pool, SpryTask **tasks) {
    return admit_list(pool, tasks, true);
}

bool spry_pool_withdraw(SpryPool *pool, SpryTask *task) {
    pthread_mutex_lock(&pool->lock);
    bool removed = spry_queue_remove(&pool->queue, task);
    pool->admitted -= removed;
    if (pool->shut_down)
        pthread_cond_broadcast(&pool->settled);
    spry_pool_unlock(pool);
    return removed;
}

SpryStatus spry_pool_reserve(SpryPool *pool) {
    pthread_mutex_lock(&pool->lock);
    SpryStatus status = admit(pool, NULL);
    pool->reserved += status == SPRY_OK;
    spry_pool_unlock(pool);
    return status;
}

void spry_pool_unreserve(SpryPool *pool, size_t places) {
    pthread_mutex_lock(&pool->lock);
    pool->reserved -= places;
    pool->admitted -= places;
    pthread_cond_broadcast(&pool->settled);
    spry_pool_unlock(pool);
}

static void fill_reserved(SpryPool *pool, SpryTask *tasks, bool must_run) {
    pthread_mutex_lock(&pool->lock);
    for (SpryTask *task = tasks, *next; task; task = next) {
        next = task->next;
        task->reserved[SPRY_TASK_KIND] = must_run;
        spry_queue_push(&pool->queue, task);
        pool->reserved--;
    }
    spry_pool_unlock(pool);
}

void spry_pool_submit_reserved(SpryPool *pool, SpryTask *tasks) {
    fill_reserved(pool, tasks, true);
}

void spry_pool_submit_reserved_returnable(SpryPool *pool, SpryTask *tasks) {
    fill_reserved(pool, tasks, false);
}

/* With the lock held. */
static SpryTask *take_back(SpryPool *pool) {
    size_t length = pool->queue.length;
    SpryTask *tasks = spry_queue_take_droppable(&pool->queue);
    pool->admitted -= length - pool->queue.length;
    return tasks;
}

static SpryTask *shut_down(SpryPool *pool, bool now) {
    pthread_mutex_lock(&pool->lock);
    pool->shut_down = true;
    SpryTask *returned = now ? take_back(pool) : NULL;
    pthread_cond_broadcast(&pool->settled);
    spry_pool_unlock(pool);
    return returned;
}

void spry_pool_shutdown(SpryPool *pool) {
    g_return_if_fail(pool);
    shut_down(pool, false);
}

SpryTask *spry_pool_shutdown_now(SpryPool *pool) {
    g_return_val_if_fail(pool, NULL);
    return shut_down(pool, true);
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
