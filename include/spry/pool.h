/* A thread pool that follows the rule of Java's ThreadPoolExecutor: below the core size, start a thread; else queue;
 * if the queue is full, start a thread up to the maximum; else reject. Every function is safe on any thread, and no
 * function of yours is called under the pool's lock. */
#ifndef SPRY_POOL_H
#define SPRY_POOL_H

#include <spry/error.h>
#include <spry/histogram.h>

G_BEGIN_DECLS

typedef struct SpryPool SpryPool;

/* A unit of work, which the submitter embeds in its own struct and zeroes first. To wait for work or cancel it, see
 * <spry/future.h>. */
typedef struct SpryTask SpryTask;
struct SpryTask {
    /* Runs on a worker. It may free the task only if there is no `finish`. */
    void (*run)(SpryTask *task);
    /* Optional. The pool's last use of the task, once its place in the pool is free again; `ran` is false if the
     * rejection policy dropped it. Must not block: other tasks may be waiting for this worker. Not called for a task
     * that is refused or handed back. */
    void (*finish)(SpryTask *task, bool ran);
    SpryTask *next;       /* Links a batch, or the tasks that are handed back. */
    int32_t priority;     /* Under SPRY_QUEUE_PRIORITY, the higher goes first. Fixed once submitted. */
    uint64_t reserved[8]; /* The pool's. */
};

/* Defaults for the three sizes and the keep-alive. An option that is set wins. */
typedef enum {
    SPRY_POOL_FIXED,           /* A thread for each core that the process may use, and a queue of 1000. */
    SPRY_POOL_SINGLE,          /* One thread, and a queue of 1000. */
    SPRY_POOL_CACHED,          /* No queue. Any number of threads, each kept for 60 s. */
    SPRY_POOL_THREAD_PER_TASK, /* No queue. Any number of threads, none of them used twice. */
    SPRY_POOL_RECOMMENDED,     /* Two threads for each core but at most 100, a queue of 1000, then up to 100 threads. */
} SpryPoolPreset;

typedef enum {
    SPRY_QUEUE_FIFO,
    SPRY_QUEUE_PRIORITY, /* The highest priority first, and of equal ones the oldest. */
} SpryQueueOrder;

/* What a full pool does with a task. A pool that is shut down always refuses it. */
typedef enum {
    SPRY_REJECT_ABORT,          /* Refuses it. */
    SPRY_REJECT_DISCARD,        /* Drops it. */
    SPRY_REJECT_DISCARD_OLDEST, /* Drops the oldest task of the lowest priority, be it queued or the new one. */
    SPRY_REJECT_CALLER_RUNS,    /* Runs it on the submitting thread. */
} SpryRejection;

typedef struct {
    size_t size;            /* Set by SPRY_POOL_OPTIONS. */
    const char *name;       /* Default: "spry-pool". */
    SpryPoolPreset preset;  /* Default: SPRY_POOL_FIXED, to which the next four defaults belong. */
    uint32_t core_threads;  /* Threads that stay when idle. Default: max_threads. */
    uint32_t max_threads;   /* Default: core_threads, or else the cores that the process may use. */
    uint32_t max_queued;    /* Default: 1000. SPRY_NONE hands tasks straight to a thread. May be SPRY_UNLIMITED. */
    uint32_t keep_alive_ms; /* How long a thread above the core size stays idle. Default: 60 s. */
    SpryQueueOrder order;
    SpryRejection rejection;
    /* Your own policy, in place of `rejection`, called on the submitting thread. Returns false to refuse the task, or
     * true to take it, and then sees that its `finish` is called. */
    bool (*reject)(SpryPool *pool, SpryTask *task, void *data);

    const char *thread_name;          /* Its first "%d" stands for 1, 2 and so on. Default: `name`, then "-%d". */
    size_t stack_size;                /* In bytes. Default: the system's. */
    void (*thread_start)(void *data); /* On each thread, before its first task. */
    void (*thread_stop)(void *data);  /* On each thread, after its last. */
    void *data;                       /* For the three functions. Borrowed until the pool's work is done. */

    /* Optional. The tasks run one at a time in the main loop of this context, and the pool starts no thread. The
     * default context is g_main_context_default(). */
    GMainContext *context;
} SpryPoolOptions;
#define SPRY_POOL_OPTIONS(...) SPRY_SIZED(SpryPoolOptions, __VA_ARGS__)

/* Copies `options`. Starts no thread. NULL with `error` set if an option is invalid. */
SPRY_API SpryPool *spry_pool_new(const SpryPoolOptions *options, GError **error);

/* Starts the core threads now, where otherwise the first tasks would. If the system refuses one, the others stay. */
SPRY_API bool spry_pool_prestart(SpryPool *pool, GError **error);

/* Never waits for room. After SPRY_OK, `task` is borrowed until it has finished, which a rejection policy may bring
 * about before this returns. A refused task stays the caller's. */
SPRY_API SpryStatus spry_pool_submit(SpryPool *pool, SpryTask *task);

/* Submits the list `*tasks` in order, under one lock while there is room. Stops at the first task that is refused,
 * leaves it and the rest in `*tasks`, and returns why. */
SPRY_API SpryStatus spry_pool_submit_batch(SpryPool *pool, SpryTask **tasks);

/* Takes the values that the options take, but zero keeps a size as it is; and if core and maximum are equal, giving
 * just one of them moves both. No task is lost or interrupted. On an error nothing changes. */
SPRY_API bool spry_pool_resize(SpryPool *pool, uint32_t core_threads, uint32_t max_threads, uint32_t max_queued,
                               GError **error);

/* The figures of one instant, so submitted = active + queued + completed + removed. Later releases append fields. */
typedef struct {
    size_t size;                                    /* Set by SPRY_POOL_STATS. */
    uint32_t core_threads, max_threads, max_queued; /* As they are now. Here zero means zero. */
    uint32_t threads, largest_threads;
    uint32_t active; /* Tasks that a thread has taken. */
    uint64_t queued;
    uint64_t reservations; /* Places held for tasks to come: delayed ones, and the callbacks of calls in flight. */
    uint64_t submitted;    /* Tasks that were given a place. */
    uint64_t completed;
    uint64_t removed;                   /* From the queue, without running: dropped, cancelled or handed back. */
    uint64_t rejected;                  /* Tasks that found the pool full or shut down, whatever the policy then did. */
    SpryHistogram queue_wait, run_time; /* Of the completed tasks. */
} SpryPoolStats;
#define SPRY_POOL_STATS SPRY_SIZED(SpryPoolStats, )

/* Fills `stats`, which starts as SPRY_POOL_STATS. */
SPRY_API void spry_pool_stats(SpryPool *pool, SpryPoolStats *stats);

/* Calls `visit` for each pool of the process, spry's own included. Of pools with one name, the second is "NAME#2". */
SPRY_API void spry_pool_stats_each(void (*visit)(const char *name, const SpryPoolStats *stats, void *data), void *data);

/* Refuses new tasks. Those in the queue still run. */
SPRY_API void spry_pool_shutdown(SpryPool *pool);

/* Refuses new tasks, and hands back the list of those that have not started, in order. Queued futures fail instead. */
SPRY_API SpryTask *spry_pool_shutdown_now(SpryPool *pool);

/* Waits until the pool has been shut down and its work is done. False if `timeout_ms` passes first. Called from a
 * task, it waits for all but the tasks that are waiting too, and another thread may serve the queue meanwhile. */
SPRY_API bool spry_pool_wait(SpryPool *pool, uint32_t timeout_ms);

/* Shuts down and waits for the work. Accepts NULL. */
SPRY_API void spry_pool_free(SpryPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryPool, spry_pool_free)

G_END_DECLS

#endif
