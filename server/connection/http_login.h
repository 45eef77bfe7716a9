/* Finds out whose an HTTP request is, from its Authorization header. On the shard's loop.
 *
 * A proxy sends the requests of many users over one connection, so each must carry its own header. A login thread
 * checks that while the request is held back, and the connection then remembers it for a minute. */
#ifndef SPRY_SERVER_CONNECTION_HTTP_LOGIN_H
#define SPRY_SERVER_CONNECTION_HTTP_LOGIN_H

#include "server/connection/peer.h"

/* One connection's. */
typedef struct SpryHttpLogins SpryHttpLogins;

SpryHttpLogins *spry_http_logins_new(SpryPeer *peer);
void spry_http_logins_free(SpryHttpLogins *logins);

/* For a request whose head has come, and which starts at that offset of the input. Returns HTTP_STATUS_OK; or 0 after
 * giving the frame back to the channel; or another status, with `*why` unless the request has not tried to log in. */
unsigned spry_http_logins_judge(SpryHttpLogins *logins, const SpryFrame *frame, uint64_t starts_at, char **why);

/* Whether the input must stay held. A check that outlasts the read timeout is given up. */
bool spry_http_logins_await_check(SpryHttpLogins *logins);

/* Whose the request is that has just passed. */
const char *spry_http_logins_user(const SpryHttpLogins *logins);
/* Gives the call of the request that has just passed its identity. False if memory has run out. */
bool spry_http_logins_stamp(const SpryHttpLogins *logins, SpryCall *call);
/* That, or NULL. Any thread that has the call. */
const SpryIdentity *spry_http_identity(const SpryCall *call);

/* Appends a WWW-Authenticate line for each of HTTP's mechanisms that the server takes. */
void spry_http_write_challenges(const SpryAccounts *accounts, GString *lines);

#endif
