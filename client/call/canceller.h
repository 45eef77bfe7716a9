/* The requests that a canceller covers, which may be on several loops. spry_canceller_free drops a reference. */
#ifndef SPRY_CLIENT_CALL_CANCELLER_H
#define SPRY_CLIENT_CALL_CANCELLER_H

#include "client/call/request.h"

SpryCanceller *spry_canceller_ref(SpryCanceller *canceller);

/* On the request's loop. The first adds nothing and returns false if it has cancelled already. */
bool spry_canceller_add(SpryRequest *request);
void spry_canceller_remove(SpryRequest *request);

#endif
