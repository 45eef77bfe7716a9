/* Keeps a client's backends in step with the addresses of its targets. On the client's loop. */
#ifndef SPRY_CLIENT_DISCOVERY_TARGET_H
#define SPRY_CLIENT_DISCOVERY_TARGET_H

#include "client/discovery/backend.h"
#include "client/process/lookup.h"

/* One entry of the program's list. */
struct SpryTarget {
    SpryClient *client;
    SpryEndpoint endpoint;
    SpryLookup *lookup;   /* Under way, or NULL. */
    SpryTime next_lookup; /* SPRY_NEVER if it is no name, or the proxy looks it up. */
    GPtrArray *backends;
    bool needs_fallback; /* The balancer's: all addresses of its first family are failing, or slow to connect. */
    char *failure;       /* Of the last lookup, ... */
    SpryTime failed_at;  /* ... which ended then. */
};

/* Makes `endpoints`, or for NULL nothing, the client's targets. One that it has already keeps its connections. */
void spry_discovery_set(SpryClient *client, const GArray *endpoints);

/* Looks the target up again off the loop, unless that is under way or it is no name. */
void spry_target_refresh(SpryTarget *target);

#endif
