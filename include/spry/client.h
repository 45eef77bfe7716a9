/** @file
 * A client for any Thrift server, or for a fleet of them.
 *
 * You make calls with generated functions, from any number of threads. */
#ifndef SPRY_CLIENT_H
#define SPRY_CLIENT_H

#include <spry/error.h>
#include <spry/histogram.h>
#include <spry/login.h>
#include <spry/pool.h>
#include <spry/transport.h>

G_BEGIN_DECLS

/** A client, which holds the connections to one server or to a fleet. */
typedef struct SpryClient SpryClient;

/** A group of calls that are sent together. spry_fan_out_new makes one. */
typedef struct SpryFanOut SpryFanOut;

/** Sets `hedge_after_ms` to the time within which about 95% of the method's recent calls have ended. */
#define SPRY_HEDGE_P95 (SPRY_NONE - 1)

/** The options of spry_client_new. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_CLIENT_OPTIONS sets this field. */
    size_t size;
    /** Makes the client call `service:method`, for a server that multiplexes. */
    const char *service;
    /** Runs the callbacks in place of the shared pool, until you free it. */
    SpryPool *callback_pool;
    /** Names a SOCKS5 proxy, as `[USER:PASSWORD@]HOST:PORT`. The proxy looks up the servers' names. */
    const char *proxy;
    /** Names a PEM file of certificate authorities to trust in place of the system's. It is for use with `tls`. */
    const char *tls_ca;
    /** Names a PEM file with the client's certificate, which may hold its key too. It is for use with `tls`. */
    const char *tls_cert;
    /** Names a PEM file with the key of `tls_cert`. */
    const char *tls_key;
    /** Gives the name that the server's certificate must have, in place of the address's host. */
    const char *tls_server_name;
    /** Limits the size of a request or a reply, in bytes. */
    size_t max_message;
    /** Limits the memory that a reply may decode to, in bytes. */
    size_t max_decoded;
    /** Selects how values are encoded. */
    SpryProtocol protocol;
    /** Selects how messages are carried. */
    SpryTransport transport;
    /** Compresses requests and replies. THeader compresses only requests, and HTTP only replies. */
    gboolean zlib;
    /** Connects with TLS. */
    gboolean tls;
    /** Accepts any server's certificate, so anyone can impersonate the server. */
    gboolean tls_insecure;
    /** Sets the deadline of a call that has none of its own. SPRY_NONE means no deadline. */
    uint32_t timeout_ms;
    /** Limits the time to connect, and again the time for TLS and the login. */
    uint32_t connect_timeout_ms;
    /** Limits the calls in flight. A call counts until its callback starts. */
    uint32_t max_calls;
    /** Limits the connections in use to each server. */
    uint32_t connections;
    /** Limits the calls in flight on one connection. Use 1 for a server that cannot pipeline. HTTP always uses 1. */
    uint32_t calls_per_connection;
    /** Limits the retries of one call. With SPRY_NONE, a call is sent at most once. */
    uint32_t max_retries;
    /** Sets how many retries each 100 calls add to the retry budget, which starts at 100. */
    uint32_t retry_percent;
    /** Sets how often the servers' names are looked up again, while there are calls. */
    uint32_t resolve_interval_ms;
    /** Sends an idempotent call to a second server too if it is unanswered after this time. A call's own options
     * override it. */
    uint32_t hedge_after_ms;
    /** Limits the bytes of all requests in flight. */
    size_t max_buffered;
    /** Decides whether a result or a declared exception counts as a failure of the server that sent it. The caller gets
     * the reply either way, unless a hedge is still in flight. `result` points to the return value, and is NULL for a
     * void method or when `thrown` is set. This optional function runs on an IO thread, so it must not block. */
    bool (*is_failure)(const char *method, const void *result, const GError *thrown, void *data);
    /** spry passes this pointer to `is_failure`. It must outlive every call. */
    void *failure_data;
    /** Makes the client log in. The client copies these options. */
    const SpryLoginOptions *login;
    /** Gives the password for a `proxy` that names only a user. The client reads it once. */
    SprySecret proxy_password;
    /** Leave this field zero. */
    uint64_t reserved;
} SpryClientOptions;

/** Makes a SpryClientOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_CLIENT_OPTIONS(...) SPRY_SIZED(SpryClientOptions, __VA_ARGS__)

/** Makes a client, which connects when a call needs it to. `address` is `host:port`, `[IPv6]:port`, `unix:PATH`, or
 * several of those with commas between them. It may also be a URL such as
 * `thrift+tls://a:9090,b:9090?protocol=compact`, whose settings override `options`. The client copies both arguments.
 * It returns NULL and sets `error` if the address or an option is invalid. */
SPRY_API SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error);

/** Frees a client without blocking. Calls in flight still complete, and the connections close once the servers have the
 * oneway calls. Any thread may call it, even in a callback. It accepts NULL. */
SPRY_API void spry_client_free(SpryClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryClient, spry_client_free)

/** Sends later calls to other servers. `addresses` is a list with commas, and not a URL. Calls in flight finish where
 * they are. On failure the list stays as it was. Any thread may call it. */
SPRY_API bool spry_client_set_servers(SpryClient *client, const char *addresses, GError **error);

/** Sets the size of the shared callback pool, and overrides the variable SPRY_CLIENT_POOL_SIZE. It fails once a call
 * with a callback has started that pool. Any thread may call it. */
SPRY_API bool spry_set_callback_threads(uint32_t threads, GError **error);

/** Cancels the calls that have it in their options. Any thread may use it. */
typedef struct SpryCanceller SpryCanceller;

/** Makes a canceller, which the caller frees with spry_canceller_free. */
SPRY_API SpryCanceller *spry_canceller_new(void);

/** Ends the canceller's unfinished calls with SPRY_ERROR_CANCELLED. Calls that use it later end in the same way. It
 * never blocks, and any thread may call it. */
SPRY_API void spry_canceller_cancel(SpryCanceller *canceller);

/** Frees a canceller, and cancels nothing. You may free it before its calls end. It accepts NULL. */
SPRY_API void spry_canceller_free(SpryCanceller *canceller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryCanceller, spry_canceller_free)

/** The options of one call that a client makes. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_CALL_OPTIONS sets this field. */
    size_t size;
    /** Gives headers to send over THeader or HTTP. The call copies them. */
    const SpryHeaders *headers;
    /** Receives the reply's headers, which last until it returns. This optional function runs on the calling thread, or
     * just before the callback. */
    void (*on_headers)(SpryHeaders headers, void *data);
    /** spry passes this pointer to `on_headers`. */
    void *headers_data;
    /** Lets this canceller cancel the call. */
    SpryCanceller *canceller;
    /** Sets the deadline, in place of the client's. It counts from now, and includes connecting and retries. SPRY_NONE
     * means no deadline. */
    uint32_t timeout_ms;
    /** Allows the call to be repeated even if it may have run. The IDL can allow that too. */
    gboolean idempotent;
    /** Lets the call outlast the deadline of the handler that makes it. A oneway call always may. */
    gboolean detached;
    /** Sends an idempotent call to a second server too if it is unanswered after this time. It overrides the client's
     * setting, and SPRY_NONE means never. */
    uint32_t hedge_after_ms;
    /** Sends calls with equal keys to the same server, while that server is healthy and has room. */
    SpryBytes key;
    /** Adds the call to a fan-out. It is only for a call that has a callback and no `canceller`. */
    SpryFanOut *fan_out;
} SpryCallOptions;

/** Makes a SpryCallOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_CALL_OPTIONS(...) SPRY_SIZED(SpryCallOptions, __VA_ARGS__)

/** A call as a client's interceptor sees it. Use it only within `before` and `after`, on their thread. */
typedef struct SpryRequest SpryRequest;

/** Functions that run around each call of a client. They run once for a call, however often it is retried. */
typedef struct {
    /** SPRY_CLIENT_INTERCEPTOR sets this field. */
    size_t size;
    /** Runs on the calling thread before the call is sent, and may be NULL. If it returns false, the call fails with
     * `error` and nothing is sent. */
    bool (*before)(SpryRequest *request, void *data, GError **error);
    /** Runs when the call has ended, unless `before` refused it, and may be NULL. It runs on the calling thread, or
     * just before the callback. */
    void (*after)(SpryRequest *request, const GError *error, void *data);
    /** spry passes this pointer to both functions. It must outlive every call, and a call may end after
     * spry_client_free. */
    void *data;
} SpryClientInterceptor;

/** Makes a SpryClientInterceptor from designated initialisers. The fields that you leave out are zero. */
#define SPRY_CLIENT_INTERCEPTOR(...) SPRY_SIZED(SpryClientInterceptor, __VA_ARGS__)

/** Adds a copy of `interceptor` to a client. Call it only before the first call. The first interceptor that you add is
 * the outermost. */
SPRY_API bool spry_client_intercept(SpryClient *client, const SpryClientInterceptor *interceptor, GError **error);

/** Returns the name of the method that is called. */
SPRY_API const char *spry_request_method(const SpryRequest *request);

/** Stores a value on the request, for its interceptors to share. Any address can be the `key`. It returns false if
 * memory has run out. */
SPRY_API bool spry_request_set_local(SpryRequest *request, const void *key, void *value);

/** Returns the value that spry_request_set_local has stored under `key`, or NULL. */
SPRY_API void *spry_request_local(const SpryRequest *request, const void *key);

/** Copies a header for the request, and replaces any header of the same name. Call it in `before`. It returns false and
 * sets `error` if the transport cannot carry the header. */
SPRY_API bool spry_request_set_header(SpryRequest *request, const char *name, SpryStr value, GError **error);

/** Returns the reply's headers. Call it in `after`. The headers last until `after` returns. */
SPRY_API SpryHeaders spry_request_reply_headers(const SpryRequest *request);

/** Returns how often the call was sent. Call it in `after`. */
SPRY_API uint32_t spry_request_attempts(const SpryRequest *request);

/** Returns the address that the call was last sent to, or NULL. Call it in `after`. The text lasts until `after`
 * returns. */
SPRY_API const char *spry_request_server(const SpryRequest *request);

/** The reasons for which a client stops sending calls to a server. Later releases may add values. */
typedef enum {
    SPRY_EJECTION_NONE,       /**< The server is not ejected. */
    SPRY_EJECTION_CONNECTION, /**< The server is unreachable, loses connections or sends invalid replies. */
    SPRY_EJECTION_SILENCE,    /**< A call timed out, and the server answered no other meanwhile. */
    SPRY_EJECTION_FAILURES,   /**< The server's calls fail more often than those of its peers. */
} SpryEjection;

/** A client's figures for one server. Only spry makes this struct, and later releases may append fields. */
typedef struct {
    const char *address;      /**< The server's address. */
    bool is_failing;          /**< Says whether the server is ejected or being probed. */
    uint32_t connections;     /**< Counts the connections that are open now. */
    uint32_t in_flight;       /**< Counts the calls that are in flight now. */
    uint64_t sent;            /**< Counts the calls that were sent, with retries and hedges. */
    uint64_t rejected;        /**< Counts the calls that the server rejected while overloaded or draining. */
    uint64_t timed_out;       /**< Counts the calls that were sent and timed out. */
    uint64_t lost;            /**< Counts the calls that failed with their connection. */
    uint64_t failed_connects; /**< Counts the attempts to connect that failed. */
    SpryHistogram latency;    /**< Holds the times from sending a call to any reply. */
    uint64_t failed;          /**< Counts undeclared exceptions, and the replies that `is_failure` picked out. */
    uint64_t hedges;          /**< Counts the hedges among the calls that were sent. */
    uint64_t ejections;       /**< Counts how often the server was ejected. */
    SpryEjection ejection;    /**< Says why the server is failing. */
    uint64_t retries;         /**< Counts the retries among the calls that were sent. */
} SpryBackendStats;

/** Calls `visit` for each server that the client knows so far. The figures last until `visit` returns. Any thread may
 * call it. */
SPRY_API void spry_client_stats(SpryClient *client, void (*visit)(const SpryBackendStats *stats, void *data),
                                void *data);

G_END_DECLS

#endif
