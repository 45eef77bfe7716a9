/* A server's admin endpoint. It has threads of its own, and waits for no IO loop and no worker. */
#ifndef SPRY_SERVER_ADMIN_ADMIN_H
#define SPRY_SERVER_ADMIN_ADMIN_H

#include "server/admin/readiness.h"
#include "server/admin/web.h"
#include "server/config/config.h"

/* All zero while the server has none. */
typedef struct {
    const SpryServerConfig *config;
    SpryReadiness *readiness; /* The server's. Its checks run while the endpoint is open. */
    GArray *sockets;          /* From the binding until the start. */
    SpryWeb *web;
    char *address;
    uint16_t port;
    char *token_digest; /* NULL without a token file. */
} SpryAdmin;

/* Reads the token and binds the port, if the settings ask for one. Needs spry_admin_clear even if it fails. */
bool spry_admin_bind(SpryAdmin *admin, const SpryServerOptions *settings, GError **error);
/* Starts its threads. */
bool spry_admin_start(SpryAdmin *admin, SpryReadiness *readiness, GError **error);
/* The server has started. */
void spry_admin_open(SpryAdmin *admin, const SpryServerConfig *config);
/* Stops answering, and waits for its thread. */
void spry_admin_close(SpryAdmin *admin);
void spry_admin_clear(SpryAdmin *admin);

#endif
