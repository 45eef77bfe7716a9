/* The server's budget of buffered bytes, and how a oneway gets past it. On the connection's loop.
 *
 * A call that does not fit is refused. A oneway waits, and since those that wait hold bytes themselves, one connection
 * at a time may overdraw the budget. */
#ifndef SPRY_SERVER_OVERDRAFT_H
#define SPRY_SERVER_OVERDRAFT_H

#include "server/connection/connection.h"

enum {
    SPRY_LIGHT_REQUEST = 16 << 10,
};

/* Whether the connection's next frame, which takes `len` bytes so far, fits. `alone` is whether it has no other call.
 */
bool spry_fits_budget(SpryConnection *connection, size_t len, bool alone);

/* Within a channel's handler. Says whether a oneway of that size may come in, and otherwise holds it back. */
bool spry_oneway_enter(SpryConnection *connection, size_t len);
/* In the connection's update. False while a oneway must still be held back. */
bool spry_oneway_may_go_on(SpryConnection *connection);
/* Gives up the right to overdraw, if the connection has it. */
void spry_oneway_repay(SpryConnection *connection);

#endif
