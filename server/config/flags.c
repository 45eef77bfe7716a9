/* The standard flags of a server. */
#include "base/units.h"

#include <spry/server.h>

typedef struct {
    const char *name;
    SpryUnit unit;
    size_t offset;
    bool may_be_off; /* Takes "none". */
    const char *help;
} Flag;

#define FIELD(name) offsetof(SpryServerOptions, name)

static const Flag flags[] = {
    { "port", SPRY_UNIT_COUNT, FIELD(port), false, "Port to listen on; 0 picks a free one (9090)" },
    { "backlog", SPRY_UNIT_COUNT, FIELD(backlog), false, "Connections that may wait to be accepted (4096)" },
    { "io-threads", SPRY_UNIT_COUNT, FIELD(io_threads), false, "IO loops (one for each core)" },
    { "workers", SPRY_UNIT_COUNT, FIELD(workers), false, "Threads that run handlers (200)" },
    { "queue", SPRY_UNIT_COUNT, FIELD(queue), false, "Calls that may wait for a worker; more are rejected (1000)" },
    { "queue-timeout", SPRY_UNIT_DURATION, FIELD(queue_timeout_ms), true, "Longest wait for a worker (none)" },
    { "task-timeout", SPRY_UNIT_DURATION, FIELD(task_timeout_ms), true, "Longest time to answer a call (none)" },
    { "idle-timeout", SPRY_UNIT_DURATION, FIELD(idle_timeout_ms), true, "Close a connection idle this long (none)" },
    { "read-timeout", SPRY_UNIT_DURATION, FIELD(read_timeout_ms), true, "Close a peer that stalls this long (30s)" },
    { "max-message", SPRY_UNIT_BYTES, FIELD(max_message), true, "Largest request (64MiB)" },
    { "max-decoded", SPRY_UNIT_BYTES, FIELD(max_decoded), true, "Memory for one request's values (8MiB + 32x size)" },
    { "max-buffered", SPRY_UNIT_BYTES, FIELD(max_buffered), true, "Memory for all calls (1GiB, or less in a cgroup)" },
    { "max-deferred", SPRY_UNIT_COUNT, FIELD(max_deferred), true, "A method's calls that await a later answer" },
    { "max-connections", SPRY_UNIT_COUNT, FIELD(max_connections), true, "Close connections beyond this many (none)" },
    { "drain-delay", SPRY_UNIT_DURATION, FIELD(drain_delay_ms), false, "Keep serving this long after a signal (0)" },
    { "drain-timeout", SPRY_UNIT_DURATION, FIELD(drain_timeout_ms), true, "Then give calls in flight this long (30s)" },
    { "slow-handler", SPRY_UNIT_DURATION, FIELD(slow_handler_ms), true, "Warn if one holds a worker this long (5s)" },
    { "admin-port", SPRY_UNIT_COUNT, FIELD(admin_port), false, "Port for metrics, health checks and a page (none)" },
};

static const char *const placeholders[] = {
    [SPRY_UNIT_COUNT] = "N",
    [SPRY_UNIT_BYTES] = "SIZE",
    [SPRY_UNIT_DURATION] = "TIME",
};

/* GLib also takes the group's name as a prefix. */
static bool is_named(const char *given, const char *name) {
    return g_str_equal(given + strlen(g_str_has_prefix(given, "--server-") ? "--server-" : "--"), name);
}

static gboolean set_quantity(const char *name, const char *text, void *options, GError **error) {
    const Flag *flag = flags;
    while (!is_named(name, flag->name))
        flag++;

    bool is_size = flag->unit == SPRY_UNIT_BYTES;
    uint64_t value = SPRY_UNLIMITED;
    if (!(flag->may_be_off && strcmp(text, "none") == 0)
        && !spry_parse_quantity(name, text, flag->unit, is_size ? SIZE_MAX / 2 : INT32_MAX, &value, error))
        return false;

    void *field = (char *)options + flag->offset;
    if (is_size)
        *(size_t *)field = value ? value : SPRY_NONE;
    else
        *(uint32_t *)field = value ? (uint32_t)value : SPRY_NONE;
    return true;
}

static const struct {
    const char *name, *placeholder;
    size_t offset;
    const char *help;
} texts[] = {
    { "host", "HOST", FIELD(host), "Name or address to listen on; * for all (127.0.0.1)" },
    { "unix", "PATH", FIELD(unix_path), "Unix socket to listen on; beside TCP only with --host or --port" },
    { "socket-name", "NAME", FIELD(socket_name), "Take the sockets of this name from systemd (thrift)" },
    { "allow-origin", "LIST", FIELD(allow_origins), "Origins of web pages that may call over HTTP; * for all" },
    { "allow-host", "LIST", FIELD(allow_hosts), "Further names that a Host header may give on loopback; * for all" },
    { "tls-cert", "FILE", FIELD(tls_cert), "Serve TLS with this PEM certificate chain" },
    { "tls-key", "FILE", FIELD(tls_key), "Its private key, unless the same file holds it" },
    { "tls-client-ca", "FILE", FIELD(tls_client_ca), "Require client certificates that this CA signed" },
    { "login", "LIST", FIELD(login), "Serve only callers that log in by one of these, such as plain,gssapi" },
    { "login-file", "FILE", FIELD(login_file), "Check passwords and tokens against its lines of USER:SECRET" },
    { "login-keytab", "FILE", FIELD(login_keytab), "Holds the server's Kerberos keys (the system's)" },
    { "login-principal", "NAME", FIELD(login_principal), "Take tickets for this name only (any in the keytab)" },
    { "login-qop", "LEVEL", FIELD(login_qop), "Least protection: auth, auth-int or auth-conf (auth)" },
    { "admin-host", "HOST", FIELD(admin_host), "Name or address of the admin endpoint; * for all (127.0.0.1)" },
    { "admin-token-file", "FILE", FIELD(admin_token_file), "Holds the token that lets that endpoint resize pools" },
};

static gboolean set_text(const char *name, const char *text, void *options, GError **error G_GNUC_UNUSED) {
    size_t i = 0;
    while (!is_named(name, texts[i].name))
        i++;
    *(const char **)(void *)((char *)options + texts[i].offset) = g_intern_string(text);
    return true;
}

static void add_entry(GOptionGroup *group, GOptionEntry entry) {
    g_option_group_add_entries(group, (GOptionEntry[]){ entry, { 0 } });
}

/* GOptionEntry holds a function in a data pointer, which POSIX allows and ISO C does not. */
static void add_callback(GOptionGroup *group, const char *name, GOptionArgFunc set, const char *help,
                         const char *placeholder) {
    add_entry(group, (GOptionEntry){ name, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, __extension__(void *) set,
                                     help, placeholder });
}

GOptionGroup *spry_server_option_group(SpryServerOptions *options) {
    g_return_val_if_fail(options, NULL);

    GOptionGroup *group = g_option_group_new("server", "Server Options:", "Show server options", options, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        add_callback(group, texts[i].name, set_text, texts[i].help, texts[i].placeholder);
    add_entry(group, (GOptionEntry){ "tls-allow-plain", 0, 0, G_OPTION_ARG_NONE, &options->tls_allow_plain,
                                     "Serve plaintext beside TLS, on the same port", NULL });
    for (const Flag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++)
        add_callback(group, flag->name, set_quantity, flag->help, placeholders[flag->unit]);
    add_entry(group, (GOptionEntry){ "inline", 0, 0, G_OPTION_ARG_NONE, &options->run_inline,
                                     "Run handlers on the IO loops; they must never block", NULL });
    add_entry(group, (GOptionEntry){ "no-adaptive", 0, 0, G_OPTION_ARG_NONE, &options->no_adaptive,
                                     "Serve calls in the order of their arrival, and shed none", NULL });
    add_entry(group, (GOptionEntry){ "reflection", 0, 0, G_OPTION_ARG_NONE, &options->reflection,
                                     "Give the IDL to callers that ask, as `spry call` does", NULL });
    add_entry(group, (GOptionEntry){ "no-reflection", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &options->reflection,
                                     "Do not, in a program that does by default", NULL });
    return group;
}
