/* Puts the stubs of `spry gen` on the server's seam. */
#include "server/call/call.h"

#include <spry/stub.h>

static void run_native(SpryCall *call) {
    const SpryRoute *route = call->question.route;
    const SpryType *type = route->method->args;
    void *args = spry_arena_take(&call->arena, MAX(type->size, 1));
    SpryReader in = spry_call_reader(call);
    in.fault.cause = SPRY_FAULT_NO_MEMORY;

    if (args && spry_codec(call->question.envelope.protocol)->read(&in, type, args)) {
        spry_call_accept(call);
        route->method->invoke(route->handler, call, args);
    } else {
        spry_call_refuse_arguments(call, &in.fault);
    }
}

SpryService *spry_stub_service_new(const SpryServiceType *type, const void *handlers, void *data) {
    g_return_val_if_fail(type && handlers, NULL);
    SpryService *service = spry_service_new(type, run_native, data);
    for (uint32_t i = 0; i < service->count; i++)
        memcpy(&service->routes[i].handler, (const char *)handlers + i * sizeof(SpryFunction), sizeof(SpryFunction));
    return service;
}

void spry_stub_answer(SpryCall *call, const SpryMethod *method, int16_t id, const void *value) {
    g_return_if_fail(call);
    if (method != call->question.route->method) {
        spry_call_fail(call, "it answered %s with a function of %s", call->question.route->method->name, method->name);
        return;
    }
    bool is_void = id == 0 && !value && !spry_field_by_id(method->outcome, 0);
    spry_call_answer(call, &(SpryOutcome){ is_void ? 0 : SPRY_TAG(id), value });
}
