/* What a server needs of a pool, which may be a user's. Any thread. */
#ifndef SPRY_POOL_CALLS_H
#define SPRY_POOL_CALLS_H

#include "pool/task.h"

/* The calls that an offer has turned out, as lists. They get neither `run` nor `finish`. */
typedef struct {
    SpryTask *full;      /* They found no place. */
    SpryTask *displaced; /* They had one, from this offer or an earlier one of any thread, and had to give way. */
    SpryTask *late;      /* They would not have been answered in time. */
    SpryTask *shut_down;
} SpryRefusedCalls;

/* Takes a list of SpryCallTask. One whose ticket says that it must run is refused only after a shutdown: in a full pool
 * it stands by, and gets the next free place. */
SpryRefusedCalls spry_pool_offer_calls(SpryPool *pool, SpryTask *tasks);

/* As spry_pool_withdraw. */
bool spry_pool_withdraw_call(SpryPool *pool, SpryCallTask *call);

/* A caller has left `calls` unanswered, the youngest of them `age` old. With no calls, it has left content after
 * waiting that long. */
void spry_pool_note_departure(SpryPool *pool, SpryMethodShare *method, const SpryHost *host, SpryTime age,
                              unsigned calls);

/* Who last had to give way to others. */
SpryHeldBack spry_pool_held_back(SpryPool *pool);

/* For a method that has no call in the pool, before its share is freed. */
void spry_pool_forget_method(SpryPool *pool, SpryMethodShare *method);

#endif
