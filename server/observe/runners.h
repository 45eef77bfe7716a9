/* Which method each thread is in. A thread writes only its own record, and others go and look. So this is known even
 * of a stuck IO loop, and costs a call no shared write. */
#ifndef SPRY_SERVER_OBSERVE_RUNNERS_H
#define SPRY_SERVER_OBSERVE_RUNNERS_H

#include "base/clock.h"
#include "base/hint.h"
#include "server/service/router.h"

#include <stdatomic.h>

typedef struct {
    _Atomic(const SpryRoute *) route;
    _Atomic SpryTime since;
    int thread_id; /* Set when it enlists. */
    GList link;    /* Among all runners, from the thread's first call until it ends. */
} SpryRunner;

extern _Thread_local SpryRunner spry_runner;
void spry_runner_enlist(void);

static inline void spry_runner_enter(const SpryRoute *route, SpryTime now) {
    if (SPRY_UNLIKELY(!spry_runner.link.data))
        spry_runner_enlist();
    atomic_store_explicit(&spry_runner.since, now, memory_order_relaxed);
    atomic_store_explicit(&spry_runner.route, route, memory_order_release);
}

static inline void spry_runner_leave(void) {
    atomic_store_explicit(&spry_runner.route, NULL, memory_order_relaxed);
}

typedef struct {
    uint32_t threads;
    SpryTime longest; /* The time that one of them has been in it, ... */
    int thread_id;    /* ... and which. */
} SpryRunning;

/* Any thread. Returns who is in each of the router's methods now, by the route's index. Free it with g_free. */
SpryRunning *spry_runners_survey(const SpryRouter *router);

#endif
