/* The calls that handlers answer, and the connections that they came on.
 *
 * A handler answers exactly once, now or later, from any thread: with a generated ..._reply or ..._throw_... function,
 * or with spry_call_fail or spry_call_refuse. The answer is encoded before that function returns. The call, its
 * arguments and its connection live until it has been answered and the handler has returned. A oneway call is not
 * answered, and ends when its handler returns unless it is deferred. The answer may be sent from the arguments, which
 * are constant. A second answer is logged and dropped. */
#ifndef SPRY_CALL_H
#define SPRY_CALL_H

#include <spry/error.h>
#include <spry/login.h>
#include <spry/transport.h>

G_BEGIN_DECLS

typedef struct SpryCall SpryCall;
typedef struct SpryConnection SpryConnection;

/* How a call ended. Later releases may add values. */
typedef enum {
    SPRY_RESULT_OK,
    SPRY_RESULT_THROWN,         /* An exception that the IDL declares. */
    SPRY_RESULT_FAILED,         /* An error that it does not. */
    SPRY_RESULT_REFUSED,        /* By an interceptor. */
    SPRY_RESULT_BAD_REQUEST,    /* It could not be decoded. */
    SPRY_RESULT_UNKNOWN_METHOD, /* Or one with no handler. */
    SPRY_RESULT_OVERLOADED,
    SPRY_RESULT_QUEUE_TIMEOUT,
    SPRY_RESULT_TIMEOUT, /* Not answered by its deadline. */
    SPRY_RESULT_SHUTTING_DOWN,
} SpryResult;

/* "ok", "thrown", "bad_request" and so on. */
SPRY_API const char *spry_result_name(SpryResult result);

/* The call whose handler or interceptor this thread is running, or NULL. */
SPRY_API SpryCall *spry_call_current(void);

/* Answers with an error that the IDL does not declare: an INTERNAL_ERROR that reads "Handler failed: " and the text. */
SPRY_API void spry_call_fail(SpryCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Answers "Server overloaded: " and the text, and promises that the call has had no effect. A spry client then sends it
 * to another server, even if it is not idempotent. */
SPRY_API void spry_call_refuse(SpryCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* In a oneway's handler: keeps the call and its arguments until spry_call_end, spry_call_fail or spry_call_refuse. What
 * follows on its connection waits until then, and so does a drain. Does nothing to other calls, which need no telling.
 */
SPRY_API void spry_call_defer(SpryCall *call);

/* Ends a oneway that was deferred. Any thread, once. */
SPRY_API void spry_call_end(SpryCall *call);

/* These are safe on any number of threads at once. */

/* The `data` that the service was made with. */
SPRY_API void *spry_call_data(const SpryCall *call);
SPRY_API const char *spry_call_service(const SpryCall *call);
SPRY_API const char *spry_call_method(const SpryCall *call);
SPRY_API SpryConnection *spry_call_connection(const SpryCall *call);

/* Who has logged in to make the call. NULL if, and only if, the server asks for no login. */
SPRY_API const SpryIdentity *spry_call_identity(const SpryCall *call);

/* Those that came with the request, over THeader or HTTP. */
SPRY_API SpryHeaders spry_call_headers(const SpryCall *call);

/* The 32 hex digits that name the call's trace, and the `traceparent` header that continues it. NULL if it has none:
 * spans are not exported, and its caller sent no such header. */
SPRY_API const char *spry_call_trace_id(const SpryCall *call);
SPRY_API const char *spry_call_traceparent(const SpryCall *call);

/* Milliseconds until the task timeout or the caller's own deadline, or SPRY_UNLIMITED. At least 1, so that it can be
 * another call's timeout. */
SPRY_API uint32_t spry_call_time_left(const SpryCall *call);

/* Whether the call has timed out or, unless it is oneway, its caller has closed the connection. It must be answered all
 * the same. A caller that has only half-closed looks no different, and does get the answer. */
SPRY_API bool spry_call_is_abandoned(const SpryCall *call);

/* These are for one thread at a time. */

/* Memory that lives as long as the call, in which to build a reply. */
SPRY_API SpryArena *spry_call_arena(SpryCall *call);

/* Before the answer only. Copies a header for the reply, in place of one of the same name. False with `error` set if
 * the caller's transport cannot carry it. */
SPRY_API bool spry_call_set_header(SpryCall *call, const char *name, SpryStr value, GError **error);

/* Values that interceptors and the handler share, each under any address as its key. The first is false if memory has
 * run out, and the second NULL for a key that was not set. */
SPRY_API bool spry_call_set_local(SpryCall *call, const void *key, void *value);
SPRY_API void *spry_call_local(const SpryCall *call, const void *key);

/* A connection's calls run concurrently, so these are safe on any thread. */

/* HOST:PORT, with an IPv6 address in brackets; or on a Unix socket `unix:pid=PID,uid=UID`. */
SPRY_API const char *spry_connection_peer(const SpryConnection *connection);

/* NULL for plaintext, and in `on_open`, which comes before the handshake. */
SPRY_API const SpryTlsInfo *spry_connection_tls(const SpryConnection *connection);

/* Succeeds once for each connection, and only then takes `data`, which is not NULL. `release`, if not NULL, gets it
 * on the IO loop after `on_close`. */
SPRY_API bool spry_connection_set_data(SpryConnection *connection, void *data, GDestroyNotify release);
/* NULL until it is set. */
SPRY_API void *spry_connection_data(const SpryConnection *connection);

G_END_DECLS

#endif
