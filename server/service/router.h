/* Finds the method that a request names. Any thread may look up once nothing is added any more. */
#ifndef SPRY_SERVER_SERVICE_ROUTER_H
#define SPRY_SERVER_SERVICE_ROUTER_H

#include "server/service/service.h"

typedef struct {
    SpryStr name;
    const SpryRoute *route;
} SpryRouteName;

typedef struct {
    GPtrArray *services;
    GHashTable *routes; /* A set of SpryRouteName: `NAME:method`, and for the first service `method` too. */
    GPtrArray *by_index;
} SpryRouter;

void spry_router_init(SpryRouter *router);
void spry_router_clear(SpryRouter *router);

/* Takes `service`, even on failure. */
bool spry_router_add(SpryRouter *router, SpryService *service, GError **error);

/* Makes `route` answer to its bare name and to that of every service, where no other route does. */
void spry_router_share(SpryRouter *router, SpryRoute *route);

/* NULL if no service has that method. */
static inline const SpryRouteName *spry_router_find(const SpryRouter *router, SpryStr name) {
    return g_hash_table_lookup(router->routes, &name);
}

static inline const SpryRoute *spry_router_at(const SpryRouter *router, uint32_t index) {
    return router->by_index->pdata[index];
}

#endif
