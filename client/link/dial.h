/* Makes one connection, through the proxy if there is one. On one loop. A proxy's name is looked up off the loop, and
 * each of its addresses tried in turn. */
#ifndef SPRY_CLIENT_LINK_DIAL_H
#define SPRY_CLIENT_LINK_DIAL_H

#include "client/config/settings.h"
#include "net/loop/loop.h"

typedef struct SpryDial SpryDial;

/* Takes `fd`, or gets -1 and `why`. The dial is gone by then. */
typedef void (*SpryDialDone)(void *data, int fd, const char *why);

/* Calls `done` in a later job. Borrows `server` and `settings` until then, or until it is cancelled. */
SpryDial *spry_dial_start(SpryLoop *loop, const SpryEndpoint *server, const SpryClientSettings *settings,
                          SpryDialDone done, void *data);

/* `done` will not be called. Accepts NULL. */
void spry_dial_cancel(SpryDial *dial);

#endif
