/* The parts of a server, and what they share.
 *
 * The program, each shutdown hook and each shard hold a reference. A shard keeps its own until its last call is back,
 * so a handler may answer however late it likes. */
#ifndef SPRY_SERVER_SERVER_H
#define SPRY_SERVER_SERVER_H

#include "base/log.h"
#include "base/metrics.h"
#include "server/admin/admin.h"
#include "server/connection/shard.h"
#include "server/listen/acceptor.h"
#include "server/listen/certificates.h"
#include "server/observe/monitor.h"
#include "server/policy/browsers.h"
#include "server/service/router.h"

typedef struct {
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    atomic_bool stopping; /* It may be read without the lock. */
    bool by_shutdown;     /* The process's hooks are running. */
    SpryTime close_at;    /* When the listeners close. */
    SpryTime deadline;    /* When what is left is abandoned. */
    unsigned abandoned_calls;
    unsigned abandoned_connections; /* Those with replies that the peer had not taken. */
    unsigned released_shards;       /* Those that have no connection left. */
    GQueue detached;                /* Calls that were given up on and are still out. */
    uint64_t hooks[3];
} SpryDrain;

struct SpryServer {
    atomic_uint references;

    /* Constant once the server has started. */
    SpryServerOptions settings; /* It holds a reference to `pool`, and to `loops`, which the start fills in. */
    SpryRouter router;
    SpryBrowserRules browser_rules;
    GArray *interceptors;
    GPtrArray *pools;               /* Those that it made itself. */
    SpryShard *shards;              /* One for each IO thread. */
    SpryCertificates *certificates; /* NULL without TLS. */
    GArray *layers;                 /* The SpryLayerMaker of each layer of a connection. */
    char *address;
    bool started; /* Set under the drain's lock. */

    SpryAcceptor acceptor;
    SpryDrain drain;
    SpryAdmin admin;
    SpryMonitor *monitor;
    SpryCollector collector;

    atomic_uint connections;
    atomic_llong buffered;            /* Request and reply bytes, less what shards have not reported yet. */
    _Atomic(SpryConnection *) debtor; /* The one that may overdraw `max_buffered`, or NULL. */
    SpryLogLimit peer_log;
};

/* Any thread. */
SpryServer *spry_server_ref(SpryServer *server);
void spry_server_unref(SpryServer *server);

#endif
