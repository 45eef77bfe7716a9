#include "server/config/flags.h"

#include "base/options.h"
#include "base/path.h"
#include "base/units.h"

#include <stdatomic.h>

#define FIELD(name) offsetof(SpryServerOptions, name)

const SpryFlag spry_flags[] = {
    { "host", SPRY_FLAG_TEXT, FIELD(host), false, "HOST", "Name or address to listen on; * for all (127.0.0.1)" },
    { "unix", SPRY_FLAG_PATH, FIELD(unix_path), false, "PATH",
      "Unix socket to listen on; beside TCP only with --host or --port" },
    { "socket-name", SPRY_FLAG_TEXT, FIELD(socket_name), false, "NAME",
      "Take the sockets of this name from systemd (thrift)" },
    { "allow-origin", SPRY_FLAG_TEXT, FIELD(allow_origins), false, "LIST",
      "Origins of web pages that may call over HTTP; * for all" },
    { "allow-host", SPRY_FLAG_TEXT, FIELD(allow_hosts), false, "LIST",
      "Further names that a Host header may give on loopback; * for all" },
    { "tls-cert", SPRY_FLAG_PATH, FIELD(tls_cert), false, "FILE", "Serve TLS with this PEM certificate chain" },
    { "tls-key", SPRY_FLAG_PATH, FIELD(tls_key), false, "FILE", "Its private key, unless the same file holds it" },
    { "tls-client-ca", SPRY_FLAG_PATH, FIELD(tls_client_ca), false, "FILE",
      "Require client certificates that this CA signed" },
    { "login", SPRY_FLAG_TEXT, FIELD(login), false, "LIST",
      "Serve only callers that log in by one of these, such as plain,gssapi" },
    { "login-file", SPRY_FLAG_PATH, FIELD(login_file), false, "FILE",
      "Check passwords and tokens against its lines of USER:SECRET" },
    { "login-keytab", SPRY_FLAG_PATH, FIELD(login_keytab), false, "FILE",
      "Holds the server's Kerberos keys (the system's)" },
    { "login-principal", SPRY_FLAG_TEXT, FIELD(login_principal), false, "NAME",
      "Take tickets for this name only (any in the keytab)" },
    { "login-qop", SPRY_FLAG_TEXT, FIELD(login_qop), false, "LEVEL",
      "Least protection: auth, auth-int or auth-conf (auth)" },
    { "admin-host", SPRY_FLAG_TEXT, FIELD(admin_host), false, "HOST",
      "Name or address of the admin endpoint; * for all (127.0.0.1)" },
    { "admin-token-file", SPRY_FLAG_PATH, FIELD(admin_token_file), false, "FILE",
      "Holds the token that lets that endpoint resize pools" },
    { "access-log", SPRY_FLAG_PATH, FIELD(access_log), false, "FILE",
      "Append a line of JSON for each call; - for stdout" },
    { "tls-allow-plain", SPRY_FLAG_SWITCH, FIELD(tls_allow_plain), false, NULL,
      "Serve plaintext beside TLS, on the same port" },
    { "port", SPRY_FLAG_COUNT, FIELD(port), false, "N", "Port to listen on; 0 picks a free one (9090)" },
    { "backlog", SPRY_FLAG_COUNT, FIELD(backlog), false, "N", "Connections that may wait to be accepted (4096)" },
    { "io-threads", SPRY_FLAG_COUNT, FIELD(io_threads), false, "N", "IO loops (one for each core)" },
    { "workers", SPRY_FLAG_COUNT, FIELD(workers), false, "N", "Threads that run handlers (200)" },
    { "queue", SPRY_FLAG_COUNT, FIELD(queue), false, "N",
      "Calls that may wait for a worker; more are rejected (1000)" },
    { "queue-timeout", SPRY_FLAG_DURATION, FIELD(queue_timeout_ms), true, "TIME", "Longest wait for a worker (none)" },
    { "task-timeout", SPRY_FLAG_DURATION, FIELD(task_timeout_ms), true, "TIME",
      "Longest time to answer a call (none)" },
    { "idle-timeout", SPRY_FLAG_DURATION, FIELD(idle_timeout_ms), true, "TIME",
      "Close a connection idle this long (none)" },
    { "read-timeout", SPRY_FLAG_DURATION, FIELD(read_timeout_ms), true, "TIME",
      "Close a peer that stalls this long (30s)" },
    { "max-message", SPRY_FLAG_BYTES, FIELD(max_message), true, "SIZE", "Largest request (64MiB)" },
    { "max-decoded", SPRY_FLAG_BYTES, FIELD(max_decoded), true, "SIZE",
      "Memory for one request's values (8MiB + 32x size)" },
    { "max-buffered", SPRY_FLAG_BYTES, FIELD(max_buffered), true, "SIZE",
      "Memory for all calls (1GiB, or less in a cgroup)" },
    { "max-deferred", SPRY_FLAG_COUNT, FIELD(max_deferred), true, "N", "A method's calls that await a later answer" },
    { "max-connections", SPRY_FLAG_COUNT, FIELD(max_connections), true, "N",
      "Close connections beyond this many (none)" },
    { "drain-delay", SPRY_FLAG_DURATION, FIELD(drain_delay_ms), false, "TIME",
      "Keep serving this long after a signal (0)" },
    { "drain-timeout", SPRY_FLAG_DURATION, FIELD(drain_timeout_ms), true, "TIME",
      "Then give calls in flight this long (30s)" },
    { "slow-handler", SPRY_FLAG_DURATION, FIELD(slow_handler_ms), true, "TIME",
      "Warn if one holds a worker this long (5s)" },
    { "admin-port", SPRY_FLAG_COUNT, FIELD(admin_port), false, "N",
      "Port for metrics, health checks and a page (none)" },
    { "inline", SPRY_FLAG_SWITCH, FIELD(run_inline), false, NULL,
      "Run handlers on the IO loops; they must never block" },
    { "no-adaptive", SPRY_FLAG_SWITCH, FIELD(no_adaptive), false, NULL,
      "Serve calls in the order of their arrival, and shed none" },
    { "reflection", SPRY_FLAG_SWITCH, FIELD(reflection), false, NULL,
      "Give the IDL to callers that ask, as `spry call` does" },
    { "no-reflection", SPRY_FLAG_REVERSE, FIELD(reflection), false, NULL, "Do not, in a program that does by default" },
    { 0 },
};

static const SpryUnit units[] = {
    [SPRY_FLAG_COUNT] = SPRY_UNIT_COUNT,
    [SPRY_FLAG_BYTES] = SPRY_UNIT_BYTES,
    [SPRY_FLAG_DURATION] = SPRY_UNIT_DURATION,
};

/* A program that was built against an older release has a shorter struct. */
static bool has_field(const SpryServerOptions *options, size_t offset) {
    return offset < options->size;
}

void spry_origin_note(SpryServerOptions *options, SprySettingOrigin origin) {
    typedef struct Kept {
        SprySettingOrigin origin;
        struct Kept *next;
    } Kept;
    static _Atomic(Kept *) all; /* Options are copied freely and never freed, so these are owned here. */
    if (!has_field(options, FIELD(setting_origins)))
        return;
    origin.earlier = options->setting_origins;
    origin.source = g_intern_string(origin.source);
    origin.name = g_intern_string(origin.name);
    origin.shown = g_intern_string(origin.shown);
    Kept *kept = g_new(Kept, 1);
    kept->origin = origin;
    kept->next = atomic_exchange(&all, kept);
    options->setting_origins = &kept->origin;
}

uint64_t spry_flag_read(const SpryFlag *flag, const SpryServerOptions *options) {
    const void *field = (const char *)options + flag->offset;
    if (spry_flag_is_text(flag))
        return (uintptr_t)((const char *const *)field)[0];
    return flag->kind == SPRY_FLAG_BYTES ? *(const size_t *)field : *(const uint32_t *)field;
}

bool spry_parse_switch(const char *spelling, const char *text, bool *is_on, GError **error) {
    *is_on = !text || g_ascii_strcasecmp(text, "true") == 0 || g_str_equal(text, "1");
    if (*is_on || g_ascii_strcasecmp(text, "false") == 0 || g_str_equal(text, "0"))
        return true;
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: \"%s\" is not true or false", spelling, text);
    return false;
}

static bool is_switch(const SpryFlag *flag) {
    return flag->kind == SPRY_FLAG_SWITCH || flag->kind == SPRY_FLAG_REVERSE;
}

static bool set_quantity(const SpryFlag *flag, void *field, const char *text, const char *spelling, GError **error) {
    bool is_size = flag->kind == SPRY_FLAG_BYTES;
    uint64_t value = SPRY_UNLIMITED;
    if (!(flag->may_be_off && strcmp(text, "none") == 0)
        && !spry_parse_quantity(spelling, text, units[flag->kind], is_size ? SIZE_MAX / 2 : INT32_MAX, &value, error))
        return false;
    if (is_size)
        *(size_t *)field = value ? value : SPRY_NONE;
    else
        *(uint32_t *)field = value ? (uint32_t)value : SPRY_NONE;
    return true;
}

const char *spry_flag_keep_text(const SpryFlag *flag, const char *text) {
    if (flag->kind != SPRY_FLAG_PATH || (flag->offset == FIELD(access_log) && g_strcmp0(text, "-") == 0))
        return g_intern_string(text);
    g_autofree char *path = flag->offset == FIELD(login_keytab) ? spry_absolute_keytab(text) : spry_absolute_path(text);
    return g_intern_string(path);
}

bool spry_flag_set(const SpryFlag *flag, SpryServerOptions *options, const char *text, const char *spelling,
                   const char *source, GError **error) {
    if (!has_field(options, flag->offset))
        return spry_bad_option(error, "%s needs options from this release's SPRY_SERVER_OPTIONS", spelling);
    void *field = (char *)options + flag->offset;
    if (spry_flag_is_text(flag)) {
        *(const char **)field = spry_flag_keep_text(flag, text);
    } else if (is_switch(flag)) {
        bool is_on;
        if (!spry_parse_switch(spelling, text, &is_on, error))
            return false;
        *(gboolean *)field = is_on == (flag->kind == SPRY_FLAG_SWITCH);
    } else if (!set_quantity(flag, field, text, spelling, error)) {
        return false;
    }
    spry_origin_note(options,
                     (SprySettingOrigin){ .source = source, .flag = flag, .value = spry_flag_read(flag, options) });
    return true;
}

/* GOptionEntry holds a function in a data pointer, which POSIX allows and ISO C does not. */
GOptionEntry spry_flag_entry(const SpryFlag *flag, GOptionArgFunc take) {
    return (GOptionEntry){
        .long_name = flag->name,
        .flags = is_switch(flag) ? G_OPTION_FLAG_NO_ARG : G_OPTION_FLAG_FILENAME,
        .arg = G_OPTION_ARG_CALLBACK,
        .arg_data = __extension__(void *) take,
        .description = flag->help,
        .arg_description = flag->placeholder,
    };
}

/* GLib also takes the group's name, or any start of it, as a prefix. */
static const SpryFlag *find_flag(const char *given) {
    for (const char *name = given + strlen("--");; name = strchr(name, '-') + 1)
        for (const SpryFlag *flag = spry_flags; flag->name; flag++)
            if (g_str_equal(name, flag->name))
                return flag;
}

static gboolean take_flag(const char *given, const char *text, void *options, GError **error) {
    return spry_flag_set(find_flag(given), options, text, given, "flag", error);
}

GOptionGroup *spry_server_option_group(SpryServerOptions *options) {
    g_return_val_if_fail(options, NULL);
    GOptionGroup *group = g_option_group_new("server", "Server Options:", "Show server options", options, NULL);
    for (const SpryFlag *flag = spry_flags; flag->name; flag++)
        g_option_group_add_entries(group, (GOptionEntry[]){ spry_flag_entry(flag, take_flag), { 0 } });
    return group;
}
