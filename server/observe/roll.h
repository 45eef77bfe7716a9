/* All the memory that one IO loop has for calls, used or spare, so that other threads can look at the calls in flight
 * while that loop is stuck. A call is on the roll from malloc to free, so one that is recycled costs no lock. */
#ifndef SPRY_SERVER_OBSERVE_ROLL_H
#define SPRY_SERVER_OBSERVE_ROLL_H

#include "server/observe/sample.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    GQueue calls;
    /* Runs under the lock, on any thread. False unless the call is in flight. */
    bool (*sample)(const SpryCall *call, SpryTime now, SpryCallSample *sample);
} SpryRoll;

/* These three are for the loop. The data of `entry` is the call. */
void spry_roll_add(SpryRoll *roll, GList *entry);
void spry_roll_remove(SpryRoll *roll, GList *entry);
/* Before it frees what its calls have pointed to. */
void spry_roll_await_readers(SpryRoll *roll);

/* Any thread. Appends the calls that are in flight and at least that old. */
void spry_roll_read(SpryRoll *roll, SpryTime now, SpryTime least_age, GArray *samples);

#endif
