/* A session, as the program or a connect hook holds it. It keeps its root alive. */
#ifndef SPRY_CLIENT_SESSION_H
#define SPRY_CLIENT_SESSION_H

#include "client/call/session.h"
#include "client/client.h"

typedef struct {
    SpryClient client;
    SprySession session;
} SprySessionClient;

/* Any thread. Takes a reference to the root of `parent`. `end` must get spry_session_client_stop called. */
void spry_session_client_init(SprySessionClient *held, SpryClient *parent, void (*end)(SpryClient *client));

/* On the loop. Frees it soon, as the start of a block from g_malloc. */
void spry_session_client_stop(void *held);

#endif
