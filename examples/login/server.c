#include "board.h"

#include <spry/spry.h>

static void sign(SpryCall *call, SpryStr text) {
    const SpryIdentity *caller = spry_call_identity(call);
    g_autofree char *line =
        g_strconcat(caller->user, " (", spry_protection_name(caller->protection), "): ", text.data, NULL);
    board_sign_reply(call, spry_str(line));
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.login = "plain", .on_ready = spry_server_print_ready);
    const BoardHandlers handlers = { .sign = sign };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) server = NULL;
    if (spry_server_configure(&options, "BOARD", NULL, argv, &error))
        server = spry_server_new(&options, &error);
    if (server && spry_server_add(server, board_service_new(&handlers, NULL), &error)
        && spry_server_run(server, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
