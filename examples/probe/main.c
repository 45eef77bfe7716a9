/* probe-server: serves probe.thrift, for tests and benchmarks. */
#include "native.h"

#include <stdio.h>
#include <stdlib.h>

static bool serve(const SpryServerOptions *options, const char *stubs, GError **error) {
    if (stubs && !g_str_equal(stubs, "native")) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "--stubs is \"%s\", and must be native", stubs);
        return false;
    }
    static SpryScheduler *scheduler; /* Stays to the end: after a failed drain it may still hold calls. */
    scheduler = spry_scheduler_new(NULL, error);
    g_autoptr(SpryServer) server = scheduler ? spry_server_new(options, error) : NULL;
    return server && spry_server_add(server, native_probe_new(scheduler), error) && spry_server_run(server, error);
}

int main(int argc, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    g_autofree char *stubs = NULL;
    const GOptionEntry entries[] = {
        { "stubs", 0, 0, G_OPTION_ARG_STRING, &stubs, "The kind of stubs to serve with (native)", "KIND" },
        { 0 },
    };
    g_autoptr(GOptionContext) flags = g_option_context_new("- serve probe.thrift");
    g_option_context_set_main_group(flags, spry_server_option_group(&options));
    g_option_context_add_main_entries(flags, entries, NULL);

    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error) && argc == 1 && serve(&options, stubs, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "probe-server: %s\n", error ? error->message : "it takes only flags; see --help");
    return EXIT_FAILURE;
}
