/* A client for any Thrift server, or a fleet of them. Calls are made with generated functions, from any number of
 * threads. */
#ifndef SPRY_CLIENT_H
#define SPRY_CLIENT_H

#include <spry/error.h>
#include <spry/histogram.h>
#include <spry/login.h>
#include <spry/pool.h>
#include <spry/transport.h>

G_BEGIN_DECLS

typedef struct SpryClient SpryClient;
typedef struct SpryFanOut SpryFanOut;

/* For `hedge_after_ms`: as long as about 95% of the method's recent calls have taken at most. */
#define SPRY_HEDGE_P95 (SPRY_NONE - 1)

typedef struct {
    size_t size;             /* Set by SPRY_CLIENT_OPTIONS. */
    const char *service;     /* Calls `service:method`, for a server that multiplexes. Default: the bare method. */
    SpryPool *callback_pool; /* Runs the callbacks until the caller frees it. Default: the shared pool. */
    const char *proxy;       /* Optional. A SOCKS5 proxy, as [USER:PASSWORD@]HOST:PORT. It looks the names up. */
    /* With `tls`, optional PEM files: whom to trust in place of the system's CAs, and a client certificate, which may
     * hold its key too. */
    const char *tls_ca, *tls_cert, *tls_key;
    const char *tls_server_name; /* What the server's certificate must name. Default: the address's host. */
    size_t max_message;          /* The largest request or reply, in bytes. Default: 64 MiB. */
    size_t max_decoded;      /* The most memory that a reply may decode to. Default: 8 MiB plus 32 times its size. */
    SpryProtocol protocol;   /* Default: binary. */
    SpryTransport transport; /* Default: framed. */
    gboolean zlib;           /* Compresses both ways; over THeader only requests, and over HTTP only replies. */
    gboolean tls;
    gboolean tls_insecure;         /* Accepts any server, so anyone can impersonate it. */
    uint32_t timeout_ms;           /* The deadline of a call that sets none. Default: 30 s. SPRY_NONE: none. */
    uint32_t connect_timeout_ms;   /* To connect, and again for TLS and the login. Default: 5 s. */
    uint32_t max_calls;            /* In flight at once, each until its callback starts. Default: 100,000. */
    uint32_t connections;          /* The most in use to each server. Default: as the load needs, up to 128. */
    uint32_t calls_per_connection; /* 1 suits servers that cannot pipeline, and HTTP has no other. Default: no limit. */
    uint32_t max_retries;          /* Of one call. Default: 3. SPRY_NONE: a call is sent at most once. */
    uint32_t retry_percent;        /* The retries that each 100 calls earn, beyond a first 100. Default: 10. */
    uint32_t resolve_interval_ms;  /* How often names are looked up again, while there are calls. Default: 30 s. */
    uint32_t hedge_after_ms;       /* For a call that sets none. Default: calls are not hedged. */
    size_t max_buffered;           /* The most bytes of requests in flight at once. Default: 512 MiB. */
    /* Optional. Says whether a result, or else a declared exception, speaks against the server that sent it. The caller
     * gets it either way, unless a hedge is still in flight. `result` points to the return value, and is NULL for void
     * or with `thrown`. Runs on an IO loop, so it must not block. */
    bool (*is_failure)(const char *method, const void *result, const GError *thrown, void *data);
    void *failure_data;            /* For that. It must outlive every call. */
    const SpryLoginOptions *login; /* Optional. It is copied. */
    SprySecret proxy_password;     /* For a `proxy` with a USER@ alone, read once. Default: SPRY_PROXY_PASSWORD. */
    uint64_t reserved;             /* Leave zero. */
} SpryClientOptions;
#define SPRY_CLIENT_OPTIONS(...) SPRY_SIZED(SpryClientOptions, __VA_ARGS__)

/* `address` is `host:port`, `[IPv6]:port`, `unix:PATH`, several of those with commas between them, or a URL such as
 * `thrift+tls://a:9090,b:9090?protocol=compact`, which overrides `options`. Copies those. Calls connect as they need
 * to. NULL with `error` set if the address or an option is invalid. */
SPRY_API SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error);

/* Any thread, callbacks included; never blocks. Calls in flight still complete, and the connections close once the
 * servers have the oneways. Accepts NULL. */
SPRY_API void spry_client_free(SpryClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryClient, spry_client_free)

/* Any thread. Later calls go to these servers, given as a list with commas and not as a URL. Calls in flight finish
 * where they are. On failure the list stays as it was. */
SPRY_API bool spry_client_set_servers(SpryClient *client, const char *addresses, GError **error);

/* Any thread. Sizes the shared callback pool, in place of the variable SPRY_CLIENT_POOL_SIZE or the default of 100
 * threads. Fails once a callback call has started that pool. */
SPRY_API bool spry_set_callback_threads(uint32_t threads, GError **error);

/* Cancels the calls that have it in their options. Any thread. */
typedef struct SpryCanceller SpryCanceller;

SPRY_API SpryCanceller *spry_canceller_new(void);
/* Never blocks. Its calls that have not ended, and those made later, end with SPRY_ERROR_CANCELLED. */
SPRY_API void spry_canceller_cancel(SpryCanceller *canceller);
/* Cancels nothing, and may come before its calls end. Accepts NULL. */
SPRY_API void spry_canceller_free(SpryCanceller *canceller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryCanceller, spry_canceller_free)

typedef struct {
    size_t size;                /* Set by SPRY_CALL_OPTIONS. */
    const SpryHeaders *headers; /* Optional, over THeader and HTTP. They are copied. */
    /* Optional. Gets the headers of a reply, until it returns: on the calling thread, or just before the callback. */
    void (*on_headers)(SpryHeaders headers, void *data);
    void *headers_data;       /* For that. */
    SpryCanceller *canceller; /* Optional. */
    uint32_t timeout_ms;      /* From now, connecting and retries included. Default: the client's. SPRY_NONE: none. */
    gboolean idempotent;      /* It may be repeated even if it has run. Default: as the IDL says. */
    gboolean detached;        /* It may outlast the call of the handler that has led to it, as a oneway always may. */
    /* An idempotent call unanswered by then goes to a second server too. Default: the client's. SPRY_NONE: never. */
    uint32_t hedge_after_ms;
    SpryBytes key;       /* Optional. Calls with equal keys go to one server, while it is healthy and has room. */
    SpryFanOut *fan_out; /* Optional, for the callback form without a `canceller`. See spry/fan_out.h. */
} SpryCallOptions;
#define SPRY_CALL_OPTIONS(...) SPRY_SIZED(SpryCallOptions, __VA_ARGS__)

/* A call, as an interceptor sees it. It is for use within `before` and `after`, on their thread. */
typedef struct SpryRequest SpryRequest;

/* Runs once around each call, however often that is retried. `data` must outlive every call, which may end after
 * spry_client_free. */
typedef struct {
    size_t size; /* Set by SPRY_CLIENT_INTERCEPTOR. */
    /* Optional. Runs on the calling thread. False fails the call with `error`, and nothing is sent. */
    bool (*before)(SpryRequest *request, void *data, GError **error);
    /* Optional. Runs unless `before` refused: on the calling thread, or just before the callback. */
    void (*after)(SpryRequest *request, const GError *error, void *data);
    void *data;
} SpryClientInterceptor;
#define SPRY_CLIENT_INTERCEPTOR(...) SPRY_SIZED(SpryClientInterceptor, __VA_ARGS__)

/* Before the first call only. Copies `interceptor`. The first one added is the outermost. */
SPRY_API bool spry_client_intercept(SpryClient *client, const SpryClientInterceptor *interceptor, GError **error);

SPRY_API const char *spry_request_method(const SpryRequest *request);
/* As spry_call_set_local and spry_call_local. */
SPRY_API bool spry_request_set_local(SpryRequest *request, const void *key, void *value);
SPRY_API void *spry_request_local(const SpryRequest *request, const void *key);
/* In `before`. Copies a header, in place of one of the same name. False if the transport cannot carry it. */
SPRY_API bool spry_request_set_header(SpryRequest *request, const char *name, SpryStr value, GError **error);
/* In `after`: the reply's headers, how often the call was sent, and where it went last, or NULL. What
 * these return lasts until `after` does. */
SPRY_API SpryHeaders spry_request_reply_headers(const SpryRequest *request);
SPRY_API uint32_t spry_request_attempts(const SpryRequest *request);
SPRY_API const char *spry_request_server(const SpryRequest *request);

/* Why a client has ejected a server. Later releases may add values. */
typedef enum {
    SPRY_EJECTION_NONE,
    SPRY_EJECTION_CONNECTION, /* It cannot be reached, loses its connections, or sends what is no reply. */
    SPRY_EJECTION_SILENCE,    /* A call has timed out, and it answered none meanwhile. */
    SPRY_EJECTION_FAILURES,   /* Its calls fail more often than those of its peers. */
} SpryEjection;

/* How a client is doing with one server. Only spry makes these, and later releases may append fields. */
typedef struct {
    const char *address;
    bool is_failing; /* It is ejected, or is being probed. */
    uint32_t connections, in_flight;
    uint64_t sent;     /* Calls, retries and hedges. */
    uint64_t rejected; /* Of those: refused by a server that was overloaded or draining, ... */
    uint64_t timed_out;
    uint64_t lost; /* ... or failed with their connection. */
    uint64_t failed_connects;
    SpryHistogram latency; /* From sending to any reply. */
    uint64_t failed;       /* Replies with an undeclared exception, or that `is_failure` has picked out. */
    uint64_t hedges;       /* Among those sent. */
    uint64_t ejections;
    SpryEjection ejection; /* Why it is failing. */
} SpryBackendStats;

/* Any thread. Calls `visit` for each server that the client knows by now, with figures that last until it returns. */
SPRY_API void spry_client_stats(SpryClient *client, void (*visit)(const SpryBackendStats *stats, void *data),
                                void *data);

G_END_DECLS

#endif
