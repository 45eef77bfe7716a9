/* A server whose service and pool have names that need escaping, in a process with two clients of one address. */
#include "probe.h"

#include <spry/spry.h>

static void ping(SpryCall *call) {
    probe_ping_reply(call);
}

static void call_self(SpryServer *server, void *data) {
    SpryClient **clients = data;
    for (int i = 0; i < 2; i++) {
        clients[i] = spry_client_new(spry_server_address(server), NULL, NULL);
        probe_ping(clients[i], NULL, NULL);
    }
    spry_server_print_ready(server, NULL);
}

int main(int argc, char **argv) {
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "<b>a/b \"é\"\\\n\xff</b>"), NULL);
    g_autoptr(SpryPool) single G_GNUC_UNUSED =
        spry_pool_new(&SPRY_POOL_OPTIONS(.name = "one", .preset = SPRY_POOL_SINGLE), NULL);
    g_autoptr(SpryPool) twin G_GNUC_UNUSED =
        spry_pool_new(&SPRY_POOL_OPTIONS(.name = "one", .preset = SPRY_POOL_CACHED), NULL);
    SpryClient *clients[2] = { NULL };
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.pool = pool, .on_ready = call_self, .data = clients);
    g_autoptr(GOptionContext) flags = g_option_context_new(NULL);
    g_option_context_set_main_group(flags, spry_server_option_group(&options));
    if (!g_option_context_parse(flags, &argc, &argv, NULL))
        return 1;

    g_autoptr(SpryClient) secure G_GNUC_UNUSED =
        options.tls_cert
            ? spry_client_new("127.0.0.1:1", &SPRY_CLIENT_OPTIONS(.tls = true, .tls_ca = options.tls_cert), NULL)
            : NULL;
    g_autoptr(SpryServer) server = spry_server_new(&options, NULL);
    SpryService *service = probe_service_new(&(ProbeHandlers){ .ping = ping }, NULL);
    spry_service_set_name(service, "<img src=x onerror=\"document.title='run'\">\\n} 1");
    bool served = spry_server_add(server, service, NULL) && spry_server_run(server, NULL);
    spry_client_free(clients[0]);
    spry_client_free(clients[1]);
    return !served;
}
