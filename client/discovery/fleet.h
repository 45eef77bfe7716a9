/* All the servers of a client: the program's list, and the backends that it has led to. On the client's loop. */
#ifndef SPRY_CLIENT_DISCOVERY_FLEET_H
#define SPRY_CLIENT_DISCOVERY_FLEET_H

#include "client/discovery/backend.h"

typedef struct {
    char *name; /* Constant: the first list, shortened if it is long. */
    GPtrArray *targets;
    SpryBackends backends;
    SpryTime tend_at;
    pthread_mutex_t lock; /* Guards the next. */
    char *label;
} SpryFleet;

/* Any thread. It starts with no servers, and is cleared once it is empty again. */
void spry_fleet_init(SpryFleet *fleet, SpryLinkContext *context);
void spry_fleet_clear(SpryFleet *fleet);

/* Any thread. A short name for its servers, for errors. The caller frees it. */
char *spry_fleet_label(SpryFleet *fleet);

/* Makes `endpoints`, or for NULL nothing, the list. An entry that it has already keeps its connections. */
void spry_fleet_set(SpryFleet *fleet, const GArray *endpoints);

/* Whether its last backend has gone. */
static inline bool spry_fleet_is_empty(const SpryFleet *fleet) {
    return !fleet->backends.all->len;
}

/* Before calls are placed: looks names up, and decides which addresses are in service. */
void spry_fleet_tend(SpryFleet *fleet);
/* Opens another link to a backend that is in service. */
void spry_fleet_connect(SpryBackend *backend);
/* The same for one that only `holder` may use. */
SpryLink *spry_fleet_connect_held(SpryBackend *backend, SpryLinkHolder *holder);
/* Has every link look at its context again. */
void spry_fleet_schedule_links(SpryFleet *fleet);

/* If every lookup and every server has failed since then, returns a cause. */
const char *spry_fleet_why_unreachable(const SpryFleet *fleet, SpryTime since);
/* Ends the sentence "timed out after 1 ms" for a call that is still waiting. */
const char *spry_fleet_why_waiting(const SpryFleet *fleet);

#endif
