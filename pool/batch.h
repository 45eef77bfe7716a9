/* Quick calls that a worker takes together, so that it needs the pool's lock once for all of them.
 *
 * One of them may block after all. So while a batch is open another worker is always on its way, and closes the batch
 * if it is overdue or there is nothing else to do. Closing ends the calls that have run, and returns those that have
 * not started to their lines. Every call keeps its place in the pool until then, so the pool's bound stays exact. */
#ifndef SPRY_POOL_BATCH_H
#define SPRY_POOL_BATCH_H

#include "pool/state.h"

enum {
    SPRY_BATCH_SIZE = 32,
};

/* A worker's, which zeroes it. */
typedef struct {
    SpryTask *calls[SPRY_BATCH_SIZE];
    unsigned count;      /* 0 unless its worker is running it. */
    atomic_uint running; /* The index of the last call to have started, until the batch is closed. */
    SpryTime opened_at;
    GList link; /* Among the pool's `batches`, while it is open. */
} SpryBatch;

/* With the lock held, as for the next two. Books what may follow `first`, a call that has just started. */
void spry_batch_open(SpryBatch *batch, SpryPool *pool, SpryTask *first, SpryTime now);

/* For its worker, once spry_batch_advance has returned NULL. This and the next add the calls that they end to `done`,
 * for the caller to finish. */
void spry_batch_end(SpryBatch *batch, SpryPool *pool, SpryTaskList *done);

/* For a worker that is about to look for work. Closes the batches that should not wait for their own. */
void spry_batches_tend(SpryPool *pool, SpryTime now, SpryTaskList *done);

/* For its worker, with no lock, when a call has run. Returns the next, or NULL. With a next one, the last may be gone.
 */
static inline SpryTask *spry_batch_advance(SpryBatch *batch) {
    unsigned running = atomic_load_explicit(&batch->running, memory_order_relaxed);
    return running + 1 < batch->count && atomic_compare_exchange_strong(&batch->running, &running, running + 1)
               ? batch->calls[running + 1]
               : NULL;
}

#endif
