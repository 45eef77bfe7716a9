/* What the rest of spry needs of the shutdown hooks. Any thread. */
#ifndef SPRY_POOL_SHUTDOWN_H
#define SPRY_POOL_SHUTDOWN_H

#include "base/private.h"

#include <spry/shutdown.h>

/* As spry_shutdown_add, for a hook that never waits, and runs even if the shutdown is abandoned: then with no time. */
uint64_t spry_shutdown_add_vital(SpryStage stage, SpryShutdownHook hook, void *data, GDestroyNotify release);

/* Has exit wait for the tasks of users' pools, even if nobody adds a hook. */
void spry_shutdown_watch_pools(void);

/* Ends a shutdown that is not over yet: only vital hooks still run, and waiters fail at once with `why`. */
void spry_shutdown_abandon(const char *why);

/* Hooks must not wait for the work of a thread that runs them, or waits for them. Such a thread calls each listener as
 * it enters the shutdown, and again as it leaves. It may enter once more meanwhile, from a hook or from a task of a
 * main context that runs inside its wait. A listener stays for good. */
typedef struct SpryShutdownListener SpryShutdownListener;
struct SpryShutdownListener {
    void (*notify)(bool entering, bool is_outermost);
    SpryShutdownListener *next;
};
SPRY_PRIVATE void spry_shutdown_listen(SpryShutdownListener *listener);

/* Whether this thread is in exit, and so never returns to its work. */
SPRY_PRIVATE bool spry_shutdown_is_in_exit(void);

#endif
