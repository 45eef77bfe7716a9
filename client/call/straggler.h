/* The attempt that has lost a call's race. It outlives the call, and waits a while for its reply. On the loop.
 *
 * Its connection then stays in use, where dropping the attempt would cost a new one. And the server is still known to
 * be busy with it, and is judged by the time that it really takes. */
#ifndef SPRY_CLIENT_CALL_STRAGGLER_H
#define SPRY_CLIENT_CALL_STRAGGLER_H

#include "client/discovery/backend.h"

/* Takes the place of `exchange`, a call on that link, and frees itself. */
void spry_straggler_start(SpryBackend *backend, SpryLink *link, SpryExchange *exchange, SpryTime deadline);

#endif
