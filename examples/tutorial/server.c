#include "calculator.h"

#include <spry/spry.h>

static void divide(SpryCall *call, double a, double b) {
    if (b == 0)
        calculator_divide_throw_undefined(call, &(Undefined){ .why = SPRY_STR("division by zero") });
    else
        calculator_divide_reply(call, a / b);
}

int main(int argc, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    g_autoptr(GOptionContext) flags = g_option_context_new(NULL);
    g_option_context_set_main_group(flags, spry_server_option_group(&options));

    const CalculatorHandlers handlers = { .divide = divide };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) server = NULL;
    if (g_option_context_parse(flags, &argc, &argv, &error))
        server = spry_server_new(&options, &error);
    if (server && spry_server_add(server, calculator_service_new(&handlers, NULL), &error)
        && spry_server_run(server, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
