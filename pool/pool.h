/* What servers and clients need of a pool, which may be a user's: no task of theirs is ever dropped, handed back, or
 * run on the submitting thread. Any thread. */
#ifndef SPRY_POOL_POOL_H
#define SPRY_POOL_POOL_H

#include "pool/lifetime.h"
#include "pool/task.h"

/* Whether it was made as SPRY_POOL_SINGLE, so that its tasks may count on running one at a time. */
bool spry_pool_is_single(const SpryPool *pool);

bool spry_pool_has_context(const SpryPool *pool);

/* As spry_pool_submit_batch, but the rejection policy is not applied, and a task that is admitted always runs. */
SpryStatus spry_pool_offer(SpryPool *pool, SpryTask **tasks);

/* Takes `task` out of the queue and frees its place. It is the caller's again, and gets neither `run` nor `finish`.
 * False if it is not in this pool's queue: it never was, or a worker has it or had it. */
bool spry_pool_withdraw(SpryPool *pool, SpryTask *task);

/* Takes a place for a task that comes later, and makes sure of a thread to run it. The pool's work is not done while a
 * place is reserved. */
SpryStatus spry_pool_reserve(SpryPool *pool);
/* The same, mostly without the lock, for a pool that gets all its tasks in this way. Its bound stays exact. */
SpryStatus spry_pool_reserve_from_stock(SpryPool *pool);
/* Fills one reserved place with each task of the list. They always run, even after a shutdown. */
void spry_pool_submit_reserved(SpryPool *pool, SpryTask *tasks);
/* The same for a user's tasks, which spry_pool_shutdown_now may hand back. */
void spry_pool_submit_reserved_returnable(SpryPool *pool, SpryTask *tasks);
/* Gives back reserved places that no task will fill. */
void spry_pool_unreserve(SpryPool *pool, size_t places);

/* Shuts down. With `take_back`, returns what spry_pool_shutdown_now does, and the futures too. */
SpryTask *spry_pool_close(SpryPool *pool, bool take_back);

#endif
