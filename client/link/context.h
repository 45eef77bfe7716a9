/* What all the servers and connections of one client share. Its dispatcher writes it. On the client's loop. */
#ifndef SPRY_CLIENT_LINK_CONTEXT_H
#define SPRY_CLIENT_LINK_CONTEXT_H

#include "client/config/settings.h"
#include "client/process/load.h"
#include "client/process/shutdown.h"
#include "net/loop/loop.h"

typedef struct SpryLink SpryLink;
typedef struct SpryHttpAccount SpryHttpAccount;

typedef struct SpryLinkContext SpryLinkContext;
struct SpryLinkContext {
    SpryLoop *loop;
    SpryLoopLoad *load;
    const SpryClientSettings *settings;
    SpryHttpAccount *http_account; /* NULL unless it logs in over HTTP. */
    SpryClientPhase phase;
    /* A server or a connection has changed, so calls that wait may have a new chance. It only defers a job. */
    void (*on_change)(SpryLinkContext *context);
    /* Optional. Gets each link that has negotiated its layers, and begins to prepare it or drains it. */
    void (*prepare)(SpryLink *link);
};

#endif
