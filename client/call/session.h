/* A session's side on its client's loop: gives all the calls of its queue, in order, to one link that it holds.
 *
 * Until a link has opened for it, nothing has been sent, so it may try one server after another. From then on it has
 * that link or none: the server's state is gone with it, and another connection would answer as if nothing had
 * happened. */
#ifndef SPRY_CLIENT_CALL_SESSION_H
#define SPRY_CLIENT_CALL_SESSION_H

#include "client/call/call.h"
#include "client/discovery/fleet.h"

typedef struct SprySession SprySession;
struct SprySession {
    SpryFleet *fleet;
    SpryCallQueue calls;
    SpryJob update;
    SpryLinkHolder holder;
    SpryLink *link;                        /* It may still be opening. NULL if it has none yet, or no longer. */
    _Atomic(char *) loss;                  /* The error of every call, once it is lost. Other threads test it. */
    void (*stopped)(SprySession *session); /* Set once it is stopping. */

    /* Until it has connected. */
    SpryTimer timer;
    GList seeker;
    SpryServerSet tried;
};

/* Any thread. Borrows `fleet` until it has stopped. */
void spry_session_init(SprySession *session, SpryFleet *fleet);

/* The rest is for the loop. */

/* Before its first call. Its calls go to `link`, which is PREPARING, until the next function. */
void spry_session_prepare(SprySession *session, SpryLink *link);
/* As spry_link_end_preparing. Does nothing the second time. */
void spry_session_end_preparing(SprySession *session, const char *failure);

/* Once it has no call and will get none. Closes its link, and calls `stopped` when it may be freed. */
void spry_session_stop(SprySession *session, void (*stopped)(SprySession *session));

#endif
