/* Two servers in one process. The first has the admin port, and relays `ping` to the address in BACKEND. The second,
 * whose address is printed last, runs `block` on a pool of its own. */
#include "probe.h"

#include <spry/spry.h>

static SpryClient *backend;

static void relay(SpryCall *call) {
    probe_ping(backend, NULL, NULL);
    probe_ping_reply(call);
}

static void block(SpryCall *call, int32_t millis) {
    g_usleep((gulong)millis * 1000);
    probe_block_reply(call, millis);
}

int main(int argc, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    g_autoptr(GOptionContext) flags = g_option_context_new(NULL);
    g_option_context_set_main_group(flags, spry_server_option_group(&options));
    if (!g_option_context_parse(flags, &argc, &argv, NULL))
        return 1;

    backend = spry_client_new(g_getenv("BACKEND"), NULL, NULL);
    g_autoptr(SpryPool) disk = spry_pool_new(&SPRY_POOL_OPTIONS(.name = "disk", .max_threads = 1), NULL);
    g_autoptr(SpryServer) first = spry_server_new(&options, NULL);
    g_autoptr(SpryServer) second =
        spry_server_new(&SPRY_SERVER_OPTIONS(.port = SPRY_NONE, .on_ready = spry_server_print_ready), NULL);
    SpryService *blocking = probe_service_new(&(ProbeHandlers){ .block = block }, NULL);
    return !(spry_service_set_pool(blocking, "block", disk, NULL) && spry_server_add(second, blocking, NULL)
             && spry_server_add(first, probe_service_new(&(ProbeHandlers){ .ping = relay }, NULL), NULL)
             && spry_server_start(first, NULL) && spry_server_run(second, NULL));
}
