/* For servers that keep state for each connection, such as a login, a keyspace or a cursor. */
#ifndef SPRY_SESSION_H
#define SPRY_SESSION_H

#include <spry/client.h>

G_BEGIN_DECLS

/* Any thread; never blocks. A client whose calls all take one new connection to one of `client`'s servers, in order,
 * and are never repeated. Its first call opens that connection, and spry_client_free closes it. It has the options, the
 * servers and the interceptors of `client`, which may be freed first. */
SPRY_API SpryClient *spry_session_new(SpryClient *client);

/* Any thread. Whether it has lost its connection, so that every further call fails. False for any other client. */
SPRY_API bool spry_session_is_lost(const SpryClient *session);

/* Prepares a new connection with calls on `connection`, a session that it borrows. It may block, and may run for
 * several connections at once. False with `error` set if the connection must not be used. */
typedef bool (*SpryConnectHook)(SpryClient *connection, void *data, GError **error);

/* Once, before the first call or session. Runs `hook` for each new connection, before any other call takes that.
 * A hook may outlast spry_client_free, so `free_data`, which is optional and must not block, says when it has no more
 * use for `data`. */
SPRY_API void spry_client_on_connect(SpryClient *client, SpryConnectHook hook, void *data, GDestroyNotify free_data);

G_END_DECLS

#endif
