/* stock-server: serves store.thrift with the stubs of Apache's c_glib generator. */
#include "handler.h"
#include "store_spry.h"

#include <spry/spry.h>
#include <stdio.h>
#include <stdlib.h>

static bool serve(ThriftProcessor *processor, const SpryServerOptions *options, GError **error) {
    g_autoptr(SpryServer) server = spry_server_new(options, error);
    if (!server)
        return false;
    SpryService *service = spry_cglib_service_new(&store_spry_table, processor, NULL, error);
    return service && spry_server_add(server, service, error) && spry_server_run(server, error);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);

    g_autoptr(GObject) processor = G_OBJECT(store_processor_new());
    g_autoptr(GError) error = NULL;
    if (spry_server_configure(&options, "STOCK_SERVER", NULL, argv, &error)
        && serve(THRIFT_PROCESSOR(processor), &options, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "stock-server: %s\n", error->message);
    return EXIT_FAILURE;
}
