#include "server/observe/monitor.h"

#include "base/log.h"
#include "base/reclaim.h"
#include "net/loop/loops.h"
#include "server/observe/forgotten.h"
#include "server/observe/judge.h"
#include "server/observe/sampler.h"

/* The acceptor thread's, but for the last part. */
struct SpryMonitor {
    SpryStats *stats;
    SpryLoop *own_loop;
    SpryTimer timer;
    GPtrArray *pools; /* Those that run handlers. */
    SpryJudge *judge;
    SpryForgotten forgotten;

    pthread_mutex_t lock; /* Guards the rest. */
    SpryCondition condition;
    GString *diagnosis;
};

static void look(SpryMonitor *monitor) {
    SpryTime now = spry_now();
    SprySample sample = spry_sample_take(monitor->stats, monitor->pools, now);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    char *forgotten = spry_forgotten_look(&monitor->forgotten, monitor->stats, &sample, now);
    if (forgotten)
        g_ptr_array_add(warnings, forgotten);
    SpryCondition condition = spry_judge(monitor->judge, sample, now, text, warnings);

    pthread_mutex_lock(&monitor->lock);
    monitor->condition = condition;
    g_string_assign(monitor->diagnosis, text->str);
    pthread_mutex_unlock(&monitor->lock);
    for (guint i = 0; i < warnings->len; i++)
        spry_warn("%s", (const char *)warnings->pdata[i]);
}

static void on_timer(SpryTimer *timer) {
    look(SPRY_CONTAINER_OF(timer, SpryMonitor, timer));
    spry_reclaim_memory(timer->loop->now);
    spry_timer_set(timer, timer->loop->now + SPRY_LOOK_INTERVAL);
}

static void begin(void *data) {
    SpryMonitor *monitor = data;
    spry_timer_init(&monitor->timer, spry_loop_current(), on_timer);
    spry_timer_set(&monitor->timer, monitor->timer.loop->now + SPRY_LOOK_INTERVAL);
}

SpryMonitor *spry_monitor_start(SpryStats *stats, SpryLoop *loop) {
    SpryMonitor *monitor = g_new(SpryMonitor, 1);
    *monitor = (SpryMonitor){
        .stats = stats,
        .own_loop = loop,
        .pools = g_ptr_array_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .diagnosis = g_string_new(NULL),
    };
    for (guint i = 0; i < stats->config->router.by_index->len; i++) {
        SpryPool *pool = spry_router_at(&stats->config->router, i)->pool;
        if (pool && !g_ptr_array_find(monitor->pools, pool, NULL))
            g_ptr_array_add(monitor->pools, pool);
    }
    monitor->judge = spry_judge_new(monitor->pools->len, spry_after(0, stats->config->settings.slow_handler_ms));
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
    spry_judge_free(monitor->judge);
    g_ptr_array_unref(monitor->pools);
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
