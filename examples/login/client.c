#include "board.h"

#include <spry/spry.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const char *address = argc > 1 ? argv[1] : "127.0.0.1:9090";
    SpryLoginOptions login = SPRY_LOGIN_OPTIONS(.mechanism = SPRY_MECHANISM_PLAIN, .user = "alice");
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryClient) client = spry_client_new(address, &SPRY_CLIENT_OPTIONS(.login = &login), &error);

    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryStr line;
    if (client && board_sign(client, NULL, SPRY_STR("hello"), arena, &line, &error)) {
        puts(line.data);
        return 0;
    }
    g_printerr("%s\n", error->message);
    return 1;
}
