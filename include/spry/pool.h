/* A thread pool that follows the rule of Java's ThreadPoolExecutor: below the core size, start a thread; else queue;
 * if the queue is full, start a thread up to the maximum; else reject. Every function is safe on any thread. */
#ifndef SPRY_POOL_H
#define SPRY_POOL_H

#include <spry/error.h>

G_BEGIN_DECLS

typedef struct SpryPool SpryPool;

/* A unit of work, which the submitter embeds in its own struct and zeroes first. Submitting allocates nothing. */
typedef struct SpryTask SpryTask;
struct SpryTask {
    /* Runs on a worker. It may free the task only if there is no `finish`. */
    void (*run)(SpryTask *task);
    /* Optional. The pool's last use of the task, once its place in the pool is free again. Must not block: other tasks
     * may be waiting for this worker. Not called for a task that is refused or handed back. */
    void (*finish)(SpryTask *task, bool ran);
    SpryTask *next;       /* Links a batch, or the tasks that are handed back. */
    int32_t priority;     /* In a priority queue, the higher goes first. */
    uint64_t reserved[8]; /* The pool's. */
};

typedef struct {
    size_t size;            /* Set by SPRY_POOL_OPTIONS. */
    const char *name;       /* Threads are named NAME-1, NAME-2 and so on. Default: "spry-pool". */
    uint32_t core_threads;  /* Threads that stay when idle. Default: max_threads. */
    uint32_t max_threads;   /* Default: core_threads, or else the cores that the process may use. */
    uint32_t max_queued;    /* Default: 1000. SPRY_NONE hands tasks straight to a thread. */
    uint32_t keep_alive_ms; /* How long a thread above the core size stays idle. Default: 60 s. */
} SpryPoolOptions;
#define SPRY_POOL_OPTIONS(...) ((SpryPoolOptions){ .size = sizeof(SpryPoolOptions), __VA_ARGS__ })

/* Copies `options`. Starts no thread. NULL with `error` set if an option is invalid. */
SPRY_API SpryPool *spry_pool_new(const SpryPoolOptions *options, GError **error);

/* Never blocks. Borrows `task` until it has finished. A refused task stays the caller's, untouched. */
SPRY_API SpryStatus spry_pool_submit(SpryPool *pool, SpryTask *task);

/* Submits the list `*tasks` in order, under one lock. Leaves the refused ones in `*tasks`, and returns why. */
SPRY_API SpryStatus spry_pool_submit_batch(SpryPool *pool, SpryTask **tasks);

/* Refuses new tasks. Those in the queue still run. */
SPRY_API void spry_pool_shutdown(SpryPool *pool);

/* Refuses new tasks, and hands back the list of those that have not started, in order. */
SPRY_API SpryTask *spry_pool_shutdown_now(SpryPool *pool);

/* Waits until the pool has been shut down and its work is done. False if `timeout_ms` passes first. Called from a
 * task, it waits for all but the tasks that are waiting too, and another thread may serve the queue meanwhile. */
SPRY_API bool spry_pool_wait(SpryPool *pool, uint32_t timeout_ms);

/* Shuts down and waits for the work. Accepts NULL. */
SPRY_API void spry_pool_free(SpryPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryPool, spry_pool_free)

G_END_DECLS

#endif
