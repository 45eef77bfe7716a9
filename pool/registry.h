/* The pools of the process, for whoever reports on them. Any thread. */
#ifndef SPRY_POOL_REGISTRY_H
#define SPRY_POOL_REGISTRY_H

#include <spry/pool.h>

/* Visits each pool that is open or still has threads, oldest first, with no lock held. `label` is the pool's name,
 * followed by "#2", "#3" and so on where older pools have that name, so that no two labels are equal. */
void spry_pool_each(void (*visit)(SpryPool *pool, const char *label, void *data), void *data);

/* A reference to the pool with that label, for spry_pool_unref. NULL if there is none. */
SpryPool *spry_pool_find(const char *label);

/* The pool's label now, or its name if it is no longer visited. Free it with g_free. */
char *spry_pool_label(SpryPool *pool);

#endif
