/* probe-server: serves probe.thrift, for tests and benchmarks. */
#include "cglib.h"
#include "native.h"

#include <stdio.h>
#include <stdlib.h>

static SpryService *new_service(const char *stubs, GError **error) {
    static SpryScheduler *scheduler; /* Stays to the end: after a failed drain it may still hold calls. */
    if (!stubs || g_str_equal(stubs, "native")) {
        scheduler = spry_scheduler_new(NULL, error);
        return scheduler ? native_probe_new(scheduler) : NULL;
    }
#ifdef PROBE_HAS_CGLIB
    if (g_str_equal(stubs, "cglib"))
        return cglib_probe_new(error);
#endif
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                "--stubs is \"%s\", and must be native, or cglib in a build with SPRY_BUILD_CGLIB", stubs);
    return NULL;
}

static bool serve(const SpryServerOptions *options, const char *stubs, GError **error) {
    g_autoptr(SpryServer) server = spry_server_new(options, error);
    SpryService *service = server ? new_service(stubs, error) : NULL;
    return service && spry_server_add(server, service, error) && spry_server_run(server, error);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready, .reflection = true);
    g_autofree char *stubs = NULL;
    const GOptionEntry entries[] = {
        { "stubs", 0, 0, G_OPTION_ARG_STRING, &stubs, "The kind of stubs to serve with (native)", "native|cglib" },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    if (spry_server_configure(&options, "PROBE_SERVER", entries, argv, &error) && serve(&options, stubs, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "probe-server: %s\n", error->message);
    return EXIT_FAILURE;
}
