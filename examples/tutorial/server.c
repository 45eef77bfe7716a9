#include "calculator.h"

#include <spry/spry.h>

static void divide(SpryCall *call, double a, double b) {
    if (b == 0)
        calculator_divide_throw_undefined(call, &(Undefined){ .why = SPRY_STR("division by zero") });
    else
        calculator_divide_reply(call, a / b);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    const CalculatorHandlers handlers = { .divide = divide };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) server = NULL;
    if (spry_server_configure(&options, "CALCULATOR", NULL, argv, &error))
        server = spry_server_new(&options, &error);
    if (server && spry_server_add(server, calculator_service_new(&handlers, NULL), &error)
        && spry_server_run(server, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
