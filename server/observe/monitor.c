#include "server/observe/monitor.h"

#include "base/log.h"
#include "net/loop/loops.h"
#include "pool/registry.h"
#include "server/observe/diagnosis.h"
#include "server/observe/runners.h"

#define INTERVAL (250 * SPRY_MS)
#define BETWEEN_WARNINGS (10 * SPRY_SECOND)

enum {
    WINDOW = 8, /* The looks that a diagnosis covers. */
};

typedef struct {
    uint64_t finished, rejected;
    double wait_ns, run_ns;
} PoolTotals;

typedef struct {
    SpryPool *pool;
    char *label;
    PoolTotals past[WINDOW];
    unsigned full; /* A bit for each look, the lowest for the latest: whether tasks were waiting or being rejected. */
    SpryMethodName busiest;
    SpryTime quiet_until;
} WatchedPool;

typedef struct {
    SpryHoldVitals latest;
    SpryTime seen_at, quiet_until;
} WatchedHold;

typedef struct {
    uint64_t refused_connections, out_of_buffers;
} ServerTotals;

/* The acceptor thread's, but for the last part. */
struct SpryMonitor {
    SpryStats *stats;
    SpryLoop *own_loop;
    SpryTimer timer;
    unsigned looks;
    GArray *pools; /* WatchedPool */
    WatchedHold loop, worker;
    ServerTotals past[WINDOW];

    pthread_mutex_t lock; /* Guards the rest. */
    SpryCondition condition;
    GString *diagnosis;
};

static SpryMethodName name_of(const SpryRoute *route) {
    return (SpryMethodName){ route->service->name, route->method->name };
}

/* Whether at least `needed` of the last `looks` found the pool full. A queue that is near its limit comes and goes. */
static bool was_full(const WatchedPool *watched, int needed, int looks) {
    return __builtin_popcount(watched->full & ((1U << looks) - 1)) >= needed;
}

static uint32_t find_busiest(WatchedPool *watched, const SpryRouter *router, const SpryRunning *running) {
    uint32_t most = 0;
    for (guint i = 0; i < router->by_index->len; i++) {
        if (running[i].threads > most && spry_router_at(router, i)->pool == watched->pool) {
            most = running[i].threads;
            watched->busiest = name_of(spry_router_at(router, i));
        }
    }
    return most;
}

static SpryPoolVitals look_at_pool(SpryMonitor *monitor, WatchedPool *watched, const SpryRunning *running) {
    SpryPoolStats stats = SPRY_POOL_STATS;
    spry_pool_stats(watched->pool, &stats);
    PoolTotals now = { stats.completed, stats.rejected, stats.queue_wait.sum_ns, stats.run_time.sum_ns };
    for (size_t i = 0; i < WINDOW && !monitor->looks; i++)
        watched->past[i] = now;
    PoolTotals oldest = watched->past[monitor->looks % WINDOW], last = watched->past[(monitor->looks - 1) % WINDOW];
    watched->past[monitor->looks % WINDOW] = now;
    watched->full =
        watched->full << 1 | ((stats.queued && stats.active >= stats.threads) || now.rejected > last.rejected);

    bool is_saturated = was_full(watched, 3, 4);
    g_clear_pointer(&watched->label, g_free);
    if (is_saturated && watched->pool != monitor->stats->config->settings.pool)
        watched->label = spry_pool_label(watched->pool);
    uint32_t in_busiest = find_busiest(watched, &monitor->stats->config->router, running);
    return (SpryPoolVitals){
        .name = watched->label,
        .is_saturated = is_saturated,
        .busy = stats.active,
        .workers = stats.queued ? MIN(stats.threads, stats.max_threads) : stats.max_threads,
        .queued = stats.queued,
        .busiest = watched->busiest,
        .in_busiest = in_busiest,
        .finished = now.finished - oldest.finished,
        .rejected = now.rejected - oldest.rejected,
        .wait_ns = now.wait_ns - oldest.wait_ns,
        .run_ns = now.run_ns - oldest.run_ns,
    };
}

static void keep_longest(SpryHoldVitals *longest, const SpryRoute *route, SpryTime time) {
    if (time > longest->time)
        *longest = (SpryHoldVitals){ name_of(route), time };
}

/* Of the inline handlers or of the others: those that are running, and those that have ended since the last look. */
static SpryHoldVitals longest_hold(SpryStats *stats, const SpryRunning *running, bool is_inline) {
    const SpryTally *any = &stats->tallies[0];
    SpryHoldVitals longest = { .time = 0 };
    for (guint i = 0; i < stats->config->router.by_index->len; i++) {
        const SpryRoute *route = spry_router_at(&stats->config->router, i);
        if (route->is_inline == is_inline && running[i].longest >= (is_inline ? SPRY_STALL : any->worker_limit))
            keep_longest(&longest, route, running[i].longest);
    }
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++) {
        SpryTally *tally = &stats->tallies[i];
        SpryHold hold = atomic_exchange(is_inline ? &tally->loop_hold : &tally->worker_hold, (SpryHold){ 0 });
        if (hold.ms)
            keep_longest(&longest, spry_router_at(&stats->config->router, hold.route), hold.ms * SPRY_MS);
    }
    return longest;
}

/* Returns the longest that a loop has left its last probe waiting. */
static SpryTime probe_loops(SpryStats *stats, SpryTime now) {
    SpryTime longest = 0;
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++) {
        SpryTime stall = spry_tally_stall(&stats->tallies[i], now);
        longest = MAX(longest, stall);
        spry_tally_probe(&stats->tallies[i], stats->config->settings.loops->loops[i], now);
    }
    return longest;
}

static bool may_warn(SpryTime *quiet_until, SpryTime now) {
    if (now < *quiet_until)
        return false;
    *quiet_until = now + BETWEEN_WARNINGS;
    return true;
}

/* Warns of a hold that a handler caused. Returns the latest one, as long as the diagnosis covers that. */
static SpryHoldVitals follow_hold(WatchedHold *watched, SpryHoldVitals hold, SpryTime now,
                                  void (*describe)(const SpryHoldVitals *hold, GString *text)) {
    if (hold.time) {
        watched->latest = hold;
        watched->seen_at = now;
    }
    if (hold.by.method && may_warn(&watched->quiet_until, now)) {
        g_autoptr(GString) text = g_string_new(NULL);
        describe(&hold, text);
        spry_warn("%s", text->str);
    }
    return now - watched->seen_at < WINDOW * INTERVAL ? watched->latest : (SpryHoldVitals){ .time = 0 };
}

static void look_at_limits(SpryMonitor *monitor, SpryVitals *vitals) {
    const SpryStats *stats = monitor->stats;
    ServerTotals now = { stats->refused, 0 }, *oldest = &monitor->past[monitor->looks % WINDOW];
    for (uint32_t i = 0; i < stats->config->settings.io_threads; i++)
        now.out_of_buffers += stats->tallies[i].out_of_buffers;
    vitals->refused_connections = now.refused_connections - oldest->refused_connections;
    vitals->is_short_of_buffers = now.out_of_buffers > oldest->out_of_buffers;
    *oldest = now;
}

static void look(SpryMonitor *monitor) {
    SpryStats *stats = monitor->stats;
    SpryTime now = spry_now();
    g_autofree SpryRunning *running = spry_runners_survey(&stats->config->router);
    g_autofree SpryPoolVitals *pools = g_new(SpryPoolVitals, monitor->pools->len);
    SpryVitals vitals = { .pools = pools, .pool_count = monitor->pools->len };
    for (guint i = 0; i < monitor->pools->len; i++) {
        WatchedPool *watched = &g_array_index(monitor->pools, WatchedPool, i);
        pools[i] = look_at_pool(monitor, watched, running);
        if (pools[i].is_saturated && was_full(watched, 12, 16) && may_warn(&watched->quiet_until, now)) {
            g_autoptr(GString) text = g_string_new(NULL);
            spry_describe_saturation(&pools[i], text);
            spry_warn("%s", text->str);
        }
    }

    SpryHoldVitals loop = longest_hold(stats, running, true);
    SpryTime stall = probe_loops(stats, now);
    if (!loop.time && stall >= SPRY_STALL)
        loop.time = stall;
    vitals.loop = follow_hold(&monitor->loop, loop, now, spry_describe_stall);
    vitals.worker = follow_hold(&monitor->worker, longest_hold(stats, running, false), now, spry_describe_slow_handler);
    look_at_limits(monitor, &vitals);
    monitor->looks++;

    pthread_mutex_lock(&monitor->lock);
    monitor->condition = spry_diagnose(&vitals, g_string_truncate(monitor->diagnosis, 0));
    pthread_mutex_unlock(&monitor->lock);
}

static void on_timer(SpryTimer *timer) {
    look(SPRY_CONTAINER_OF(timer, SpryMonitor, timer));
    spry_timer_set(timer, timer->loop->now + INTERVAL);
}

static void begin(void *data) {
    SpryMonitor *monitor = data;
    spry_timer_init(&monitor->timer, spry_loop_current(), on_timer);
    spry_timer_set(&monitor->timer, monitor->timer.loop->now + INTERVAL);
}

static void watch_pool(SpryMonitor *monitor, SpryPool *pool) {
    for (guint i = 0; i < monitor->pools->len; i++)
        if (g_array_index(monitor->pools, WatchedPool, i).pool == pool)
            return;
    g_array_append_vals(monitor->pools, &(WatchedPool){ .pool = pool }, 1);
}

SpryMonitor *spry_monitor_start(SpryStats *stats, SpryLoop *loop) {
    SpryMonitor *monitor = g_new(SpryMonitor, 1);
    *monitor = (SpryMonitor){
        .stats = stats,
        .own_loop = loop,
        .pools = g_array_new(false, false, sizeof(WatchedPool)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .diagnosis = g_string_new(NULL),
    };
    for (guint i = 0; i < stats->config->router.by_index->len; i++)
        if (spry_router_at(&stats->config->router, i)->pool)
            watch_pool(monitor, spry_router_at(&stats->config->router, i)->pool);
    look(monitor);
    spry_loop_call(loop, begin, monitor);
    return monitor;
}

static void end(void *monitor) {
    spry_timer_set(&((SpryMonitor *)monitor)->timer, SPRY_NEVER);
}

void spry_monitor_stop(SpryMonitor *monitor) {
    spry_loop_call(monitor->own_loop, end, monitor);
}

void spry_monitor_free(SpryMonitor *monitor) {
    if (!monitor)
        return;
    for (guint i = 0; i < monitor->pools->len; i++)
        g_free(g_array_index(monitor->pools, WatchedPool, i).label);
    g_array_unref(monitor->pools);
    g_string_free(monitor->diagnosis, true);
    g_free(monitor);
}

SpryCondition spry_monitor_diagnose(SpryMonitor *monitor, GString *text) {
    pthread_mutex_lock(&monitor->lock);
    SpryCondition condition = monitor->condition;
    g_string_append(text, monitor->diagnosis->str);
    pthread_mutex_unlock(&monitor->lock);
    return condition;
}
