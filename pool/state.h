/* A pool's state. Whoever changes it leaves through spry_pool_unlock. No code of the user's runs under the lock. */
#ifndef SPRY_POOL_STATE_H
#define SPRY_POOL_STATE_H

#include "base/hint.h"
#include "base/histogram.h"
#include "pool/queue.h"

#include <stdatomic.h>

typedef enum {
    SPRY_SOURCE_NONE, /* The pool has no context. */
    SPRY_SOURCE_IDLE,
    SPRY_SOURCE_READY,
    SPRY_SOURCE_GONE, /* The pool has run dry. */
} SprySourceState;

struct SpryPool {
    pthread_mutex_t lock;
    SpryTaskQueue queue;
    SpryShares shares;
    SpryTaskQueue standby;    /* Calls that must run, and wait for a place. Their connections bound them. */
    SpryTaskQueue over_share; /* More of them, whose method had all its places. They must not hold up the others. */
    GQueue parked;            /* Of idle workers. The head parked last, and has the warmest stack. */
    GQueue batches;           /* Those that are open, oldest first. */
    size_t booked;            /* Their calls, less one for each. */
    uint32_t waking;          /* Workers that have been woken and have not looked at the queue yet. */
    bool shut_down;
    bool has_lost_threads; /* Set only in a forked child, while that has one thread. */
    GSource *source;       /* Its place in `settings.context`, which stands for its one thread. Constant. */
    _Atomic SprySourceState source_state;
    size_t admitted; /* Places taken: by tasks that run, tasks in the queue, and reservations. */
    size_t reserved;
    uint64_t submitted, removed, rejected;
    bool has_had_users_tasks; /* Then exit waits for it. */
    atomic_uint finishing;    /* Users' tasks that have given up their places, and are in `finish`. */

    uint32_t threads;      /* Those that serve the queue. */
    uint32_t starting;     /* Those that are being made, with the lock given up. */
    uint32_t aside;        /* Those of them that wait for the pool itself or are in the shutdown, and take no task. */
    uint32_t living;       /* With those that have left, but are still in a `finish` or in the stop hook. */
    uint32_t living_aside; /* As `aside`, of the living. */
    uint32_t in_shutdown;  /* Those of them that are in the shutdown. */
    uint32_t largest_threads;
    uint64_t threads_named; /* The number of the latest. */
    GError *start_failure;  /* Why a thread did not start since the lock was taken. */
    pthread_cond_t settled; /* Broadcast when the work may be done. */

    SpryPoolOptions settings; /* Owns its names and its context. Only the three sizes change. */
    atomic_uint references;   /* Each worker holds one. */
    GList registered;         /* Under the lock of the list of all pools. */
    SpryHistogram queue_wait, run_time;

    SpryLineGap gap;
    atomic_size_t
        stock; /* Those of `reserved` that nobody has asked for yet. Any thread may take one, without the lock. */
};

/* Before anything that counts on the places being exact, or gone. */
static inline void spry_pool_return_stock(SpryPool *pool) {
    size_t places = atomic_exchange(&pool->stock, 0);
    pool->reserved -= places;
    pool->admitted -= places;
}

static inline size_t spry_pool_waiting(const SpryPool *pool) {
    return pool->queue.length + pool->shares.all.waiting + pool->booked;
}

/* Whether a task is queued or is still to come. */
static inline bool spry_pool_has_backlog(const SpryPool *pool) {
    return spry_pool_waiting(pool) || pool->reserved || pool->standby.length || pool->over_share.length
           || pool->starting;
}

static inline bool spry_pool_has_run_dry(const SpryPool *pool) {
    return pool->shut_down && !spry_pool_has_backlog(pool);
}

/* How many tasks the pool holds when it has `threads`, whether they are busy, parked or waking. */
static inline uint64_t spry_pool_places(const SpryPool *pool, uint32_t threads) {
    if (pool->settings.max_queued == SPRY_UNLIMITED)
        return UINT64_MAX;
    return (uint64_t)MIN(threads, pool->settings.max_threads) + pool->settings.max_queued;
}

static inline bool spry_pool_has_room(const SpryPool *pool) {
    return pool->threads && pool->admitted < spry_pool_places(pool, pool->threads);
}

/* After a change of the sizes or the threads. Threads beyond the core are made only for a full queue, so with a queue
 * they count only once they are there. */
static inline void spry_pool_resize_shares(SpryPool *pool) {
    const SpryPoolOptions *sizes = &pool->settings;
    uint32_t made = CLAMP(pool->threads, MAX(sizes->core_threads, 1), sizes->max_threads);
    spry_shares_resize(&pool->shares, sizes->max_queued ? made : sizes->max_threads, sizes->max_queued);
}

static inline void spry_pool_record_times(SpryPool *pool, SpryTime submitted, SpryTime started, SpryTime ended) {
    spry_histogram_record(&pool->queue_wait, started - submitted);
    spry_histogram_record(&pool->run_time, ended - started);
}

/* Frees the place of a call that has run. */
static inline void spry_pool_end_call(SpryPool *pool, SpryTask *call) {
    spry_pool_record_times(pool, spry_task_submitted(call), spry_task_started(call), spry_task_ended(call));
    spry_shares_end(&pool->shares, spry_task_ticket(call), spry_task_ended(call) - spry_task_started(call));
    pool->admitted--;
}

/* Before the shares are asked. */
static inline void spry_pool_count_others(SpryPool *pool) {
    if (G_UNLIKELY(pool->has_had_users_tasks))
        spry_shares_note_others(&pool->shares, (uint32_t)(pool->admitted - pool->reserved - spry_pool_waiting(pool))
                                                   - pool->shares.all.running);
}

#endif
