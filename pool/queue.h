/* The tasks that wait for a worker, oldest first. The pool's lock guards it, and the pool bounds it. */
#ifndef SPRY_POOL_QUEUE_H
#define SPRY_POOL_QUEUE_H

#include <spry/pool.h>

/* What the words of a task's `reserved` hold. */
enum {
    SPRY_TASK_MUST_RUN, /* Not zero if the task is never handed back. */
    SPRY_TASK_DUE,      /* In a scheduler: when to run. */
    SPRY_TASK_ORDER,    /* In a scheduler: what decides between equal times. */
};

/* {0} is an empty queue. */
typedef struct {
    SpryTask *first, *last;
} SpryTaskQueue;

static inline bool spry_queue_is_empty(const SpryTaskQueue *queue) {
    return !queue->first;
}

static inline void spry_queue_push(SpryTaskQueue *queue, SpryTask *task) {
    task->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
}

/* NULL if the queue is empty. */
static inline SpryTask *spry_queue_pop(SpryTaskQueue *queue) {
    SpryTask *task = queue->first;
    if (task)
        queue->first = g_steal_pointer(&task->next);
    return task;
}

/* Undoes a pop. */
static inline void spry_queue_put_back(SpryTaskQueue *queue, SpryTask *task) {
    if (!queue->first)
        queue->last = task;
    task->next = queue->first;
    queue->first = task;
}

#endif
