/* Serves family.thrift as three services, with reflection off unless it is asked for. Replies carry the header
 * "token" back, and a wrong one is refused. */
#include "family.h"

#include <spry/spry.h>

static void name(SpryCall *call) {
    kinds_name_reply(call, spry_str(spry_call_data(call)));
}

static void mirror(SpryCall *call, const All *value) {
    kinds_mirror_reply(call, value);
}

static void number_name(SpryCall *call, int32_t number) {
    other_name_reply(call, number);
}

static void only(SpryCall *call) {
    other_only_reply(call, SPRY_STR("only"));
}

static void hold(SpryCall *call, SpryStr fifo) {
    g_autofree char *text = NULL;
    g_file_get_contents(fifo.data, &text, NULL, NULL);
    other_hold_reply(call);
}

static bool check_token(SpryCall *call, void *data G_GNUC_UNUSED, GError **error) {
    SpryStr token = spry_headers_get(spry_call_headers(call), "token");
    if (!spry_str_equal(token, SPRY_STR("wrong")))
        return !token.data || spry_call_set_header(call, "token", token, error);
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION, "the token is wrong");
    return false;
}

static bool serve(const SpryServerOptions *options, GError **error) {
    g_autoptr(SpryServer) server = spry_server_new(options, error);
    if (!server)
        return false;
    const FamilyHandlers handlers = { .mirror = mirror, .name = name };
    const OtherHandlers other = { .name = number_name, .only = only, .hold = hold };
    SpryService *twin = family_service_new(&handlers, (char *)"twin");
    spry_service_set_name(twin, "Twin");
    return spry_server_add(server, family_service_new(&handlers, (char *)"first"), error)
           && spry_server_add(server, twin, error) && spry_server_add(server, other_service_new(&other, NULL), error)
           && spry_server_intercept(server, &SPRY_SERVER_INTERCEPTOR(.before = check_token), error)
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
