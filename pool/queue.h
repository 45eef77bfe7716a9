/* The tasks that wait for a worker: oldest first, or highest priority and then oldest. The pool's lock guards the
 * queue, and the pool bounds it.
 *
 * Tasks that must run have a lane of their own, so that the search for one to drop never passes them. Each operation
 * takes constant time, or with priorities the logarithm of how many different ones are waiting. */
#ifndef SPRY_POOL_QUEUE_H
#define SPRY_POOL_QUEUE_H

#include "pool/task.h"

typedef struct {
    SpryTask *first, *last;
    GTree *levels; /* From each priority to its last task. NULL if priorities do not count. */
} SpryLane;

typedef struct {
    size_t length;
    uint64_t pushed;
    SpryLane must_run, droppable;
} SpryTaskQueue;

void spry_queue_init(SpryTaskQueue *queue, bool by_priority);
void spry_queue_clear(SpryTaskQueue *queue);

void spry_queue_push(SpryTaskQueue *queue, SpryTask *task);
/* These two give NULL if the queue is empty. */
SpryTask *spry_queue_peek(const SpryTaskQueue *queue);
SpryTask *spry_queue_pop(SpryTaskQueue *queue);
/* Undoes a pop. */
void spry_queue_put_back(SpryTaskQueue *queue, SpryTask *task);
/* False if `task` is not in this queue. */
bool spry_queue_remove(SpryTaskQueue *queue, SpryTask *task);

/* Removes the oldest droppable task of the lowest priority. NULL if there is none, or if it outranks `newcomer`. */
SpryTask *spry_queue_evict(SpryTaskQueue *queue, const SpryTask *newcomer);
/* Removes every droppable task, and returns them as a list in their order. */
SpryTask *spry_queue_take_droppable(SpryTaskQueue *queue);

#endif
