/* Tells the access log of a connection's calls. On the shard's loop. */
#ifndef SPRY_SERVER_CONNECTION_LOGBOOK_H
#define SPRY_SERVER_CONNECTION_LOGBOOK_H

#include "server/connection/peer.h"

/* These two copy what will be gone by the call's end, if there is a log: a name that no service declares, and the user
 * of an HTTP request. */
void spry_logbook_keep_name(SpryCall *call);
void spry_logbook_keep_user(SpryCall *call, const char *user);
/* Replaces the kept name, which has no service before it. */
void spry_logbook_set_name(SpryCall *call, SpryStr name);

/* `call` is still out, and ends now as far as its caller can tell. `stand_in` may be NULL. */
void spry_logbook_hand_over(SpryCall *call, SpryCall *stand_in);

/* Only if there is a log. The call's reply is about to be written. */
void spry_logbook_write(const SpryPeer *peer, SpryCall *call);

/* For a request that is turned away before it becomes a call. */
void spry_logbook_write_refusal(const SpryPeer *peer, SpryResult result, size_t reply_bytes);

#endif
