/* Serves negative.thrift. */
#include "negative.h"

#include <spry/spry.h>

static void sum(SpryCall *call, const Terms *terms) {
    negative_sum_reply(call, &(Sum){ SUM_ZERO, .zero = terms->a + terms->b + terms->c });
}

static bool serve(const SpryServerOptions *options, GError **error) {
    g_autoptr(SpryServer) server = spry_server_new(options, error);
    return server && spry_server_add(server, negative_service_new(&(NegativeHandlers){ .sum = sum }, NULL), error)
           && spry_server_run(server, error);
}

int main(int argc, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    g_autoptr(GOptionContext) flags = g_option_context_new(NULL);
    g_option_context_set_main_group(flags, spry_server_option_group(&options));
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error) && serve(&options, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
