/* A server: an acceptor thread and IO loops that hand requests to a bounded pool of workers.
 *
 * One thread at a time sets a server up and starts it. A child that is forked after the start has none of its listeners
 * and threads. There running it or waiting for it fails at once, and stopping or freeing it does nothing. */
#ifndef SPRY_SERVER_H
#define SPRY_SERVER_H

#include <spry/loops.h>
#include <spry/service.h>

G_BEGIN_DECLS

typedef struct SpryServer SpryServer;
typedef struct SpryOrigin SpryOrigin;

typedef struct {
    size_t size;      /* Set by SPRY_SERVER_OPTIONS. */
    const char *host; /* A name, an address, or "*" for every address. Default: 127.0.0.1. */
    /* Optional. A Unix socket to listen on: by itself, unless `host` or `port` is set too. */
    const char *unix_path;
    /* Optional PEM files, which turn TLS on and are read again when they change. The key may be in `tls_cert`. With
     * `tls_client_ca`, clients must show a certificate that it signed. */
    const char *tls_cert, *tls_key, *tls_client_ca;
    const char *admin_host;       /* As `host`, for the admin endpoint. Default: 127.0.0.1. */
    const char *admin_token_file; /* Optional. Holds the token without which that endpoint changes nothing. */
    /* Optional. Runs on the starting thread once the port accepts connections. See spry_server_print_ready. */
    void (*on_ready)(SpryServer *server, void *data);
    /* Optional. Runs on the IO loop before a connection is read, so it must not block. False closes the connection. */
    bool (*on_open)(SpryConnection *connection, void *data);
    /* Optional. Runs there once a connection that was let in has closed and all its calls have ended. */
    void (*on_close)(SpryConnection *connection, void *data);
    void *data; /* For those three, and for the three that check logins. */
    /* Optional, in place of `workers` and `queue`. It stays the caller's, as for spry_service_set_pool. */
    SpryPool *pool;
    SpryLoops *loops;          /* Optional, in place of `io_threads`. */
    size_t max_message;        /* The largest request, in bytes. Default: 64 MiB. */
    size_t max_decoded;        /* The most memory that a request may decode to. Default: 8 MiB + 32 times its size. */
    size_t max_buffered;       /* For all calls together. Default: 1 GiB, or a quarter of the cgroup's limit. */
    uint32_t port;             /* Default: 9090. SPRY_NONE picks a free one. */
    uint32_t backlog;          /* Connections that may wait to be accepted. Default: 4096. */
    uint32_t io_threads;       /* Default: the cores that the process may use. */
    uint32_t workers;          /* Default: 200. */
    uint32_t queue;            /* Calls that may wait for a worker. Default: 1000. SPRY_NONE: none may. */
    uint32_t max_connections;  /* Further ones are closed. Default: only RLIMIT_NOFILE limits them. */
    uint32_t queue_timeout_ms; /* From reading a request to starting its handler. Default: none. */
    uint32_t task_timeout_ms;  /* From reading a request to its answer. Default: none. */
    uint32_t idle_timeout_ms;  /* For a connection with no call in flight. Default: none. */
    uint32_t read_timeout_ms;  /* For a started message to arrive, and for a peer to take a byte. Default: 30 s. */
    uint32_t drain_delay_ms;   /* How long serving goes on after a stop. Default: 0. */
    uint32_t drain_timeout_ms; /* How long calls in flight then have. Default: 30 s. */
    uint32_t admin_port;       /* For metrics, health checks and a live page. Default: none. SPRY_NONE picks one. */
    uint32_t slow_handler_ms;  /* A handler that holds a worker this long is logged. Default: 5 s. SPRY_NONE: never. */
    gboolean run_inline;       /* Run every handler on the IO loop. They must never block. */
    gboolean tls_allow_plain;  /* Serve plaintext beside TLS. */
    gboolean reflection;       /* Give the services' IDL to any caller that asks. */
    /* Optional. Which of the sockets that systemd passes are this server's, by their name in LISTEN_FDNAMES. */
    const char *socket_name;
    /* Optional lists, separated by commas, where "*" allows all: the origins of the web pages that may call over HTTP,
     * and the names beside localhost that the Host header may give on a loopback listener. */
    const char *allow_origins, *allow_hosts;
    /* A method's calls whose handlers have returned without answering. Default: `workers` and `queue` together if
     * `queue` is set, and otherwise as many as fit in `max_buffered`. */
    uint32_t max_deferred;
    gboolean no_adaptive; /* Serve calls in the order of their arrival, and shed none. */
    /* Optional. Only callers that log in by one of these mechanisms are served: a list such as "plain,gssapi". */
    const char *login;
    const char *login_qop;       /* The least protection: "auth", which is the default, "auth-int" or "auth-conf". */
    const char *login_keytab;    /* For Kerberos. Default: the system's. */
    const char *login_principal; /* As SpryLoginOptions has it. Default: any in the keytab. */
    const char *login_file;      /* Lines of USER:SECRET, read for each login, for the functions below that are NULL. */
    /* These run on login threads, several at once, and may block. The caller is told the message of `error`. With
     * SPRY_ERROR_OVERLOADED it learns that the check could not be made, and with any other that it was refused. */
    bool (*check_password)(const char *user, const char *password, void *data, GError **error); /* PLAIN and Basic. */
    char *(*check_token)(const char *token, void *data, GError **error);  /* Bearer. Returns the user, or NULL. */
    char *(*find_password)(const char *user, void *data, GError **error); /* DIGEST-MD5. spry frees both results. */
    const char *access_log; /* Optional. A file, a FIFO or "-" for stdout, which gets a line of JSON for each call. */
    const SpryOrigin *origins; /* Where the settings came from, for the admin endpoint. Only spry sets it. */
    /* For tests. Only this process's clients can connect, by spry_server_address, and it listens nowhere else. */
    gboolean in_process;
    uint32_t reserved; /* Leave zero. */
} SpryServerOptions;
#define SPRY_SERVER_OPTIONS(...) SPRY_SIZED(SpryServerOptions, __VA_ARGS__)

/* The standard flags, for g_option_context_add_group, which takes the group. Parsing writes to `*options`, which must
 * live until then. */
SPRY_API GOptionGroup *spry_server_option_group(SpryServerOptions *options);

/* Reads the standard settings into `*options`, and the program's own into `entries`, which may be NULL. A flag in
 * `argv` overrides a variable such as PREFIX_MAX_MESSAGE, which overrides the file that --config or PREFIX_CONFIG
 * names. With a NULL `prefix` no variable is read. False with `error` set for a bad value or an unknown name. */
SPRY_API bool spry_server_configure(SpryServerOptions *options, const char *prefix, const GOptionEntry *entries,
                                    char **argv, GError **error);

/* An `on_ready` that prints and flushes "admin on HOST:PORT", if there is one, then "listening on HOST:PORT". */
SPRY_API void spry_server_print_ready(SpryServer *server, void *data);

/* Copies `options`. Starts no thread. NULL with `error` set if an option is invalid. */
SPRY_API SpryServer *spry_server_new(const SpryServerOptions *options, GError **error);

/* Before the start only. Takes `service`, even on failure. It answers to `NAME:method`, and the first one added to the
 * bare `method` too. */
SPRY_API bool spry_server_add(SpryServer *server, SpryService *service, GError **error);

/* Runs around each call that reaches a worker, or its inline handler. Neither function may answer the call. */
typedef struct {
    size_t size; /* Set by SPRY_SERVER_INTERCEPTOR. */
    /* Optional. Runs on the handler's thread, before the arguments are decoded. False refuses the call: the caller gets
     * an INTERNAL_ERROR that reads "The call was not run: " and the message in `error`. */
    bool (*before)(SpryCall *call, void *data, GError **error);
    /* Optional. Runs unless `before` refused, once the call has been answered and its handler has returned, on the
     * thread that did so last. `why` is NULL, the name of a declared exception, or an error's text. */
    void (*after)(SpryCall *call, SpryResult result, const char *why, void *data);
    void *data;
} SpryServerInterceptor;
#define SPRY_SERVER_INTERCEPTOR(...) SPRY_SIZED(SpryServerInterceptor, __VA_ARGS__)

/* Before the start only. Copies `interceptor`. The first one added is the outermost. */
SPRY_API bool spry_server_intercept(SpryServer *server, const SpryServerInterceptor *interceptor, GError **error);

/* Something that must hold for the admin endpoint's /readyz to say 200. Without that endpoint it never runs. */
typedef struct {
    size_t size; /* Set by SPRY_READINESS_CHECK. */
    const char *name;
    /* Runs again and again on a thread of its own, and may block. /readyz shows the message in `error`. */
    bool (*check)(void *data, GError **error);
    void *data;           /* Must live until the server is freed, or for good if a run outlasts its timeout then. */
    uint32_t interval_ms; /* From the end of one run to the next. Default: 1 s. */
    uint32_t timeout_ms;  /* A run that takes longer counts as failing until it ends. Default: 5 s. */
} SpryReadinessCheck;
#define SPRY_READINESS_CHECK(...) SPRY_SIZED(SpryReadinessCheck, __VA_ARGS__)

/* Before the start only. Copies `check`. */
SPRY_API bool spry_server_add_check(SpryServer *server, const SpryReadinessCheck *check, GError **error);

/* Before the binding only. The server then listens on the sockets that it was given, and on no other but the admin
 * endpoint's. `fd` listens already, and is the server's unless this fails. */
SPRY_API bool spry_server_add_socket(SpryServer *server, int fd, GError **error);

/* Optional, before the start. Binds the ports and starts no thread, so the program may fork or give up its privileges
 * next. Connections wait for the start. */
SPRY_API bool spry_server_bind(SpryServer *server, GError **error);

/* Once only. Returns when the port accepts connections. On failure nothing is left running. If systemd has passed
 * sockets for this server, it listens on those instead. */
SPRY_API bool spry_server_start(SpryServer *server, GError **error);

/* Starts the server if need be, and serves until SIGTERM, SIGINT, spry_shutdown or spry_server_stop. A signal runs all
 * shutdown hooks; the signals stay caught even if the start fails. Returns as spry_server_wait does, and at once on a
 * second signal. After a failure handlers may still be running, so exit without freeing what they use. */
SPRY_API bool spry_server_run(SpryServer *server, GError **error);

/* Any thread. Reads the TLS files again now, for new connections. On failure the old ones stay in use. */
SPRY_API bool spry_server_reload_tls(SpryServer *server, GError **error);

/* After the binding; any thread. The address is HOST:PORT, or with no port unix:PATH or that of `in_process`. It lives
 * as long as the server. */
SPRY_API uint16_t spry_server_port(const SpryServer *server);
SPRY_API const char *spry_server_address(const SpryServer *server);
/* 0 without an admin endpoint. That answers until the server is freed. */
SPRY_API uint16_t spry_server_admin_port(const SpryServer *server);

/* Any thread. The pool of the methods that were given no other, to resize or to look at. It stays the server's. */
SPRY_API SpryPool *spry_server_pool(const SpryServer *server);

/* Any thread, handlers included; never blocks. Begins the drain, in which calls in flight get `grace_ms` to finish. A
 * later call can only bring that deadline forward. */
SPRY_API void spry_server_stop(SpryServer *server, uint32_t grace_ms);

/* `error` is NULL, or what spry_server_wait would set. It may free the server, which then has nothing to wait for. */
typedef void (*SpryStopCallback)(const GError *error, void *data);

/* After the start. As spry_server_stop, and once the server has drained, `callback` runs in the main loop of this
 * thread's default GMainContext. */
SPRY_API void spry_server_stop_async(SpryServer *server, uint32_t grace_ms, SpryStopCallback callback, void *data);

/* After the start; any thread. Waits until the server has been stopped and has drained. False with
 * SPRY_ERROR_ABANDONED, which says what was left, if the grace ran out. */
SPRY_API bool spry_server_wait(SpryServer *server, GError **error);

/* Drains first, so never from a handler. No handler starts afterwards. A call that was abandoned may still be answered,
 * and the hooks' and the interceptors' `data` must live until then. Accepts NULL. */
SPRY_API void spry_server_free(SpryServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryServer, spry_server_free)

G_END_DECLS

#endif
