/* A pool's figures. */
#include "pool/registry.h"
#include "pool/state.h"

#include <string.h>

void spry_pool_stats(SpryPool *pool, SpryPoolStats *stats) {
    g_return_if_fail(pool && stats && stats->size >= sizeof stats->size);
    pthread_mutex_lock(&pool->lock);
    size_t taken = pool->admitted - pool->reserved;
    SpryPoolStats now = {
        .size = stats->size,
        .core_threads = pool->settings.core_threads,
        .max_threads = pool->settings.max_threads,
        .max_queued = pool->settings.max_queued,
        .threads = pool->threads,
        .largest_threads = pool->largest_threads,
        .active = (uint32_t)(taken - spry_pool_waiting(pool)),
        .queued = spry_pool_waiting(pool),
        .reservations = pool->reserved - pool->stock,
        .submitted = pool->submitted,
        .completed = pool->run_time.count,
        .removed = pool->removed,
        .rejected = pool->rejected,
        .queue_wait = pool->queue_wait,
        .run_time = pool->run_time,
    };
    pthread_mutex_unlock(&pool->lock);
    memcpy(stats, &now, MIN(now.size, sizeof now));
}

typedef struct {
    void (*visit)(const char *name, const SpryPoolStats *stats, void *data);
    void *data;
} StatsVisitor;

static void pass_stats(SpryPool *pool, const char *label, void *data) {
    const StatsVisitor *visitor = data;
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(pool, &stats);
    visitor->visit(label, &stats, visitor->data);
}

void spry_pool_stats_each(void (*visit)(const char *name, const SpryPoolStats *stats, void *data), void *data) {
    g_return_if_fail(visit);
    spry_pool_each(pass_stats, &(StatsVisitor){ visit, data });
}
