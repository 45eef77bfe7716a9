/* What a pool admits, and what becomes of the rest.
 *
 * Admission goes by count alone, so it does not depend on how soon a worker wakes. */
#include "pool/pool.h"
#include "pool/worker.h"

enum {
    STOCK = 64,
};

static void stamp(SpryTask *task, bool must_run, SpryTime now) {
    if (must_run)
        task->reserved[SPRY_TASK_KIND] = SPRY_TASK_MUST_RUN;
    task->reserved[SPRY_TASK_SUBMITTED] = (uint64_t)now;
}

/* With the lock held, as for the next two. */
static SpryStatus admit(SpryPool *pool, SpryTask *task) {
    return pool->shut_down ? SPRY_SHUT_DOWN : spry_pool_find_place(pool, task);
}

/* Stops at the first task that is refused. */
static SpryStatus admit_list(SpryPool *pool, SpryTask **tasks, bool must_run, SpryTime now) {
    while (*tasks) {
        SpryTask *next = (*tasks)->next;
        stamp(*tasks, must_run, now);
        SpryStatus status = admit(pool, *tasks);
        if (status != SPRY_OK)
            return status;
        *tasks = next;
    }
    return SPRY_OK;
}

/* Returns the task to drop: a queued one, whose place `task` then has, or else `task`. */
static SpryTask *displace(SpryPool *pool, SpryTask *task) {
    SpryTask *oldest = spry_queue_evict(&pool->queue, task);
    if (!oldest)
        return task;
    spry_queue_push(&pool->queue, task);
    pool->submitted++;
    pool->removed++;
    return oldest;
}

/* Unlocks, and applies the policy to a task that `admit` refused with `status`. */
static SpryStatus unlock_and_reject(SpryPool *pool, SpryTask *task, SpryStatus status) {
    SpryPoolOptions settings = pool->settings;
    pool->rejected++;
    if (status == SPRY_OVERLOADED && settings.rejection == SPRY_REJECT_DISCARD_OLDEST)
        task = displace(pool, task);
    spry_pool_unlock(pool);

    if (status == SPRY_OVERLOADED && settings.reject)
        return settings.reject(pool, task, settings.data) ? SPRY_OK : status;
    if (status == SPRY_SHUT_DOWN || settings.rejection == SPRY_REJECT_ABORT)
        return status;
    void (*finish)(SpryTask *, bool) = task->finish;
    bool runs = settings.rejection == SPRY_REJECT_CALLER_RUNS;
    if (runs)
        task->run(task);
    if (finish)
        finish(task, runs);
    return SPRY_OK;
}

static size_t count_tasks(const SpryTask *tasks) {
    size_t count = 0;
    for (; tasks; tasks = tasks->next)
        count++;
    return count;
}

SpryStatus spry_pool_submit(SpryPool *pool, SpryTask *task) {
    g_return_val_if_fail(pool && task && task->run, SPRY_SHUT_DOWN);
    stamp(task, false, spry_now());
    pthread_mutex_lock(&pool->lock);
    pool->has_had_users_tasks = true;
    SpryStatus status = admit(pool, task);
    if (SPRY_UNLIKELY(status != SPRY_OK))
        return unlock_and_reject(pool, task, status);
    spry_pool_unlock(pool);
    return SPRY_OK;
}

SpryStatus spry_pool_submit_batch(SpryPool *pool, SpryTask **tasks) {
    g_return_val_if_fail(pool && tasks, SPRY_SHUT_DOWN);
    while (*tasks) {
        SpryTime now = spry_now();
        pthread_mutex_lock(&pool->lock);
        pool->has_had_users_tasks = true;
        SpryStatus status = admit_list(pool, tasks, false, now);
        if (!*tasks) {
            spry_pool_unlock(pool);
            break;
        }
        SpryTask *rest = g_steal_pointer(&(*tasks)->next);
        status = unlock_and_reject(pool, *tasks, status);
        if (status != SPRY_OK) {
            (*tasks)->next = rest;
            size_t untried = count_tasks(rest);
            pthread_mutex_lock(&pool->lock);
            pool->rejected += untried;
            pthread_mutex_unlock(&pool->lock);
            return status;
        }
        *tasks = rest;
    }
    return SPRY_OK;
}

SpryStatus spry_pool_offer(SpryPool *pool, SpryTask **tasks) {
    SpryTime now = spry_now();
    pthread_mutex_lock(&pool->lock);
    SpryStatus status = admit_list(pool, tasks, true, now);
    pool->rejected += count_tasks(*tasks);
    spry_pool_unlock(pool);
    return status;
}

bool spry_pool_withdraw(SpryPool *pool, SpryTask *task) {
    pthread_mutex_lock(&pool->lock);
    bool removed = spry_queue_remove(&pool->queue, task);
    pool->admitted -= removed;
    pool->removed += removed;
    if (pool->shut_down)
        pthread_cond_broadcast(&pool->settled);
    spry_pool_unlock(pool);
    return removed;
}

/* With the lock held, as for the next. */
static SpryStatus reserve(SpryPool *pool) {
    SpryStatus status = admit(pool, NULL);
    pool->reserved += status == SPRY_OK;
    pool->rejected += status != SPRY_OK;
    return status;
}

/* Only while no reservation could start a thread, or keep one from retiring. */
static void restock(SpryPool *pool) {
    bool is_steady = pool->threads == pool->settings.core_threads && pool->threads == pool->settings.max_threads;
    if (!is_steady || pool->shut_down || pool->admitted + STOCK > spry_pool_places(pool, pool->threads))
        return;
    pool->admitted += STOCK;
    pool->reserved += STOCK;
    pool->stock += STOCK;
}

SpryStatus spry_pool_reserve(SpryPool *pool) {
    pthread_mutex_lock(&pool->lock);
    SpryStatus status = reserve(pool);
    spry_pool_unlock(pool);
    return status;
}

SpryStatus spry_pool_reserve_from_stock(SpryPool *pool) {
    for (size_t stock = pool->stock; stock;)
        if (atomic_compare_exchange_weak(&pool->stock, &stock, stock - 1))
            return SPRY_OK;
    pthread_mutex_lock(&pool->lock);
    spry_pool_return_stock(pool); /* Another thread may have been here first. */
    SpryStatus status = reserve(pool);
    restock(pool);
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
    SpryTime now = spry_now();
    pthread_mutex_lock(&pool->lock);
    for (SpryTask *task = tasks, *next; task; task = next) {
        next = task->next;
        stamp(task, must_run, now);
        spry_queue_push(&pool->queue, task);
        pool->reserved--;
        pool->submitted++;
    }
    spry_pool_unlock(pool);
}

void spry_pool_submit_reserved(SpryPool *pool, SpryTask *tasks) {
    fill_reserved(pool, tasks, true);
}

void spry_pool_submit_reserved_returnable(SpryPool *pool, SpryTask *tasks) {
    fill_reserved(pool, tasks, false);
}
