/* Looks a name up for a loop, on threads of its own, since the resolver blocks. */
#ifndef SPRY_CLIENT_PROCESS_LOOKUP_H
#define SPRY_CLIENT_PROCESS_LOOKUP_H

#include "net/loop/loop.h"

typedef struct SpryLookup SpryLookup;

/* Gets at least one SpryAddress, in an array that it may take a reference to; or NULL and `why`. */
typedef void (*SpryLookupDone)(void *data, GArray *addresses, const char *why);

/* On `loop`. Calls `done` in a later job, after which the lookup is gone. */
SpryLookup *spry_lookup_start(SpryLoop *loop, const char *host, uint16_t port, SpryLookupDone done, void *data);

/* On the same loop. `done` will not be called. Accepts NULL. */
void spry_lookup_cancel(SpryLookup *lookup);

#endif
