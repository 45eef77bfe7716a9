/* A pool that has no thread of its own, and takes turns on a GMainContext.
 *
 * The context's thread is the one that ran it last. If that thread waits for spry, the work that it waits for may need
 * the context, so such waits go through here and keep it running. */
#ifndef SPRY_POOL_CONTEXT_H
#define SPRY_POOL_CONTEXT_H

#include "base/clock.h"

#include <spry/pool.h>

/* Runs the pool's tasks on this thread, and starts none after `until`. */
typedef void (*SpryTakeTurn)(SpryPool *pool, SpryTime until);

/* For a new pool that has a context. The context keeps the pool's memory until the pool has run dry. */
void spry_context_attach(SpryPool *pool, SpryTakeTurn take_turn);

/* With the pool's lock held. Asks for a turn if a task waits, and leaves the context if none can come any more. */
void spry_context_follow(SpryPool *pool);

/* These two are as spry_cond_wait_until, and may return early. */

/* If this thread is that of the pool's context, it runs the pool's tasks meanwhile. Accepts any pool, and NULL. */
bool spry_context_wait_for(SpryPool *pool, pthread_cond_t *cond, pthread_mutex_t *lock, SpryTime deadline);
/* Runs this thread's contexts meanwhile, with all their sources, since a deferred call may be waiting for any. */
bool spry_contexts_wait(pthread_cond_t *cond, pthread_mutex_t *lock, SpryTime deadline);

/* The same, for a thread that polls. */
void spry_contexts_pause(SpryTime time);

/* This thread is in exit, where the program's sources may use what is gone. From now on it runs only pools' tasks. */
void spry_contexts_note_exit(void);

#endif
