/* The Gateway service, which asks a catalog and a warehouse at once. */
#ifndef GATEWAY_H
#define GATEWAY_H

#include "market.h"

#include <spry/spry.h>

typedef struct {
    SpryClient *catalog, *warehouse;
    SpryMetric *offers; /* A counter with one label. */
} Gateway;

/* Takes two addresses. It needs clearing even if this fails, and after the server is freed. */
bool gateway_init(Gateway *gateway, const char *catalog, const char *warehouse, GError **error);
void gateway_clear(Gateway *gateway);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gateway, gateway_clear)

bool gateway_add_to(Gateway *gateway, SpryServer *server, GError **error);

#endif
