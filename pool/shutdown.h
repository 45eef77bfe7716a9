/* What signals.c needs of the shutdown hooks. Any thread. */
#ifndef SPRY_POOL_SHUTDOWN_H
#define SPRY_POOL_SHUTDOWN_H

#include <spry/shutdown.h>

/* Ends a shutdown that is not over yet: no further hook runs, and waiters fail at once with `why`. */
void spry_shutdown_abandon(const char *why);

#endif
