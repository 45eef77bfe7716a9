/* The registry holds no reference, so a pool in it may be on its way out. Its lock is never held with a pool's. */
#include "pool/registry.h"

#include "base/metrics.h"
#include "pool/pool.h"
#include "pool/worker.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue pools;

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void) {
    for (GList *link = pools.head; link; link = link->next)
        if (link->data)
            spry_workers_forget(g_steal_pointer(&link->data));
    pthread_mutex_unlock(&lock);
}

/* The earliest handlers lock last, as they must here: pools are made under other locks that a fork takes. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void spry_registry_add(SpryPool *pool) {
    pool->registered.data = pool;
    pthread_mutex_lock(&lock);
    g_queue_push_tail_link(&pools, &pool->registered);
    pthread_mutex_unlock(&lock);
}

void spry_registry_remove(SpryPool *pool) {
    pthread_mutex_lock(&lock);
    g_queue_unlink(&pools, &pool->registered);
    pthread_mutex_unlock(&lock);
}

static bool ref_unless_dying(SpryPool *pool) {
    unsigned references = atomic_load(&pool->references);
    while (references && !atomic_compare_exchange_weak(&pool->references, &references, references + 1))
        continue;
    return references;
}

static GPtrArray *ref_all(void) {
    GPtrArray *all = g_ptr_array_new();
    pthread_mutex_lock(&lock);
    for (GList *link = pools.head; link; link = link->next)
        if (link->data && ref_unless_dying(link->data))
            g_ptr_array_add(all, link->data);
    pthread_mutex_unlock(&lock);
    return all;
}

static bool is_live(SpryPool *pool) {
    pthread_mutex_lock(&pool->lock);
    bool live = !pool->shut_down || pool->living;
    pthread_mutex_unlock(&pool->lock);
    return live;
}

void spry_pool_each(void (*visit)(SpryPool *pool, const char *label, void *data), void *data) {
    g_autoptr(GPtrArray) all = ref_all();
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        SpryPool *pool = all->pdata[i];
        if (is_live(pool))
            visit(pool, spry_unique_label(taken, pool->settings.name), data);
        spry_pool_unref(pool);
    }
}

typedef struct {
    const char *label;
    SpryPool *found;
} Search;

static void match(SpryPool *pool, const char *label, void *data) {
    Search *search = data;
    if (g_str_equal(label, search->label))
        search->found = spry_pool_ref(pool);
}

SpryPool *spry_pool_find(const char *label) {
    Search search = { .label = label };
    spry_pool_each(match, &search);
    return search.found;
}

typedef struct {
    SpryPool *pool;
    char *label;
} Naming;

static void take_label(SpryPool *pool, const char *label, void *data) {
    Naming *naming = data;
    if (pool == naming->pool)
        naming->label = g_strdup(label);
}

char *spry_pool_label(SpryPool *pool) {
    Naming naming = { .pool = pool };
    spry_pool_each(take_label, &naming);
    return naming.label ? naming.label : g_strdup(pool->settings.name);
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
