#include "calculator.h"

#include <spry/spry.h>
#include <stdio.h>

static void on_quotient(const GError *error, double quotient, void *question) {
    const Undefined *undefined = calculator_divide_catch_undefined(error);
    if (undefined)
        printf("%s is undefined: %s\n", (char *)question, undefined->why.data);
    else if (error)
        printf("%s failed: %s\n", (char *)question, error->message);
    else
        printf("%s = %g\n", (char *)question, quotient);
}

int main(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryClient) client = spry_client_new(argc > 1 ? argv[1] : "127.0.0.1:9090", NULL, &error);

    double quotient;
    if (client && calculator_divide(client, &SPRY_CALL_OPTIONS(.timeout_ms = 5000), 1, 4, &quotient, &error)) {
        printf("1/4 = %g\n", quotient);
        static char question[] = "1/0";
        if (calculator_divide_async(client, NULL, 1, 0, on_quotient, question, &error))
            return 0;
    }
    g_printerr("%s\n", error->message);
    return 1;
}
