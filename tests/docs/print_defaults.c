/* Prints the settings that result from empty options, one "NAME VALUE" a line, for test_defaults.py. */
#include "base/thread.h"
#include "client/config/query.h"
#include "client/config/settings.h"
#include "pool/settings.h"
#include "server/config/flags.h"
#include "server/config/settings.h"

#include <inttypes.h>
#include <stdio.h>

static void print_number(const char *group, const char *name, uint64_t value) {
    printf("%s.%s %" PRIu64 "\n", group, name, value);
}

static void print_text(const char *group, const char *name, const char *text) {
    printf("%s.%s %s\n", group, name, text ? text : "0");
}

#define PRINT(group, options, field) print_number(group, #field, (uint64_t)(options).field)

static bool print_server(void) {
    SpryServerOptions settings, with_admin;
    if (!spry_server_settle(&settings, NULL, NULL)
        || !spry_server_settle(&with_admin, &SPRY_SERVER_OPTIONS(.admin_port = SPRY_NONE), NULL))
        return false;
    settings.admin_host = with_admin.admin_host;
    for (const SpryFlag *flag = spry_flags; flag->name; flag++) {
        uint64_t value = spry_flag_read(flag, &settings);
        if (flag->kind == SPRY_FLAG_TEXT)
            print_text("flag", flag->name, (const char *)(uintptr_t)value);
        else
            print_number("flag", flag->name, value);
    }
    return true;
}

static bool print_client(void) {
    SpryClientSettings settings;
    bool is_settled = spry_client_settings_init(&settings, "127.0.0.1:9090", NULL, NULL);
    const SpryClientOptions options = settings.options;
    print_text("CLIENT", "protocol", spry_protocol_names[options.protocol]);
    print_text("CLIENT", "transport", spry_transport_names[options.transport]);
    PRINT("CLIENT", options, timeout_ms);
    PRINT("CLIENT", options, connect_timeout_ms);
    PRINT("CLIENT", options, max_message);
    PRINT("CLIENT", options, max_calls);
    PRINT("CLIENT", options, max_buffered);
    PRINT("CLIENT", options, connections);
    PRINT("CLIENT", options, calls_per_connection);
    PRINT("CLIENT", options, max_retries);
    PRINT("CLIENT", options, retry_percent);
    PRINT("CLIENT", options, hedge_after_ms);
    PRINT("CLIENT", options, resolve_interval_ms);
    PRINT("CLIENT", options, zlib);
    PRINT("CLIENT", options, tls);
    PRINT("CLIENT", options, tls_insecure);
    spry_client_settings_clear(&settings);
    return is_settled;
}

static bool print_pool(const char *group, const SpryPoolOptions *options) {
    SpryPoolOptions settings = { 0 };
    if (!spry_pool_settle(&settings, options, NULL))
        return false;
    print_text(group, "name", settings.name);
    PRINT(group, settings, core_threads);
    PRINT(group, settings, max_threads);
    PRINT(group, settings, max_queued);
    PRINT(group, settings, keep_alive_ms);
    PRINT(group, settings, stack_size);
    return true;
}

#define PRINT_PRESET(name) print_pool(#name, &SPRY_POOL_OPTIONS(.preset = (name)))

int main(void) {
    print_number("machine", "cores", spry_core_count());
    return !(print_server() && print_client() && print_pool("POOL", NULL) && PRINT_PRESET(SPRY_POOL_FIXED)
             && PRINT_PRESET(SPRY_POOL_SINGLE) && PRINT_PRESET(SPRY_POOL_CACHED)
             && PRINT_PRESET(SPRY_POOL_THREAD_PER_TASK) && PRINT_PRESET(SPRY_POOL_RECOMMENDED));
}
