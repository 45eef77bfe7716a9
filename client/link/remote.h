/* How to reach one server: what all the links to it share. */
#ifndef SPRY_CLIENT_LINK_REMOTE_H
#define SPRY_CLIENT_LINK_REMOTE_H

#include "client/link/context.h"
#include "client/link/http.h"

typedef struct {
    SpryLinkContext *context;
    SpryEndpoint endpoint;
    SpryStr address; /* The same as text. Owned. */
    char *name;      /* Its host, as the program wrote it. */
    SpryLoginRecord logins;
    SSL_SESSION *tls_ticket; /* To resume with. The sessions keep it fresh. */
    SpryHttpOrigin http;
} SpryRemote;

/* `named` is the server as the program wrote it, and `host` one of its addresses. */
void spry_remote_init(SpryRemote *remote, SpryLinkContext *context, const SpryEndpoint *named, const char *host);
void spry_remote_clear(SpryRemote *remote);

#endif
