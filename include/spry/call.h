/** @file
 * The calls that handlers answer, and the connections that they arrive on.
 *
 * A handler answers its call exactly once, now or later, from any thread. It uses a generated `_reply` or `_throw_`
 * function, spry_call_fail or spry_call_reject. The answer is encoded before that function returns, and it may point
 * into the arguments, which are constant. A second answer is logged and dropped.
 *
 * The call, its arguments and its connection live until the call has been answered and the handler has returned. A
 * oneway call is not answered. It ends when its handler returns, unless the handler defers it.
 *
 * Any number of threads may use a call or a connection at once, unless a function says otherwise. */
#ifndef SPRY_CALL_H
#define SPRY_CALL_H

#include <spry/error.h>
#include <spry/login.h>
#include <spry/transport.h>

G_BEGIN_DECLS

/** A request that a server has read, and that a handler answers. */
typedef struct SpryCall SpryCall;

/** A client's connection to a server. Its calls may run at the same time. */
typedef struct SpryConnection SpryConnection;

/** The ways in which a call can end. Later releases may add values. */
typedef enum {
    SPRY_RESULT_OK,             /**< The call succeeded. */
    SPRY_RESULT_THROWN,         /**< The handler threw an exception that the IDL declares. */
    SPRY_RESULT_FAILED,         /**< The call failed with an error that the IDL does not declare. */
    SPRY_RESULT_REFUSED,        /**< An interceptor refused the call. */
    SPRY_RESULT_BAD_REQUEST,    /**< The request could not be decoded. */
    SPRY_RESULT_UNKNOWN_METHOD, /**< The method is unknown or has no handler. */
    SPRY_RESULT_OVERLOADED,     /**< The server or the handler rejected the call because of load. */
    SPRY_RESULT_QUEUE_TIMEOUT,  /**< The call waited too long for a worker. */
    SPRY_RESULT_TIMEOUT,        /**< The call was not answered by its deadline. */
    SPRY_RESULT_SHUTTING_DOWN,  /**< The server was stopping, and did not run the call. */
} SpryResult;

/** Returns the constant name of a result, such as "ok", "thrown" or "bad_request". */
SPRY_API const char *spry_result_name(SpryResult result);

/** Returns the call whose handler or interceptor this thread is running, or NULL if there is none. */
SPRY_API SpryCall *spry_call_current(void);

/** Answers a call with an error that the IDL does not declare. The caller gets an INTERNAL_ERROR that reads
 * "Handler failed: " and the formatted text. */
SPRY_API void spry_call_fail(SpryCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Answers a call with "Server overloaded: " and the formatted text, and promises that it has had no effect. A spry
 * client then sends the call to another server, even if it is not idempotent. The call ends as
 * SPRY_RESULT_OVERLOADED. */
SPRY_API void spry_call_reject(SpryCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Keeps a oneway call and its arguments alive after its handler returns. Call it in the handler, and end the call
 * later with spry_call_end, spry_call_fail or spry_call_reject. Later calls on the connection wait until then, and so
 * does a drain. It does nothing to other calls, which always live until they are answered. */
SPRY_API void spry_call_defer(SpryCall *call);

/** Ends a oneway call that spry_call_defer has kept alive. Call it once, from any thread. */
SPRY_API void spry_call_end(SpryCall *call);

/** Returns the `data` that the call's service was made with. */
SPRY_API void *spry_call_data(const SpryCall *call);

/** Returns the name of the call's service. */
SPRY_API const char *spry_call_service(const SpryCall *call);

/** Returns the name of the call's method. */
SPRY_API const char *spry_call_method(const SpryCall *call);

/** Returns the connection that the call arrived on. */
SPRY_API SpryConnection *spry_call_connection(const SpryCall *call);

/** Returns the user who has logged in to make the call. It returns NULL only if the server requires no login, and then
 * always. */
SPRY_API const SpryIdentity *spry_call_identity(const SpryCall *call);

/** Returns the headers that came with the request, over THeader or HTTP. */
SPRY_API SpryHeaders spry_call_headers(const SpryCall *call);

/** Returns the 32 hex digits that name the call's trace. It returns NULL if the caller sent no trace header and spans
 * are not exported. */
SPRY_API const char *spry_call_trace_id(const SpryCall *call);

/** Returns the value of a `traceparent` header that continues the call's trace. It returns NULL if the caller sent no
 * trace header and spans are not exported. */
SPRY_API const char *spry_call_traceparent(const SpryCall *call);

/** Returns the milliseconds until the task timeout or the caller's own deadline, or SPRY_UNLIMITED if there is neither.
 * The result is at least 1, so you can use it as another call's timeout. */
SPRY_API uint32_t spry_call_time_left(const SpryCall *call);

/** Returns whether the call has timed out or, unless it is oneway, its caller has closed the connection. You must still
 * answer the call. A caller that has only half-closed its connection looks the same, and does get the answer. */
SPRY_API bool spry_call_is_abandoned(const SpryCall *call);

/** Returns memory that lives as long as the call, in which you can build the reply. Only one thread at a time may use
 * it. */
SPRY_API SpryArena *spry_call_arena(SpryCall *call);

/** Copies a header for the reply, and replaces any header of the same name. Call it before the answer, on one thread at
 * a time. It returns false and sets `error` if the caller's transport cannot carry the header. */
SPRY_API bool spry_call_set_header(SpryCall *call, const char *name, SpryStr value, GError **error);

/** Stores a value on the call, for its interceptors and its handler to share. Any address can be the `key`. It returns
 * false if memory has run out. Only one thread at a time may use a call's stored values. */
SPRY_API bool spry_call_set_local(SpryCall *call, const void *key, void *value);

/** Returns the value that spry_call_set_local has stored under `key`, or NULL. Only one thread at a time may use a
 * call's stored values. */
SPRY_API void *spry_call_local(const SpryCall *call, const void *key);

/** Returns the client's address as `HOST:PORT`, with an IPv6 address in brackets. On a Unix socket it returns
 * `unix:pid=PID,uid=UID`. */
SPRY_API const char *spry_connection_peer(const SpryConnection *connection);

/** Returns what is known of the connection's TLS. It returns NULL for plaintext, and in `on_open`, which runs before
 * the handshake. */
SPRY_API const SpryTlsInfo *spry_connection_tls(const SpryConnection *connection);

/** Attaches `data`, which must not be NULL, to a connection. It succeeds once for each connection, and takes ownership
 * of `data` only then. If `release` is not NULL, it gets `data` on the IO thread after `on_close`. */
SPRY_API bool spry_connection_set_data(SpryConnection *connection, void *data, GDestroyNotify release);

/** Returns the data that spry_connection_set_data has attached to the connection, or NULL. */
SPRY_API void *spry_connection_data(const SpryConnection *connection);

G_END_DECLS

#endif
