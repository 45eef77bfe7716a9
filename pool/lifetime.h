/* A pool's memory: who keeps it, and the list of all pools, which a forked child inherits. Any thread. */
#ifndef SPRY_POOL_LIFETIME_H
#define SPRY_POOL_LIFETIME_H

#include <spry/pool.h>

/* With one reference, and no thread. `settings` come from spry_pool_settle, and their names are copied. */
SpryPool *spry_pool_create(SpryPoolOptions settings);

/* Keeps the pool's memory valid past spry_pool_free, after which it refuses tasks. */
SpryPool *spry_pool_ref(SpryPool *pool);
/* Never waits. The reference that spry_pool_new returned may be dropped this way too, after a shutdown. */
void spry_pool_unref(SpryPool *pool);

/* A reference to each pool of this process, oldest first. The caller drops them, and frees the array. */
GPtrArray *spry_pools_ref_all(void);

/* Whether it had threads or tasks when this process was forked, and so is shut down here. */
bool spry_pool_has_lost_threads(const SpryPool *pool);

#endif
