/* The list holds no reference, so a pool in it may be on its way out. Its lock is never held with a pool's. */
#include "pool/lifetime.h"

#include "pool/state.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue pools;

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

/* A pool that had threads is shut down and empty in the child: the tasks are the parent's to run, and one of its
 * threads may hold the lock. */
static void forget_threads(SpryPool *pool) {
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->settled, NULL);
    if (!pool->living && !pool->starting && !pool->admitted)
        return;
    pool->shut_down = pool->has_lost_threads = true;
    pool->admitted = pool->reserved = pool->booked = 0;
    spry_queue_init(&pool->queue, false);
    spry_queue_init(&pool->standby, false);
    spry_queue_init(&pool->over_share, false);
    pool->shares.all = (SpryShare){ 0 };
    pool->threads = pool->starting = pool->aside = pool->living = pool->living_aside = pool->in_shutdown = 0;
    g_queue_init(&pool->parked);
    g_queue_init(&pool->batches);
}

static void after_fork_in_child(void) {
    for (GList *link = pools.head; link; link = link->next)
        forget_threads(link->data);
    pthread_mutex_unlock(&lock);
}

/* The earliest handlers lock last, as they must here: pools are made under other locks that a fork takes. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool spry_pool_has_lost_threads(const SpryPool *pool) {
    return pool->has_lost_threads;
}

static void enlist(SpryPool *pool) {
    pool->registered.data = pool;
    pthread_mutex_lock(&lock);
    g_queue_push_tail_link(&pools, &pool->registered);
    pthread_mutex_unlock(&lock);
}

static void delist(SpryPool *pool) {
    pthread_mutex_lock(&lock);
    g_queue_unlink(&pools, &pool->registered);
    pthread_mutex_unlock(&lock);
}

SpryPool *spry_pool_create(SpryPoolOptions settings) {
    settings.name = g_strdup(settings.name);
    settings.thread_name = g_strdup(settings.thread_name);
    if (settings.context)
        g_main_context_ref(settings.context);
    SpryPool *pool = g_new(SpryPool, 1);
    *pool = (SpryPool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .settled = PTHREAD_COND_INITIALIZER,
        .settings = settings,
        .references = 1,
    };
    spry_queue_init(&pool->queue, settings.order == SPRY_QUEUE_PRIORITY);
    spry_pool_resize_shares(pool);
    enlist(pool);
    return pool;
}

SpryPool *spry_pool_ref(SpryPool *pool) {
    atomic_fetch_add(&pool->references, 1);
    return pool;
}

void spry_pool_unref(SpryPool *pool) {
    if (atomic_fetch_sub(&pool->references, 1) != 1)
        return;
    delist(pool);
    g_clear_pointer(&pool->source, g_source_unref);
    g_clear_pointer(&pool->settings.context, g_main_context_unref);
    spry_queue_clear(&pool->queue);
    spry_shares_clear(&pool->shares);
    pthread_cond_destroy(&pool->settled);
    pthread_mutex_destroy(&pool->lock);
    g_free((char *)pool->settings.name);
    g_free((char *)pool->settings.thread_name);
    g_free(pool);
}

static bool ref_unless_dying(SpryPool *pool) {
    unsigned references = atomic_load(&pool->references);
    while (references && !atomic_compare_exchange_weak(&pool->references, &references, references + 1))
        continue;
    return references;
}

GPtrArray *spry_pools_ref_all(void) {
    GPtrArray *all = g_ptr_array_new();
    pthread_mutex_lock(&lock);
    for (GList *link = pools.head; link; link = link->next)
        if (!spry_pool_has_lost_threads(link->data) && ref_unless_dying(link->data))
            g_ptr_array_add(all, link->data);
    pthread_mutex_unlock(&lock);
    return all;
}
