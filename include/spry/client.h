/* A client for any Thrift server. Calls are made with generated functions, from any number of threads. */
#ifndef SPRY_CLIENT_H
#define SPRY_CLIENT_H

#include <spry/error.h>
#include <spry/pool.h>
#include <spry/transport.h>

G_BEGIN_DECLS

typedef struct SpryClient SpryClient;

typedef struct {
    size_t size;             /* Set by SPRY_CLIENT_OPTIONS. */
    const char *service;     /* Calls `service:method`, for a server that multiplexes. Default: the bare method. */
    SpryPool *callback_pool; /* Runs the callbacks. Default: the pool that the process shares. */
    /* With `tls`, optional PEM files: whom to trust in place of the system's CAs, and a client certificate, which may
     * hold its key too. */
    const char *tls_ca, *tls_cert, *tls_key;
    const char *tls_server_name; /* What the server's certificate must name. Default: the address's host. */
    size_t max_message;          /* The largest request or reply, in bytes. Default: 64 MiB. */
    size_t max_decoded;      /* The most memory that a reply may decode to. Default: 8 MiB plus 32 times its size. */
    SpryProtocol protocol;   /* Default: binary. */
    SpryTransport transport; /* Default: framed. */
    gboolean zlib;           /* Compresses requests, over THeader. */
    gboolean tls;
    gboolean tls_insecure;       /* Accepts any server, and so anyone who stands in for it. */
    uint32_t timeout_ms;         /* The deadline of a call that sets none. Default: 30 s. */
    uint32_t connect_timeout_ms; /* For each address of the host. Default: 5 s. */
    uint32_t max_calls;          /* In flight at once. Default: 100,000. */
} SpryClientOptions;
#define SPRY_CLIENT_OPTIONS(...) ((SpryClientOptions){ .size = sizeof(SpryClientOptions), __VA_ARGS__ })

typedef struct {
    size_t size;                /* Set by SPRY_CALL_OPTIONS. */
    const SpryHeaders *headers; /* Optional, over THeader and HTTP. They are copied. */
    /* Optional. Gets the headers of a reply, until it returns: on the calling thread, or just before the callback. */
    void (*on_headers)(SpryHeaders headers, void *data);
    void *data;
    uint32_t timeout_ms; /* Counts from when the call is made, connecting included. Default: the client's. */
    uint32_t reserved;   /* Leave zero. */
} SpryCallOptions;
#define SPRY_CALL_OPTIONS(...) ((SpryCallOptions){ .size = sizeof(SpryCallOptions), __VA_ARGS__ })

/* `address` is `host:port`, `[IPv6]:port`, `unix:PATH`, or a URL such as `thrift+tls://host:9090?protocol=compact`,
 * which overrides `options`. Copies those. The first call connects, and so does the first one after the connection is
 * lost. NULL with `error` set if the address or an option is invalid. */
SPRY_API SpryClient *spry_client_new(const char *address, const SpryClientOptions *options, GError **error);

/* Any thread, callbacks included; never blocks. Calls in flight still complete, and then the connection closes.
 * Accepts NULL. */
SPRY_API void spry_client_free(SpryClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryClient, spry_client_free)

/* Sizes the shared callback pool, in place of the variable SPRY_CLIENT_POOL_SIZE or the default of 100 threads. Fails
 * once a callback call has started that pool. */
SPRY_API bool spry_client_set_pool_size(uint32_t threads, GError **error);

G_END_DECLS

#endif
