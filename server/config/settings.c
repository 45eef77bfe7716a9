#include "server/config/settings.h"

#include "base/cgroup.h"
#include "base/options.h"
#include "base/thread.h"
#include "net/loop/loops.h"
#include "server/config/flags.h"
#include "wire/frame/framing.h"

bool spry_server_settle(SpryServerOptions *settings, const SpryServerOptions *options, GError **error) {
    SpryServerOptions *s = settings;
    *s = (SpryServerOptions){ 0 };
    if (!spry_options_copy(s, offsetof(SpryServerOptions, reserved), options, "SPRY_SERVER_OPTIONS", error))
        return false;

    if (!s->tls_cert && (s->tls_key || s->tls_client_ca || s->tls_allow_plain))
        return spry_bad_option(error, "a TLS option is set, and the certificate is not: set tls_cert");
    if (!s->admin_port && (s->admin_host || s->admin_token_file))
        return spry_bad_option(error, "an admin option is set, and the port is not: set admin_port");
    if (!spry_settle_max_decoded(&s->max_decoded, error))
        return false;
    if (s->admin_port && !s->admin_host)
        s->admin_host = "127.0.0.1";
    if (s->access_log && !*s->access_log)
        s->access_log = NULL;
    if (!s->host && (s->port || !s->unix_path))
        s->host = "127.0.0.1";
    for (const SpryFlag *flag = spry_flags; flag->name; flag++) {
        void *field = (char *)s + flag->offset;
        if (spry_flag_is_text(flag))
            *(const char **)field = spry_flag_keep_text(flag, *(const char **)field);
    }
    s->max_message = spry_size_option(s->max_message, SPRY_DEFAULT_MAX_MESSAGE);
    size_t memory = spry_cgroup_memory_limit("");
    s->max_buffered = spry_size_option(s->max_buffered, MIN(memory / 4, 1 << 30));
    s->port = spry_option(s->port, 9090);
    s->admin_port = spry_option(s->admin_port, 0);
    s->backlog = MIN(spry_option(s->backlog, 4096), INT32_MAX);
    s->io_threads = s->loops ? s->loops->count : spry_option(s->io_threads, spry_core_count());
    s->workers = spry_option(s->workers, 200);
    uint64_t places = (uint64_t)s->workers + spry_option(s->queue, 0);
    s->max_deferred = spry_limit_option(s->max_deferred, s->queue && !s->no_adaptive ? (uint32_t)MIN(places, INT32_MAX)
                                                                                     : SPRY_UNLIMITED);
    s->queue = spry_option(s->queue, 1000);
    s->max_connections = spry_limit_option(s->max_connections, SPRY_UNLIMITED);
    s->queue_timeout_ms = spry_limit_option(s->queue_timeout_ms, SPRY_UNLIMITED);
    s->task_timeout_ms = spry_limit_option(s->task_timeout_ms, SPRY_UNLIMITED);
    s->idle_timeout_ms = spry_limit_option(s->idle_timeout_ms, SPRY_UNLIMITED);
    s->read_timeout_ms = spry_limit_option(s->read_timeout_ms, 30000);
    s->slow_handler_ms = spry_limit_option(s->slow_handler_ms, 5000);
    s->drain_delay_ms = spry_option(s->drain_delay_ms, 0);
    s->drain_timeout_ms = spry_option(s->drain_timeout_ms, 30000);

    return spry_check_range("port", s->port, 0, UINT16_MAX, error)
           && spry_check_range("admin_port", s->admin_port, 0, UINT16_MAX, error)
           && spry_check_range("io_threads", s->io_threads, 1, SPRY_MAX_LOOPS, error)
           && spry_check_range("workers", s->workers, 1, SPRY_MAX_WORKERS, error)
           && spry_check_range("queue", s->queue, 0, INT32_MAX, error)
           && spry_check_range("max_message", s->max_message, 1, SIZE_MAX, error)
           && spry_check_range("max_buffered", s->max_buffered, 1, SIZE_MAX, error)
           && spry_check_range("drain_delay_ms", s->drain_delay_ms, 0, INT32_MAX, error);
}
