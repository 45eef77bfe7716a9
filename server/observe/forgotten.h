/* Finds the deferred calls that the program seems to have forgotten, and tells of each at most once. */
#ifndef SPRY_SERVER_OBSERVE_FORGOTTEN_H
#define SPRY_SERVER_OBSERVE_FORGOTTEN_H

#include "server/observe/stats.h"

/* Starts as zeroes. */
typedef struct {
    SpryTime warned_at, quiet_until;
} SpryForgotten;

/* Returns a warning to be freed with g_free, or NULL. `sample` is the look at the server as of `now`. */
char *spry_forgotten_look(SpryForgotten *forgotten, const SpryStats *stats, const SprySample *sample, SpryTime now);

#endif
