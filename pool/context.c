#include "pool/context.h"

#include "pool/lifetime.h"
#include "pool/state.h"

#include <signal.h>
#include <unistd.h>

#define TURN SPRY_MS /* Then the context's other sources have theirs. */
/* A thread cannot wait for a context and a condition at once, so it looks at the second this often. */
#define QUICK_POLL SPRY_MS
#define SLOW_POLL (100 * SPRY_MS)

typedef struct {
    GSource source;
    SpryTakeTurn take_turn;
    _Atomic pid_t thread; /* The context's, or 0 if that is not known yet. */
} PoolSource;

static _Thread_local bool is_in_exit;

static PoolSource *source_of(const SpryPool *pool) {
    return (PoolSource *)pool->source;
}

static gboolean take_turn(void *data) {
    SpryPool *pool = data;
    pthread_mutex_lock(&pool->lock); /* The first turn may come before spry_context_attach has returned. */
    source_of(pool)->thread = gettid();
    pthread_mutex_unlock(&pool->lock);
    source_of(pool)->take_turn(pool, spry_now() + TURN);
    return G_SOURCE_CONTINUE;
}

static gboolean dispatch(GSource *source G_GNUC_UNUSED, GSourceFunc callback, void *data) {
    return callback(data);
}

/* It starts as ready, and so learns which thread runs the context even if no task comes. */
void spry_context_attach(SpryPool *pool, SpryTakeTurn take) {
    static GSourceFuncs functions = { .dispatch = dispatch };
    g_autoptr(GMainContext) usual = g_main_context_ref_thread_default();
    pthread_mutex_lock(&pool->lock);
    pool->threads = pool->largest_threads = 1;
    pool->source = g_source_new(&functions, sizeof(PoolSource));
    source_of(pool)->take_turn = take;
    source_of(pool)->thread = usual == pool->settings.context ? gettid() : 0;
    g_source_set_name(pool->source, pool->settings.name);
    g_source_set_callback(pool->source, take_turn, spry_pool_ref(pool), (GDestroyNotify)spry_pool_unref);
    g_source_set_ready_time(pool->source, 0);
    pool->source_state = SPRY_SOURCE_READY;
    g_source_attach(pool->source, pool->settings.context);
    pthread_mutex_unlock(&pool->lock);
}

/* GLib calls nothing of ours under a context's lock, so that may be taken under the pool's. */
void spry_context_follow(SpryPool *pool) {
    SprySourceState state = spry_pool_has_run_dry(pool) ? SPRY_SOURCE_GONE
                            : spry_pool_waiting(pool)   ? SPRY_SOURCE_READY
                                                        : SPRY_SOURCE_IDLE;
    if (state == pool->source_state)
        return;
    pool->source_state = state;
    if (state == SPRY_SOURCE_GONE)
        g_source_destroy(pool->source);
    else
        g_source_set_ready_time(pool->source, state == SPRY_SOURCE_READY ? 0 : -1);
}

/* Waiting. */

/* A context whose thread has ended is anybody's. After true, the caller releases it. */
static bool acquire_if_own(SpryPool *pool) {
    pid_t thread = source_of(pool)->thread;
    bool is_own = thread == gettid() || (thread && tgkill(getpid(), thread, 0) != 0);
    return is_own && g_main_context_acquire(pool->settings.context);
}

/* Says whether there were any. It bypasses the source, which GLib blocks if the wait is inside a task. */
static bool run_tasks(SpryPool *pool) {
    bool has_tasks = pool->source_state == SPRY_SOURCE_READY;
    if (has_tasks)
        take_turn(pool);
    return has_tasks;
}

static gboolean end_iteration(void *data G_GNUC_UNUSED) {
    return G_SOURCE_REMOVE;
}

static void iterate(GMainContext *context, SpryTime until) {
    g_autoptr(GSource) timer = g_timeout_source_new(spry_ms_until(until));
    g_source_set_callback(timer, end_iteration, NULL, NULL);
    g_source_attach(timer, context);
    g_main_context_iteration(context, true);
    g_source_destroy(timer);
}

static bool wait_beside(SpryPool *const *pools, guint count, bool with_all_sources, pthread_cond_t *cond,
                        pthread_mutex_t *lock, SpryTime deadline) {
    SpryTime now = spry_now();
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (guint i = 0; now < deadline && i < count; i++)
        if (acquire_if_own(pools[i]))
            g_ptr_array_add(own, pools[i]);
    if (!own->len) {
        spry_cond_wait_until(cond, lock, count ? MIN(deadline, now + SLOW_POLL) : deadline);
        return spry_now() < deadline;
    }

    pthread_mutex_unlock(lock);
    bool has_run = false;
    for (guint i = 0; i < own->len; i++) {
        SpryPool *pool = own->pdata[i];
        has_run |= run_tasks(pool);
        SpryTime patience = has_run ? 0 : own->len == 1 && deadline == SPRY_NEVER ? SLOW_POLL : QUICK_POLL;
        if (with_all_sources)
            iterate(pool->settings.context, now + patience);
        g_main_context_release(pool->settings.context);
    }
    if (!has_run && !with_all_sources)
        g_usleep(QUICK_POLL / 1000);
    pthread_mutex_lock(lock);
    return spry_now() < deadline;
}

bool spry_context_wait_for(SpryPool *pool, pthread_cond_t *cond, pthread_mutex_t *lock, SpryTime deadline) {
    return wait_beside(&pool, pool && pool->source, false, cond, lock, deadline);
}

bool spry_contexts_wait(pthread_cond_t *cond, pthread_mutex_t *lock, SpryTime deadline) {
    g_autoptr(GPtrArray) pools = spry_pools_ref_all();
    g_ptr_array_set_free_func(pools, (GDestroyNotify)spry_pool_unref);
    for (guint i = pools->len; i-- > 0;)
        if (((SpryPool *)pools->pdata[i])->source_state == SPRY_SOURCE_NONE)
            g_ptr_array_remove_index(pools, i);
    return wait_beside((SpryPool *const *)pools->pdata, pools->len, !is_in_exit, cond, lock, deadline);
}

void spry_contexts_pause(SpryTime time) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    spry_contexts_wait(&never, &lock, spry_now() + time);
    pthread_mutex_unlock(&lock);
}

void spry_contexts_note_exit(void) {
    is_in_exit = true;
}
