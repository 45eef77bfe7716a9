/* What all parts of a server read. It is constant once the server has started. */
#ifndef SPRY_SERVER_CONFIG_CONFIG_H
#define SPRY_SERVER_CONFIG_CONFIG_H

#include "net/layer/certificates.h"
#include "net/layer/layer.h"
#include "server/config/login.h"
#include "server/policy/browsers.h"
#include "server/service/router.h"

typedef struct {
    SpryServer *server;         /* For the public API. */
    SpryServerOptions settings; /* It holds a reference to `pool`, and to `loops`, which the start fills in. */
    SpryServerOptions given;    /* As the program gave them. Their pointers are only compared. */
    SpryRouter router;
    SpryBrowserRules browser_rules;
    GArray *interceptors; /* SpryServerInterceptor */
    GArray *layers;       /* The SpryLayerMaker of each layer of a connection. */
    char *address;
    SpryServerLogin login;
    SpryCertificates *certificates; /* NULL without TLS. */
    struct SpryLogFile *access_log; /* Or NULL. */
} SpryServerConfig;

#endif
