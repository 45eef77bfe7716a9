/** @file
 * A bounded thread pool that follows the rule of Java's ThreadPoolExecutor.
 *
 * Below its core size, a pool starts a thread for a task. Otherwise it queues the task. If the queue is full, it starts
 * a thread up to its maximum, and after that it rejects the task.
 *
 * Every function here is safe on any thread. No function of yours is called under the pool's lock. */
#ifndef SPRY_POOL_H
#define SPRY_POOL_H

#include <spry/error.h>
#include <spry/histogram.h>

G_BEGIN_DECLS

/** A pool of threads with a queue of tasks. */
typedef struct SpryPool SpryPool;

/** A unit of work for a pool or a scheduler. */
typedef struct SpryTask SpryTask;

/** A unit of work, which you embed in your own struct and zero first. To wait for work or cancel it, use spry_pool_call
 * instead. */
struct SpryTask {
    /** Does the work on one of the pool's threads. It may free the task only if there is no `finish`. */
    void (*run)(SpryTask *task);
    /** Runs as the pool's last use of the task, once there is room for another. `ran` is false if the rejection policy
     * dropped the task. This optional function must not block, because other tasks may be waiting for the thread. It is
     * not called for a task that is refused or handed back. */
    void (*finish)(SpryTask *task, bool ran);
    /** Links the tasks of a batch, or the tasks that are handed back. */
    SpryTask *next;
    /** Orders the task under SPRY_QUEUE_PRIORITY, where a higher priority goes first. Do not change it once the task is
     * submitted. */
    int32_t priority;
    /** Belongs to the pool. */
    uint64_t reserved[8];
};

/** Sets of defaults for a pool's three sizes and its keep-alive. An option that you set overrides the preset. The
 * values are in docs/defaults.md. */
typedef enum {
    SPRY_POOL_FIXED,           /**< The pool has a thread for each core, and a queue. */
    SPRY_POOL_SINGLE,          /**< The pool has one thread, and a queue. */
    SPRY_POOL_CACHED,          /**< The pool has no queue, starts any number of threads, and reuses them. */
    SPRY_POOL_THREAD_PER_TASK, /**< The pool has no queue, and starts a thread for every task. */
    SPRY_POOL_RECOMMENDED,     /**< The pool has a queue, and starts more threads when that is full. */
} SpryPoolPreset;

/** The orders in which a pool can run its queued tasks. */
typedef enum {
    SPRY_QUEUE_FIFO,     /**< The oldest task runs first. */
    SPRY_QUEUE_PRIORITY, /**< The highest priority runs first, and among equals the oldest task. */
} SpryQueueOrder;

/** What a full pool does with a task. A pool that is shut down always refuses it. */
typedef enum {
    SPRY_REJECT_ABORT,          /**< The pool refuses the task. */
    SPRY_REJECT_DISCARD,        /**< The pool drops the task. */
    SPRY_REJECT_DISCARD_OLDEST, /**< The pool drops the oldest task of the lowest priority, even the new one. */
    SPRY_REJECT_CALLER_RUNS,    /**< The submitting thread runs the task. */
} SpryRejection;

/** The options of spry_pool_new. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_POOL_OPTIONS sets this field. */
    size_t size;
    /** Names the pool in metrics, logs and thread names. */
    const char *name;
    /** Selects the defaults of `core_threads`, `max_threads`, `max_queued` and `keep_alive_ms`. */
    SpryPoolPreset preset;
    /** Sets how many threads stay when they are idle. */
    uint32_t core_threads;
    /** Limits the number of threads. */
    uint32_t max_threads;
    /** Limits the tasks that may wait, and may be SPRY_UNLIMITED. With SPRY_NONE, tasks go straight to a thread. */
    uint32_t max_queued;
    /** Sets how long a thread above the core size may be idle. */
    uint32_t keep_alive_ms;
    /** Selects the order of the queue. */
    SpryQueueOrder order;
    /** Selects what the pool does with a task when it is full. */
    SpryRejection rejection;
    /** Applies your own rejection policy, in place of `rejection`. It runs on the submitting thread, and returns false
     * to refuse the task. If it returns true, it has taken the task and must see that its `finish` is called. */
    bool (*reject)(SpryPool *pool, SpryTask *task, void *data);
    /** Gives a pattern for the threads' names. The first `%d` in it stands for 1, 2 and so on. */
    const char *thread_name;
    /** Sets the size of each thread's stack, in bytes. */
    size_t stack_size;
    /** Runs on each thread before its first task. */
    void (*thread_start)(void *data);
    /** Runs on each thread after its last task. */
    void (*thread_stop)(void *data);
    /** spry passes this pointer to `reject`, `thread_start` and `thread_stop`. The pool borrows it until its work is
     * done. */
    void *data;
    /** Makes the tasks run one at a time in the main loop of this context, so the pool starts no thread. For GLib's
     * default context, pass the result of g_main_context_default. */
    GMainContext *context;
} SpryPoolOptions;

/** Makes a SpryPoolOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_POOL_OPTIONS(...) SPRY_SIZED(SpryPoolOptions, __VA_ARGS__)

/** Makes a pool from a copy of `options`, and starts no thread yet. It returns NULL and sets `error` if an option is
 * invalid. */
SPRY_API SpryPool *spry_pool_new(const SpryPoolOptions *options, GError **error);

/** Starts a pool's core threads now, and not with its first tasks. If the system refuses a thread, it fails and the
 * other threads stay. */
SPRY_API bool spry_pool_prestart(SpryPool *pool, GError **error);

/** Submits a task to a pool, and never waits for room. After SPRY_OK, the pool borrows `task` until it has finished. A
 * rejection policy may finish it before this function returns. A refused task stays the caller's. */
SPRY_API SpryStatus spry_pool_submit(SpryPool *pool, SpryTask *task);

/** Submits the list `*tasks` in order, under one lock while there is room. It stops at the first task that is refused,
 * leaves that task and the rest in `*tasks`, and returns the reason. */
SPRY_API SpryStatus spry_pool_submit_batch(SpryPool *pool, SpryTask **tasks);

/** Changes a pool's sizes, without losing or interrupting a task. It takes the same values as SpryPoolOptions, but zero
 * keeps a size as it is. If the core size and the maximum are equal, giving only one of them changes both. On failure
 * nothing changes. */
SPRY_API bool spry_pool_resize(SpryPool *pool, uint32_t core_threads, uint32_t max_threads, uint32_t max_queued,
                               GError **error);

/** A pool's figures at one instant. `submitted` is the sum of `active`, `queued`, `completed` and `removed`. Later
 * releases may append fields. */
typedef struct {
    size_t size;              /**< SPRY_POOL_STATS sets this field. */
    uint32_t core_threads;    /**< Gives the current core size. Zero means zero here. */
    uint32_t max_threads;     /**< Gives the current limit on threads. */
    uint32_t max_queued;      /**< Gives the current limit on the queue. Zero means zero here. */
    uint32_t threads;         /**< Counts the threads that exist now. */
    uint32_t largest_threads; /**< Gives the most threads that have existed at once. */
    uint32_t active;          /**< Counts the tasks that threads have now. */
    uint64_t queued;          /**< Counts the tasks that are in the queue now. */
    uint64_t reservations; /**< Counts the queue slots held for delayed tasks and for callbacks of calls in flight. */
    uint64_t submitted;    /**< Counts the tasks that the pool has accepted. */
    uint64_t completed;    /**< Counts the tasks that have run. */
    uint64_t removed;      /**< Counts the queued tasks that were dropped, cancelled or handed back. */
    uint64_t rejected;     /**< Counts the tasks that found the pool full or shut down, whatever the policy did. */
    SpryHistogram queue_wait; /**< Holds the times that the completed tasks waited. */
    SpryHistogram run_time;   /**< Holds the times that the completed tasks ran. */
} SpryPoolStats;

/** Initialises a SpryPoolStats, so that spry can fill it. */
#define SPRY_POOL_STATS SPRY_SIZED(SpryPoolStats, )

/** Fills `stats` with a pool's figures. Initialise it with SPRY_POOL_STATS first. */
SPRY_API void spry_pool_stats(SpryPool *pool, SpryPoolStats *stats);

/** Calls `visit` for each pool in the process, including spry's own. If two pools have the same name, the second is
 * called `NAME#2`. */
SPRY_API void spry_pool_stats_each(void (*visit)(const char *name, const SpryPoolStats *stats, void *data), void *data);

/** Makes a pool refuse further tasks. The tasks in its queue still run. */
SPRY_API void spry_pool_shutdown(SpryPool *pool);

/** Makes a pool refuse further tasks, and hands back those that have not started. It returns them as a list, in order.
 * Queued futures fail instead. */
SPRY_API SpryTask *spry_pool_shutdown_now(SpryPool *pool);

/** Waits until a pool has been shut down and its work is done. It returns false if `timeout_ms` passes first. Called
 * from one of the pool's tasks, it waits for all but the tasks that are waiting too, and another thread may serve the
 * queue meanwhile. */
SPRY_API bool spry_pool_wait(SpryPool *pool, uint32_t timeout_ms);

/** Shuts a pool down, waits for its work, and frees it. It accepts NULL. */
SPRY_API void spry_pool_free(SpryPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryPool, spry_pool_free)

G_END_DECLS

#endif
