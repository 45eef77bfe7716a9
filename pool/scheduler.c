/* A clock thread in front of a pool.
 *
 * Each delayed task holds a reserved place in the pool, so the pool bounds the tasks and knows when the work is done.
 * The clock thread runs no task, so a slow one delays only those that need its thread. The scheduler's lock is taken
 * before the pool's. */
#include "pool/scheduler.h"

#include "base/options.h"
#include "base/thread.h"
#include "pool/pool.h"

#include <stdatomic.h>

enum {
    DEFAULT_MAX_TASKS = 100 * 1000,
};

struct SpryScheduler {
    SpryPool *pool;
    pthread_t clock;
    atomic_uint references;

    pthread_mutex_t lock;
    pthread_cond_t changed; /* Another task is first, or the clock is to stop. */
    GTree *delayed;         /* Its keys are the tasks. */
    uint64_t scheduled;
    bool closed;  /* No task joins `delayed`. */
    bool stopped; /* `delayed` is empty for good. */
};

static int compare_tasks(const void *left, const void *right) {
    const uint64_t *a = ((const SpryTask *)left)->reserved, *b = ((const SpryTask *)right)->reserved;
    int word = a[SPRY_TASK_DUE] != b[SPRY_TASK_DUE] ? SPRY_TASK_DUE : SPRY_TASK_DUE_ORDER;
    return (a[word] > b[word]) - (a[word] < b[word]);
}

static SpryTime due_time(const SpryTask *task) {
    return task ? spry_task_due(task) : SPRY_NEVER;
}

/* With the lock held, as for the next two. */
static SpryTask *first_task(SpryScheduler *scheduler) {
    GTreeNode *node = g_tree_node_first(scheduler->delayed);
    return node ? g_tree_node_key(node) : NULL;
}

static SpryTask *take_due(SpryScheduler *scheduler, SpryTime time) {
    SpryTask *due = NULL, **end = &due;
    for (SpryTask *task; (task = first_task(scheduler)) && due_time(task) <= time;) {
        g_tree_remove(scheduler->delayed, task);
        *end = task;
        end = &task->next;
    }
    *end = NULL;
    return due;
}

static SpryTask *take_periodic(SpryScheduler *scheduler) {
    SpryTask *periodic = NULL;
    for (GTreeNode *node = g_tree_node_first(scheduler->delayed); node; node = g_tree_node_next(node)) {
        SpryTask *task = g_tree_node_key(node);
        if (spry_task_kind(task) == SPRY_TASK_PERIODIC) {
            task->next = periodic;
            periodic = task;
        }
    }
    for (SpryTask *task = periodic; task; task = task->next)
        g_tree_remove(scheduler->delayed, task);
    return periodic;
}

static void keep_time(void *data) {
    SpryScheduler *scheduler = data;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->stopped) {
        SpryTask *due = take_due(scheduler, spry_now());
        if (due)
            spry_pool_submit_reserved_returnable(scheduler->pool, due);
        spry_cond_wait_until(&scheduler->changed, &scheduler->lock, due_time(first_task(scheduler)));
    }
    pthread_mutex_unlock(&scheduler->lock);
}

static SpryPool *new_pool(const char *name, const SprySchedulerOptions *given, GError **error) {
    uint32_t threads = spry_option(given->threads, 1), max_tasks = spry_option(given->max_tasks, DEFAULT_MAX_TASKS);
    if (threads == 0 || threads == SPRY_UNLIMITED || threads > max_tasks) {
        spry_bad_option(error, "threads (%u) must be a number from 1 to max_tasks (%u)", threads, max_tasks);
        return NULL;
    }
    uint32_t queued = max_tasks == SPRY_UNLIMITED ? SPRY_UNLIMITED : max_tasks - threads;
    return spry_pool_new(
        &SPRY_POOL_OPTIONS(.name = name, .max_threads = threads, .max_queued = queued ? queued : SPRY_NONE), error);
}

SpryScheduler *spry_scheduler_ref(SpryScheduler *scheduler) {
    atomic_fetch_add(&scheduler->references, 1);
    return scheduler;
}

void spry_scheduler_unref(SpryScheduler *scheduler) {
    if (atomic_fetch_sub(&scheduler->references, 1) != 1)
        return;
    spry_pool_unref(scheduler->pool);
    g_tree_unref(scheduler->delayed);
    pthread_cond_destroy(&scheduler->changed);
    pthread_mutex_destroy(&scheduler->lock);
    g_free(scheduler);
}

SpryScheduler *spry_scheduler_new(const SprySchedulerOptions *options, GError **error) {
    SprySchedulerOptions given;
    if (!spry_options_copy(&given, sizeof given, options, "SPRY_SCHEDULER_OPTIONS", error))
        return NULL;
    const char *name = given.name ? given.name : "spry-timer";
    SpryPool *pool = new_pool(name, &given, error);
    if (!pool)
        return NULL;

    SpryScheduler *scheduler = g_new(SpryScheduler, 1);
    *scheduler = (SpryScheduler){
        .pool = pool,
        .references = 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .delayed = g_tree_new(compare_tasks),
    };
    g_autofree char *clock_name = g_strconcat(name, "-clock", NULL);
    if (spry_thread_start(&scheduler->clock, clock_name, keep_time, scheduler, error))
        return scheduler;
    spry_scheduler_unref(scheduler);
    return NULL;
}

bool spry_scheduler_hold(SpryScheduler *scheduler, SpryTask *task, SpryTime due) {
    pthread_mutex_lock(&scheduler->lock);
    bool open = !scheduler->closed;
    if (open) {
        task->reserved[SPRY_TASK_DUE] = (uint64_t)due;
        task->reserved[SPRY_TASK_DUE_ORDER] = scheduler->scheduled++;
        g_tree_insert(scheduler->delayed, task, NULL);
        if (first_task(scheduler) == task)
            pthread_cond_signal(&scheduler->changed);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return open;
}

void spry_scheduler_unreserve(SpryScheduler *scheduler) {
    spry_pool_unreserve(scheduler->pool, 1);
}

/* The reservation comes first and outside the lock, since it may log. */
SpryStatus spry_scheduler_after(SpryScheduler *scheduler, SpryTask *task, uint32_t delay_ms) {
    g_return_val_if_fail(scheduler && task && task->run, SPRY_SHUT_DOWN);
    SpryStatus status = spry_pool_reserve(scheduler->pool);
    if (status != SPRY_OK || spry_scheduler_hold(scheduler, task, spry_after(spry_now(), delay_ms)))
        return status;
    spry_scheduler_unreserve(scheduler);
    return SPRY_SHUT_DOWN;
}

bool spry_scheduler_withdraw(SpryScheduler *scheduler, SpryTask *task) {
    pthread_mutex_lock(&scheduler->lock);
    bool was_delayed = g_tree_remove(scheduler->delayed, task);
    pthread_mutex_unlock(&scheduler->lock);
    if (was_delayed)
        spry_scheduler_unreserve(scheduler);
    return was_delayed || spry_pool_withdraw(scheduler->pool, task);
}

void spry_scheduler_stats(SpryScheduler *scheduler, SpryPoolStats *stats) {
    g_return_if_fail(scheduler);
    spry_pool_stats(scheduler->pool, stats);
}

static SpryTask *shut_down(SpryScheduler *scheduler, bool now) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->closed = true;
    SpryTask *tasks = spry_pool_close(scheduler->pool, now), **end = &tasks;
    while (*end)
        end = &(*end)->next;
    int delayed = g_tree_nnodes(scheduler->delayed);
    *end = now ? take_due(scheduler, SPRY_NEVER) : take_periodic(scheduler);
    spry_pool_unreserve(scheduler->pool, (size_t)(delayed - g_tree_nnodes(scheduler->delayed)));
    pthread_mutex_unlock(&scheduler->lock);
    return spry_tasks_abandon(tasks);
}

void spry_scheduler_shutdown(SpryScheduler *scheduler) {
    g_return_if_fail(scheduler);
    shut_down(scheduler, false);
}

SpryTask *spry_scheduler_shutdown_now(SpryScheduler *scheduler) {
    g_return_val_if_fail(scheduler, NULL);
    return shut_down(scheduler, true);
}

bool spry_scheduler_wait(SpryScheduler *scheduler, uint32_t timeout_ms) {
    g_return_val_if_fail(scheduler, false);
    return spry_pool_wait(scheduler->pool, timeout_ms);
}

void spry_scheduler_free(SpryScheduler *scheduler) {
    if (!scheduler)
        return;
    spry_scheduler_shutdown(scheduler);
    spry_scheduler_wait(scheduler, SPRY_UNLIMITED);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopped = true;
    pthread_cond_signal(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
    pthread_join(scheduler->clock, NULL);
    spry_scheduler_unref(scheduler);
}
