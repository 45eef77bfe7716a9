/** @file
 * Calls to servers that keep state for each connection, such as a login, a keyspace or a cursor. */
#ifndef SPRY_SESSION_H
#define SPRY_SESSION_H

#include <spry/client.h>

G_BEGIN_DECLS

/** Makes a client whose calls all use one new connection to one of the servers of `client`. Its calls go in order, and
 * are never repeated. The first call opens the connection, and spry_client_free closes it. The session has the options,
 * servers and interceptors of `client`, which you may free first. It never blocks, and any thread may call it. */
SPRY_API SpryClient *spry_session_new(SpryClient *client);

/** Returns whether a session has lost its connection, so that every further call fails. It returns false for a client
 * that is not a session. Any thread may call it. */
SPRY_API bool spry_session_is_lost(const SpryClient *session);

/** Prepares a new connection by making calls on `connection`, a session that it borrows. It may block, and may run for
 * several connections at once. It returns false and sets `error` if the connection must not be used. */
typedef bool (*SpryConnectHook)(SpryClient *connection, void *data, GError **error);

/** Makes a client run `hook` for each new connection, before any other call uses it. Call it once, before the first
 * call or session. A hook may outlast spry_client_free, so `free_data` is called when `data` is no longer needed.
 * `free_data` may be NULL, and must not block. */
SPRY_API void spry_client_on_connect(SpryClient *client, SpryConnectHook hook, void *data, GDestroyNotify free_data);

G_END_DECLS

#endif
