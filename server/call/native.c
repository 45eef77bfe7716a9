/* Puts the stubs of `spry gen` on the server's seam. */
#include "server/call/call.h"

#include <spry/stub.h>

/* The arguments are constant, so the reply may take over the blocks that hold them: the request's, and those that the
 * arena has gained since `older`. What the program has allocated may change as soon as it has answered. */
SPRY_RARE void offer_arguments(SpryCall *call, const SpryBlock *older) {
    if (call->arena.listings) /* They lie in its blocks, and must last until it is cleared. */
        return;
    SpryLoans *loans = call->answer.loans = g_try_new0(SpryLoans, 1);
    if (!loans)
        return;
    SpryBlock *block = call->arena.blocks;
    call->arena = (SpryArena){ .meter = call->arena.meter };
    for (bool is_decoded = true; block;) {
        SpryBlock *next = g_steal_pointer(&block->next);
        is_decoded &= block != older;
        if (is_decoded || spry_block_holds(block, call->question.args))
            spry_loans_offer(loans, block);
        else
            spry_arena_adopt(&call->arena, block);
        block = next;
    }
}

static void run_native(SpryCall *call) {
    const SpryRoute *route = call->question.route;
    const SpryType *type = route->method->args;
    const SpryBlock *older = call->arena.blocks;
    void *args = spry_arena_take(&call->arena, MAX(type->size, 1));
    SpryReader in = spry_call_reader(call);
    in.fault.cause = SPRY_FAULT_NO_MEMORY;

    if (args && spry_codec(call->question.envelope.protocol)->read(&in, type, args)) {
        if (SPRY_UNLIKELY(call->question.args.len >= SPRY_LEAST_LOAN) && !spry_call_is_oneway(call))
            offer_arguments(call, older);
        spry_call_accept(call);
        route->method->invoke(route->handler, spry_call_handle(call), args);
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
    if (SPRY_UNLIKELY(!spry_call_claim(call))) {
        spry_handle_report_answer(call, method->name);
        return;
    }
    call = spry_handle_address(call);
    if (SPRY_UNLIKELY(method != call->question.route->method)) {
        spry_call_set_error(call, SPRY_RESULT_FAILED, SPRY_TEXT_HANDLER_FAILED "it answered %s with a function of %s",
                            call->question.route->method->name, method->name);
        spry_call_end_answer(call);
        return;
    }
    bool is_void = id == 0 && !value && !spry_field_by_id(method->outcome, 0);
    spry_call_answer(call, &(SpryOutcome){ is_void ? 0 : SPRY_TAG(id), value });
}
