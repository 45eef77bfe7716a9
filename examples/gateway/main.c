/* gateway: takes its settings from flags, from variables such as GATEWAY_CATALOG, and from the file of --config. */
#include "gateway.h"

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    g_autofree char *catalog = NULL, *warehouse = NULL;
    const GOptionEntry entries[] = {
        { "catalog", 0, 0, G_OPTION_ARG_STRING, &catalog, "The catalog (127.0.0.1:9091)", "ADDRESS" },
        { "warehouse", 0, 0, G_OPTION_ARG_STRING, &warehouse, "The warehouse (127.0.0.1:9092)", "ADDRESS" },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_auto(Gateway) gateway = { 0 };
    g_autoptr(SpryServer) server = NULL;
    if (spry_server_configure(&options, "GATEWAY", entries, argv, &error)
        && gateway_init(&gateway, catalog ? catalog : "127.0.0.1:9091", warehouse ? warehouse : "127.0.0.1:9092",
                        &error))
        server = spry_server_new(&options, &error);
    if (server && gateway_add_to(&gateway, server, &error) && spry_server_run(server, &error))
        return 0;
    g_printerr("gateway: %s\n", error->message);
    return 1;
}
