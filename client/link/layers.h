/* The layers that a link stacks on its socket. A new one is a row of the table in layers.c. */
#ifndef SPRY_CLIENT_LINK_LAYERS_H
#define SPRY_CLIENT_LINK_LAYERS_H

#include "client/link/remote.h"

/* What the server makes of the client's certificate. In TLS 1.3 the client's handshake ends before the server has seen
 * that, so a refusal comes after the first requests have been written. A session ticket shows that none will. */
typedef enum {
    SPRY_CLIENT_AUTH_ACCEPTED, /* Or the server has asked for no certificate. */
    SPRY_CLIENT_AUTH_PENDING,
    SPRY_CLIENT_AUTH_DENIED,
} SpryClientAuth;

/* It starts as all zero, and outlives the channel. */
typedef struct {
    SpryRemote *remote;
    SpryClientAuth auth;
} SpryLinkLayers;

/* Gives a new channel those that the settings ask for. */
void spry_link_layers_add(SpryLinkLayers *layers, SpryRemote *remote, SpryChannel *channel);
/* The server has replied, or has let the time for a refusal pass. */
void spry_link_layers_assume_accepted(SpryLinkLayers *layers);

/* The error for a channel whose input has ended while it was negotiating. */
const char *spry_link_layers_explain_close(const SpryChannel *channel);

#endif
