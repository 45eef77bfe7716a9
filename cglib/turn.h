/* Stock handlers were written for one thread, so the process has one turn, and only the call that has it runs its
 * handler. Calls get it in the order in which they ask. Any thread. */
#ifndef SPRY_CGLIB_TURN_H
#define SPRY_CGLIB_TURN_H

#include "server/call/call.h"

/* Belongs to the thread that runs `call`. Starts with only that set. */
typedef struct SpryTurn SpryTurn;
struct SpryTurn {
    const SpryCall *call;
    SpryTurn *lender;             /* Who gets it back, or NULL. */
    const char *servers, *method; /* What it is lent to, if anything. */
    GList link;                   /* Among those that wait. */
};

/* Before any call asks. From then on, a handler gives up the turn for as long as it waits for the shutdown. */
void spry_turn_prepare(void);

void spry_turn_take(SpryTurn *turn);
void spry_turn_end(SpryTurn *turn);

/* Whether this thread has the turn. */
bool spry_turn_is_mine(void);

/* These surround a wait for a reply, and do nothing unless this thread has the turn. If the reply is to come from a
 * service of this process, it needs the turn, so that service's calls may borrow it meanwhile. `servers` is a list of
 * addresses, as a client has it. `method` is NULL if it is not known. */
void spry_turn_lend(const char *servers, const char *method);
void spry_turn_reclaim(void);

#endif
