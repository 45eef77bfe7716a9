/* A call whose caller waits for it.
 *
 * When such calls follow each other quickly and nothing else is in flight on their loop, the caller runs that loop as
 * its guest, and so writes and reads its connection itself. Every other call arrives as mail, for which a guest leaves.
 * So a guest never runs another caller's code. */
#ifndef SPRY_CLIENT_CALL_BLOCKING_H
#define SPRY_CLIENT_CALL_BLOCKING_H

#include "client/call/call.h"

typedef struct {
    sem_t done;
    SpryJob wake;
    SpryClientCall call;
} SpryBlockingCall;

/* Any thread but a loop's. For an admitted call, of which only the request is set. Returns once it has completed. */
void spry_blocking_call_run(SpryBlockingCall *blocking, SpryCallQueue *queue);

#endif
