/* One entry of the program's list of servers. It keeps a backend for each of its addresses. On the client's loop. */
#ifndef SPRY_CLIENT_DISCOVERY_TARGET_H
#define SPRY_CLIENT_DISCOVERY_TARGET_H

#include "client/discovery/backend.h"

typedef struct SpryTarget SpryTarget;

/* The target is the `owner` of the backends that it adds to `list`. */
SpryTarget *spry_target_new(SpryBackends *list, const SpryEndpoint *endpoint);
/* Removes those. */
void spry_target_free(SpryTarget *target);

const SpryEndpoint *spry_target_endpoint(const SpryTarget *target);

/* While calls wait. Looks the name up if that is due, and decides whether the fallback addresses are in service. */
void spry_target_tend(SpryTarget *target);
/* Looks the name up again off the loop, unless that is under way or it is no name. */
void spry_target_refresh(SpryTarget *target);

/* Whether a lookup is under way, or is still owed to a call that has waited since then. */
bool spry_target_is_resolving(const SpryTarget *target, SpryTime since);
/* Why it has no address, or NULL if it has one. */
const char *spry_target_failure(const SpryTarget *target);

#endif
