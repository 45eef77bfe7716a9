#include "server/call/sample.h"

static SpryCallState state_of(unsigned state) {
    if (state & SPRY_CALL_RETURNED)
        return state & SPRY_CALL_ANSWERED ? SPRY_CALL_STATE_ANSWERED : SPRY_CALL_STATE_DEFERRED;
    return state & SPRY_CALL_STARTED ? SPRY_CALL_STATE_RUNNING : SPRY_CALL_STATE_QUEUED;
}

/* If the memory has gone to another call meanwhile, the facts may be of both. */
bool spry_call_sample(const SpryCall *call, SpryTime now, SpryCallSample *sample) {
    SprySerial serial = call->serial | 1;
    const SpryRoute *route = call->card.route;
    if (!route)
        return false;
    unsigned state = call->state;
    *sample = (SpryCallSample){
        .route = route->index,
        .name = { route->service->name, route->method->name },
        .age = now - call->card.read_at,
        .waited = state_of(state) == SPRY_CALL_STATE_DEFERRED ? call->card.waited : 0,
        .state = state_of(state),
        .has_timed_out = state & SPRY_CALL_STARTED && state & SPRY_CALL_CANCELLED,
        .thread_id = state & SPRY_CALL_STARTED ? call->card.thread_id : 0,
    };
    g_strlcpy(sample->peer, call->card.peer, sizeof sample->peer);
    return call->card.route && (call->serial | 1) == serial && sample->age >= 0;
}
