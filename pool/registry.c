#include "pool/registry.h"

#include "base/metrics.h"
#include "pool/lifetime.h"
#include "pool/state.h"

static bool is_live(SpryPool *pool) {
    pthread_mutex_lock(&pool->lock);
    bool live = !pool->shut_down || pool->living;
    pthread_mutex_unlock(&pool->lock);
    return live;
}

void spry_pool_each(void (*visit)(SpryPool *pool, const char *label, void *data), void *data) {
    g_autoptr(GPtrArray) all = spry_pools_ref_all();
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
