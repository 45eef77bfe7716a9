/* The pool's part of a task. */
#ifndef SPRY_POOL_TASK_H
#define SPRY_POOL_TASK_H

#include "pool/policy/shares.h"

#include <spry/pool.h>

/* What the words of a task's `reserved` hold. */
enum {
    SPRY_TASK_KIND,
    SPRY_TASK_LANE,     /* The lane that holds it, or zero. Atomic, since a pool may be asked about another's task. */
    SPRY_TASK_PREVIOUS, /* In a lane: the task before it. */
    SPRY_TASK_ORDER,    /* In a lane: how many were queued before it. */
    SPRY_TASK_SUBMITTED,
    SPRY_TASK_DUE,       /* In a scheduler: when to run. */
    SPRY_TASK_DUE_ORDER, /* In a scheduler: what decides between equal times. */

    /* A task that runs has no use for its links. */
    SPRY_TASK_STARTED = SPRY_TASK_ORDER,
    SPRY_TASK_ENDED = SPRY_TASK_PREVIOUS,
};

typedef enum {
    SPRY_TASK_PLAIN,    /* A user's. */
    SPRY_TASK_MUST_RUN, /* A client's: never dropped or handed back. */
    SPRY_TASK_CALL,     /* The same, in a SpryCallTask. */
    SPRY_TASK_FUTURE,   /* In a SpryOwnedTask. Where a plain one is handed back, this one is abandoned. */
    SPRY_TASK_PERIODIC, /* The same, and after a run its place stays reserved. */
} SpryTaskKind;

/* A task that spry made for a user's work, and so cannot hand to the user. */
typedef struct {
    SpryTask task;
    void (*abandon)(SpryTask *task);
} SpryOwnedTask;

/* A server's call, which waits among the pool's shares and not in its queue. */
typedef struct {
    SpryTask task;
    SpryTicket ticket;
} SpryCallTask;

static inline SpryTicket *spry_task_ticket(SpryTask *task) {
    return &((SpryCallTask *)task)->ticket;
}

static inline SpryTask *spry_ticket_task(SpryTicket *ticket) {
    return &SPRY_CONTAINER_OF(ticket, SpryCallTask, ticket)->task;
}

/* Tasks in the order in which they were added. Starts zeroed. */
typedef struct {
    SpryTask *first, *last;
} SpryTaskList;

static inline void spry_task_list_add(SpryTaskList *list, SpryTask *task) {
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

/* Abandons those in a list of tasks that a shutdown took out, and returns the plain ones. Call it with no lock. */
SpryTask *spry_tasks_abandon(SpryTask *tasks);

static inline SpryTaskKind spry_task_kind(const SpryTask *task) {
    return (SpryTaskKind)task->reserved[SPRY_TASK_KIND];
}

/* When the pool admitted the task. For its `run` and `finish`, and afterwards until it is submitted again. */
static inline SpryTime spry_task_submitted(const SpryTask *task) {
    return (SpryTime)task->reserved[SPRY_TASK_SUBMITTED];
}

/* When a worker called `run`. Valid as above. */
static inline SpryTime spry_task_started(const SpryTask *task) {
    return (SpryTime)task->reserved[SPRY_TASK_STARTED];
}

/* When `run` returned. Valid from `finish` on. */
static inline SpryTime spry_task_ended(const SpryTask *task) {
    return (SpryTime)task->reserved[SPRY_TASK_ENDED];
}

/* When a scheduler was to run it. */
static inline SpryTime spry_task_due(const SpryTask *task) {
    return (SpryTime)task->reserved[SPRY_TASK_DUE];
}

#endif
