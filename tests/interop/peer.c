#include "tests/interop/peer.h"

#include <stdio.h>
#include <stdlib.h>

Flags flags;
GError *peer_error;

void must(bool succeeded) {
    if (succeeded)
        return;
    fprintf(stderr, "%s: %s\n", g_get_prgname(), peer_error ? peer_error->message : "a step failed with no error");
    _Exit(EXIT_FAILURE);
}

int choose(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (g_strcmp0(name, names[i]) == 0)
            return i;
    g_error("\"%s\" is not a choice that this peer has", name);
}

/* The server tells protocols and transports apart by itself. */
void peer_serve(SpryService *service) {
    SpryServerOptions options =
        SPRY_SERVER_OPTIONS(.port = flags.port ? (uint32_t)flags.port : SPRY_NONE, .on_ready = spry_server_print_ready);
    g_autoptr(SpryServer) server = spry_server_new(&options, &peer_error);
    must(server && spry_server_add(server, service, &peer_error) && spry_server_run(server, &peer_error));
}

SpryClient *peer_client_new(void) {
    SpryClientOptions options =
        SPRY_CLIENT_OPTIONS(.protocol = (SpryProtocol)CHOOSE(flags.protocol, "binary", "compact"));
    CHOOSE(flags.transport, "framed");
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", flags.port);
    SpryClient *client = spry_client_new(address, &options, &peer_error);
    must(client);
    return client;
}

int main(int argc, char **argv) {
    g_autofree char *path = NULL, *sample = NULL;
    const GOptionEntry entries[] = {
        { "port", 0, 0, G_OPTION_ARG_INT, &flags.port, "On 127.0.0.1", "N" },
        { "role", 0, 0, G_OPTION_ARG_STRING, &flags.role, "Such as server or client", "ROLE" },
        { "protocol", 0, 0, G_OPTION_ARG_STRING, &flags.protocol, "Such as binary", "NAME" },
        { "transport", 0, 0, G_OPTION_ARG_STRING, &flags.transport, "Such as framed", "NAME" },
        { "sample", 0, 0, G_OPTION_ARG_FILENAME, &path, "An Everything in the binary protocol", "FILE" },
        { 0 },
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- serve or call matrix.thrift");
    g_option_context_add_main_entries(context, entries, NULL);
    must(g_option_context_parse(context, &argc, &argv, &peer_error)
         && g_file_get_contents(path, &sample, &flags.sample.len, &peer_error));
    flags.sample.data = (const uint8_t *)sample;
    peer_run();
    return EXIT_SUCCESS;
}
