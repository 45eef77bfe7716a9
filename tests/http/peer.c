/* spry's side of test_peers.py. `threadName` tells a caller who it has logged in as.
 *
 * With a server's flags it serves. With `ADDRESS STEP...` it calls: "who" prints that, "pause" outlasts the second for
 * which a failure stands, and a number echoes so many bytes. An address that ends in "#" is called in a session. */
#include "probe.h"

#include <spry/spry.h>
#include <stdio.h>
#include <stdlib.h>

static void echo(SpryCall *call, SpryBytes data) {
    probe_echo_reply(call, data);
}

static void who(SpryCall *call) {
    const SpryIdentity *identity = spry_call_identity(call);
    g_autofree char *text = g_strconcat(identity->user, " by ", spry_mechanism_name(identity->mechanism), NULL);
    probe_thread_name_reply(call, spry_str(text));
}

/* Holds its worker until the test sends a line. */
static void block(SpryCall *call, int32_t number) {
    puts("blocked");
    fflush(stdout);
    getchar();
    probe_block_reply(call, number);
}

static bool serve(char **argv, GError **error) {
    static const ProbeHandlers handlers = { .echo = echo, .block = block, .thread_name = who };
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready, .reflection = true);
    g_autoptr(GOptionContext) flags = g_option_context_new(NULL);
    g_option_context_set_main_group(flags, spry_server_option_group(&options));
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(SpryServer) server =
        g_option_context_parse_strv(flags, &words, error) ? spry_server_new(&options, error) : NULL;
    return server && spry_server_add(server, probe_service_new(&handlers, NULL), error)
           && spry_server_run(server, error);
}

static bool take_step(SpryClient *client, const char *step, GError **error) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    if (g_str_equal(step, "who")) {
        SpryStr user;
        return probe_thread_name(client, NULL, arena, &user, error) && puts(user.data) >= 0;
    }
    if (g_str_equal(step, "pause")) {
        g_usleep(1100 * G_TIME_SPAN_MILLISECOND);
        return true;
    }
    g_autofree char *text = g_strnfill(g_ascii_strtoull(step, NULL, 10), 'e');
    SpryBytes sent = { (const uint8_t *)text, strlen(text) }, echoed;
    return probe_echo(client, NULL, sent, arena, &echoed, error)
           && puts(echoed.len == sent.len && memcmp(echoed.data, text, sent.len) == 0 ? "same" : "other") >= 0;
}

static bool call(const char *address, char **steps, GError **error) {
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, error);
    g_autoptr(SpryClient) session = client && g_str_has_suffix(address, "#") ? spry_session_new(client) : NULL;
    for (; client && *steps; steps++) {
        g_autoptr(GError) failure = NULL;
        if (!take_step(session ? session : client, *steps, &failure))
            puts(failure->message);
    }
    return client != NULL;
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    if (argc > 1 && *argv[1] != '-' ? call(argv[1], argv + 2, &error) : serve(argv, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error->message);
    return EXIT_FAILURE;
}
