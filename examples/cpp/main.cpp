// The tutorial's service and its client, in C++ and in one process.
#include "calculator.h"

#include <iostream>
#include <memory>

static void divide(SpryCall *call, double a, double b) noexcept {
    if (b != 0)
        return calculator_divide_reply(call, a / b);
    Undefined undefined = UNDEFINED_INIT;
    undefined.why = SPRY_STR("division by zero");
    calculator_divide_throw_undefined(call, &undefined);
}

static bool ask(const char *address, GError **error) {
    std::unique_ptr<SpryClient, decltype(&spry_client_free)> client(
        spry_client_new(address, &SPRY_CLIENT_OPTIONS(.protocol = SPRY_PROTOCOL_COMPACT), error), spry_client_free);
    double quotient;
    if (!client || !calculator_divide(client.get(), &SPRY_CALL_OPTIONS(.timeout_ms = 30000), 1, 4, &quotient, error))
        return false;
    std::cout << "1/4 = " << quotient << '\n';
    return true;
}

int main() {
    SpryServerOptions options = SPRY_SERVER_OPTIONS();
    options.port = SPRY_NONE;
    options.workers = 4;
    CalculatorHandlers handlers = {};
    handlers.divide = divide;

    g_autoptr(GError) error = nullptr;
    g_autoptr(SpryServer) server = spry_server_new(&options, &error);
    if (server && spry_server_add(server, calculator_service_new(&handlers, nullptr), &error)
        && spry_server_start(server, &error) && ask(spry_server_address(server), &error))
        return 0;
    std::cerr << error->message << '\n';
    return 1;
}
