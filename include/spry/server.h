/** @file
 * A server, whose acceptor and IO threads hand requests to a bounded pool of workers.
 *
 * One thread at a time sets a server up and starts it. A child process that is forked after the start has none of the
 * server's listeners and threads. In that child, running the server or waiting for it fails at once, and stopping or
 * freeing it does nothing. */
#ifndef SPRY_SERVER_H
#define SPRY_SERVER_H

#include <spry/loops.h>
#include <spry/service.h>

G_BEGIN_DECLS

/** A server, which listens for calls and runs its services' handlers. */
typedef struct SpryServer SpryServer;

/** Records which flag, variable or file a setting came from. Only spry uses it. */
typedef struct SprySettingOrigin SprySettingOrigin;

/** The options of spry_server_new. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_SERVER_OPTIONS sets this field. */
    size_t size;
    /** Gives the name or the address to listen on. Use `*` for every address. */
    const char *host;
    /** Names a Unix socket to listen on. The server listens only there, unless `host` or `port` is set too. */
    const char *unix_path;
    /** Names a PEM file with the server's certificate, and turns TLS on. The file may hold the key too. The server
     * reads its TLS files again when they change. */
    const char *tls_cert;
    /** Names a PEM file with the key of `tls_cert`. */
    const char *tls_key;
    /** Names a PEM file of certificate authorities. Clients must then show a certificate that one of them has
     * signed. */
    const char *tls_client_ca;
    /** Gives the name or the address that the admin endpoint listens on. Use `*` for every address. */
    const char *admin_host;
    /** Names a file that holds a token. The admin endpoint changes nothing for a request without that token. */
    const char *admin_token_file;
    /** Runs on the starting thread once the port accepts connections. It may be NULL, or spry_server_print_ready. */
    void (*on_ready)(SpryServer *server, void *data);
    /** Runs before a connection is read, and returns false to close it. This optional function runs on the IO thread,
     * so it must not block. */
    bool (*on_open)(SpryConnection *connection, void *data);
    /** Runs once an admitted connection has closed and all its calls have ended. This optional function runs on the IO
     * thread, so it must not block. */
    void (*on_close)(SpryConnection *connection, void *data);
    /** spry passes this pointer to `on_ready`, `on_open`, `on_close`, `check_password`, `check_token` and
     * `find_password`. */
    void *data;
    /** Runs the handlers on your own pool, in place of `workers` and `queue`. The pool stays yours, and you may free it
     * at any time. */
    SpryPool *pool;
    /** Shares these IO threads, in place of `io_threads`. */
    SpryLoops *loops;
    /** Limits the size of a request, in bytes. */
    size_t max_message;
    /** Limits the memory that a request may decode to, in bytes. */
    size_t max_decoded;
    /** Limits the memory for all requests, decoded values and replies together, in bytes. */
    size_t max_buffered;
    /** Gives the port to listen on. SPRY_NONE picks a free port. */
    uint32_t port;
    /** Limits the connections that may wait to be accepted. */
    uint32_t backlog;
    /** Sets the number of IO threads. */
    uint32_t io_threads;
    /** Sets the number of threads that run handlers. */
    uint32_t workers;
    /** Limits the calls that may wait for a worker. With SPRY_NONE, no call may wait. */
    uint32_t queue;
    /** Limits the open connections. The server closes further ones at once. */
    uint32_t max_connections;
    /** Limits the time from reading a request to starting its handler. */
    uint32_t queue_timeout_ms;
    /** Limits the time from reading a request to answering it. */
    uint32_t task_timeout_ms;
    /** Limits the time that a connection may have no call in flight. */
    uint32_t idle_timeout_ms;
    /** Limits the time for a started message to arrive, and for a peer to read more of its replies. */
    uint32_t read_timeout_ms;
    /** Sets how long the server keeps serving after a stop. */
    uint32_t drain_delay_ms;
    /** Sets how long calls in flight have to finish, after `drain_delay_ms`. */
    uint32_t drain_timeout_ms;
    /** Turns on the admin endpoint, which serves metrics, health checks and a live page. SPRY_NONE picks a free
     * port. */
    uint32_t admin_port;
    /** Logs a handler that holds a worker for this long. SPRY_NONE means never. */
    uint32_t slow_handler_ms;
    /** Runs every handler on an IO thread. The handlers must then never block. */
    gboolean run_inline;
    /** Serves plaintext beside TLS. */
    gboolean tls_allow_plain;
    /** Gives the services' IDL to any caller that asks. */
    gboolean reflection;
    /** Selects this server's sockets among those that systemd passes, by their name in LISTEN_FDNAMES. */
    const char *socket_name;
    /** Lists the origins of the web pages that may call over HTTP, with commas between them. Use `*` to allow all. */
    const char *allow_origins;
    /** Lists the names beside localhost that the Host header may give on a loopback listener, with commas between them.
     * Use `*` to allow all. */
    const char *allow_hosts;
    /** Limits each method's calls whose handlers have returned without answering. */
    uint32_t max_deferred;
    /** Serves calls in the order of their arrival, without load shedding. */
    gboolean no_adaptive;
    /** Serves only callers that log in by one of these mechanisms. It is a list such as "plain,gssapi". */
    const char *login;
    /** Gives the least protection that a login must have: "auth", "auth-int" or "auth-conf". */
    const char *login_qop;
    /** Names the file with the server's Kerberos keys. */
    const char *login_keytab;
    /** Accepts Kerberos tickets only for this principal of the keytab. It has the form of `principal` in
     * SpryLoginOptions. */
    const char *login_principal;
    /** Names a file with lines of `USER:SECRET`, which is read for each login. It takes the place of whichever of
     * `check_password`, `check_token` and `find_password` is NULL. */
    const char *login_file;
    /** Returns whether the password of a PLAIN or Basic login is right. It runs on login threads, several at once, and
     * may block. The client is told the message of `error`. SPRY_ERROR_OVERLOADED tells it that the check could not be
     * made, and any other error that the login was refused. */
    bool (*check_password)(const char *user, const char *password, void *data, GError **error);
    /** Returns the user that a Bearer token belongs to, or NULL to refuse it. spry frees the result with g_free.
     * Threads and errors are as for `check_password`. */
    char *(*check_token)(const char *token, void *data, GError **error);
    /** Returns a user's password for DIGEST-MD5, or NULL to refuse the user. spry frees the result with g_free. Threads
     * and errors are as for `check_password`. */
    char *(*find_password)(const char *user, void *data, GError **error);
    /** Names a file or a FIFO that gets a line of JSON for each call. Use `-` for stdout. */
    const char *access_log;
    /** Records where the settings came from, for the admin endpoint. Only spry sets this field. */
    const SprySettingOrigin *setting_origins;
    /** Serves only this process's clients, for tests. They connect to spry_server_address, and the server listens
     * nowhere else. */
    gboolean in_process;
    /** Leave this field zero. */
    uint32_t reserved;
} SpryServerOptions;

/** Makes a SpryServerOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_SERVER_OPTIONS(...) SPRY_SIZED(SpryServerOptions, __VA_ARGS__)

/** Returns the server's standard flags, for g_option_context_add_group, which takes ownership of the group. Parsing
 * writes to `*options`, which must live until then. */
SPRY_API GOptionGroup *spry_server_option_group(SpryServerOptions *options);

/** Reads the standard settings into `*options`, and the program's own into `entries`, which may be NULL. A flag in
 * `argv` overrides a variable such as PREFIX_MAX_MESSAGE. A variable overrides the file that `--config` or
 * PREFIX_CONFIG names. If `prefix` is NULL, no variable is read. It returns false and sets `error` for a bad value or
 * an unknown name. */
SPRY_API bool spry_server_configure(SpryServerOptions *options, const char *prefix, const GOptionEntry *entries,
                                    char **argv, GError **error);

/** Prints and flushes "listening on HOST:PORT", for use as `on_ready`. If there is an admin endpoint, it prints
 * "admin on HOST:PORT" first. */
SPRY_API void spry_server_print_ready(SpryServer *server, void *data);

/** Makes a server from a copy of `options`, and starts no thread yet. It returns NULL and sets `error` if an option is
 * invalid. The caller frees the server with spry_server_free. */
SPRY_API SpryServer *spry_server_new(const SpryServerOptions *options, GError **error);

/** Adds a service to a server, before the start. The server takes ownership of `service`, even on failure. A service
 * answers to `NAME:method`, and the first one that you add answers to the bare `method` too. */
SPRY_API bool spry_server_add(SpryServer *server, SpryService *service, GError **error);

/** Functions that run around each call that reaches a worker or an inline handler. Neither function may answer the
 * call. */
typedef struct {
    /** SPRY_SERVER_INTERCEPTOR sets this field. */
    size_t size;
    /** Runs on the handler's thread before the arguments are decoded, and may be NULL. If it returns false, the call is
     * refused. The caller then gets an INTERNAL_ERROR that reads "The call was not run: " and the message of
     * `error`. */
    bool (*before)(SpryCall *call, void *data, GError **error);
    /** Runs once the call has been answered and its handler has returned, on the thread that did the later of the two.
     * It may be NULL, and does not run if `before` refused the call. `why` is NULL, the name of a declared exception,
     * or an error's text. */
    void (*after)(SpryCall *call, SpryResult result, const char *why, void *data);
    /** spry passes this pointer to both functions. */
    void *data;
} SpryServerInterceptor;

/** Makes a SpryServerInterceptor from designated initialisers. The fields that you leave out are zero. */
#define SPRY_SERVER_INTERCEPTOR(...) SPRY_SIZED(SpryServerInterceptor, __VA_ARGS__)

/** Adds a copy of `interceptor` to a server, before the start. The first interceptor that you add is the outermost. */
SPRY_API bool spry_server_intercept(SpryServer *server, const SpryServerInterceptor *interceptor, GError **error);

/** A check that must pass for the admin endpoint's /readyz to answer 200. It never runs without that endpoint. The
 * defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_READINESS_CHECK sets this field. */
    size_t size;
    /** Names the check in /readyz. */
    const char *name;
    /** Returns whether the program is ready. It runs repeatedly on a thread of its own, and may block. /readyz shows
     * the message of `error`. */
    bool (*check)(void *data, GError **error);
    /** spry passes this pointer to `check`. It must live until the server is freed, or forever if a run outlasts its
     * timeout at that point. */
    void *data;
    /** Sets the time from the end of one run to the start of the next. */
    uint32_t interval_ms;
    /** Makes a run that takes longer than this count as failing, until it ends. */
    uint32_t timeout_ms;
} SpryReadinessCheck;

/** Makes a SpryReadinessCheck from designated initialisers. The fields that you leave out are zero. */
#define SPRY_READINESS_CHECK(...) SPRY_SIZED(SpryReadinessCheck, __VA_ARGS__)

/** Adds a copy of a readiness check to a server, before the start. */
SPRY_API bool spry_server_add_check(SpryServer *server, const SpryReadinessCheck *check, GError **error);

/** Gives a server a socket that is already listening. Call it before the server binds or starts. The server then
 * listens only on the sockets that it was given, and on the admin endpoint's. It takes ownership of `fd`, unless this
 * function fails. */
SPRY_API bool spry_server_add_socket(SpryServer *server, int fd, GError **error);

/** Binds a server's ports without starting a thread, so that the program can fork or drop its privileges next. This
 * step before the start is optional. Connections wait until the server starts. */
SPRY_API bool spry_server_bind(SpryServer *server, GError **error);

/** Starts a server, and returns when its port accepts connections. Call it only once. If systemd has passed sockets for
 * this server, it listens on those instead. On failure nothing is left running. */
SPRY_API bool spry_server_start(SpryServer *server, GError **error);

/** Starts a server if need be, and serves until SIGTERM, SIGINT, spry_shutdown or spry_server_stop. A signal runs all
 * shutdown hooks, and the signals stay caught even if the start fails. It returns as spry_server_wait does, or at once
 * on a second signal. After a failure handlers may still be running, so exit without freeing what they use. */
SPRY_API bool spry_server_run(SpryServer *server, GError **error);

/** Reads a server's TLS files again, for new connections. On failure the old certificates stay in use. Any thread may
 * call it. */
SPRY_API bool spry_server_reload_tls(SpryServer *server, GError **error);

/** Returns the port that a server listens on. Any thread may call it once the server has bound or started. */
SPRY_API uint16_t spry_server_port(const SpryServer *server);

/** Returns the address that clients use to reach a server. It is `HOST:PORT`, or if there is no port, `unix:PATH` or
 * the address for `in_process`. The text lives as long as the server. Any thread may call it once the server has bound
 * or started. */
SPRY_API const char *spry_server_address(const SpryServer *server);

/** Returns the port of a server's admin endpoint, or 0 if it has none. The endpoint answers until the server is freed.
 * Any thread may call it once the server has bound or started. */
SPRY_API uint16_t spry_server_admin_port(const SpryServer *server);

/** Returns the pool of the methods that were given no other, so that you can resize or inspect it. The pool stays the
 * server's. Any thread may call it. */
SPRY_API SpryPool *spry_server_pool(const SpryServer *server);

/** Begins a server's drain, in which calls in flight get `grace_ms` to finish. Calling it again can only bring that
 * deadline forward. It never blocks, and any thread may call it, even in a handler. */
SPRY_API void spry_server_stop(SpryServer *server, uint32_t grace_ms);

/** Runs when a server has drained. It may free the server without waiting, unless another thread is still in
 * spry_server_run or spry_server_wait. `error` is NULL, or the error that spry_server_wait would set. */
typedef void (*SpryStopCallback)(const GError *error, void *data);

/** Stops a started server as spry_server_stop does, and runs `callback` once it has drained. The callback runs in the
 * main loop of this thread's default GMainContext. */
SPRY_API void spry_server_stop_async(SpryServer *server, uint32_t grace_ms, SpryStopCallback callback, void *data);

/** Waits until a started server has been stopped and has drained. If the grace period runs out, it returns false with
 * SPRY_ERROR_ABANDONED, whose message says what was left. Any thread may call it. */
SPRY_API bool spry_server_wait(SpryServer *server, GError **error);

/** Drains a server and frees it, so never call it from a handler. No handler starts afterwards. An abandoned call may
 * still be answered, and the `data` of the hooks and the interceptors must live until then. It accepts NULL. */
SPRY_API void spry_server_free(SpryServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryServer, spry_server_free)

G_END_DECLS

#endif
