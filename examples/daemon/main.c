/* The tutorial's service as a classic daemon. A port that is taken is still reported to whoever starts it. */
#include "calculator.h"

#include <errno.h>
#include <spry/spry.h>
#include <stdio.h>
#include <unistd.h>

static void divide(SpryCall *call, double a, double b) {
    if (b == 0)
        calculator_divide_throw_undefined(call, &(Undefined){ .why = SPRY_STR("division by zero") });
    else
        calculator_divide_reply(call, a / b);
}

/* It keeps stdout and stderr, since spry logs there. */
static bool detach(GError **error) {
    if (daemon(0, 1) != 0) {
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot detach: %s", g_strerror(errno));
        return false;
    }
    printf("running as process %d\n", getpid());
    return true;
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    const CalculatorHandlers handlers = { .divide = divide };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) server = NULL;
    if (spry_server_configure(&options, "CALCULATOR", NULL, argv, &error))
        server = spry_server_new(&options, &error);
    if (server && spry_server_add(server, calculator_service_new(&handlers, NULL), &error)
        && spry_server_bind(server, &error) && detach(&error) && spry_server_run(server, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
