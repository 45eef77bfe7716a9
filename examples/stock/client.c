/* stock-client: gets a value with the client of Apache's c_glib generator, over a spry client. */
#include "store.h"
#include "store_spry.h"

#include <spry/spry.h>
#include <stdio.h>
#include <stdlib.h>

static StoreIf *connect_to(const char *address, GError **error) {
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.timeout_ms = 5000), error);
    ThriftProtocol *protocol = client ? spry_cglib_protocol_new(&store_spry_table, client, NULL, error) : NULL;
    if (!protocol)
        return NULL;
    return g_object_new(TYPE_STORE_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
}

static bool get(const char *address, const char *key, GError **error) {
    StoreIf *store = connect_to(address, error);
    if (!store)
        return false;
    g_autofree gchar *value = NULL;
    NotFound *not_found = NULL;
    bool found = store_if_get(store, &value, key, &not_found, error);
    if (found)
        puts(value);

    g_clear_object(&not_found);
    g_object_unref(STORE_CLIENT(store)->input_protocol); /* A stock client only borrows it. */
    g_object_unref(store);
    return found;
}

int main(int argc, char **argv) {
    g_autofree char *address = NULL;
    const GOptionEntry entries[] = {
        { "address", 0, 0, G_OPTION_ARG_STRING, &address, "Where the server is (127.0.0.1:9090)", "HOST:PORT" },
        { 0 },
    };
    g_autoptr(GOptionContext) flags = g_option_context_new("KEY - print a value of the store");
    g_option_context_add_main_entries(flags, entries, NULL);

    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error) && argc == 2
        && get(address ? address : "127.0.0.1:9090", argv[1], &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "stock-client: %s\n", error ? error->message : "it takes one key; see --help");
    return EXIT_FAILURE;
}
