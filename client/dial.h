/* Makes one connection: looks the name up off the loop, then tries each of its addresses in turn. On one loop. */
#ifndef SPRY_CLIENT_DIAL_H
#define SPRY_CLIENT_DIAL_H

#include "net/loop.h"

typedef struct SpryDial SpryDial;

/* Takes `fd`, or gets -1 and `why`. The dial is gone by then. */
typedef void (*SpryDialDone)(void *data, int fd, const char *why);

/* Calls `done` in a later job. Each address gets `timeout_ms`. */
SpryDial *spry_dial_start(SpryLoop *loop, const char *host, uint16_t port, uint32_t timeout_ms, SpryDialDone done,
                          void *data);

/* `done` will not be called. Accepts NULL. */
void spry_dial_cancel(SpryDial *dial);

#endif
