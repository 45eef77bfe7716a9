#include "server/call/trace.h"

void spry_call_begin_span(SpryCall *call, SpryHeaders headers) {
    g_autoptr(SpryTraceContext) caller = spry_tracer_propagates ? spry_trace_read(headers) : NULL;
    call->trace = spry_tracer_begin(caller, call->question.limits.read_at);
    call->answer.keeps_why |= spry_trace_is_recorded(call->trace);
}

void spry_call_share_span(SpryCall *stand_in, const SpryCall *call) {
    stand_in->trace = spry_trace_ref(call->trace);
    stand_in->answer.keeps_why |= spry_trace_is_recorded(call->trace);
    if (spry_call_is(call, SPRY_CALL_STARTED))
        stand_in->started_at = call->started_at;
}

/* A declared exception is an answer like any other. A call that never started has waited all its life. */
void spry_call_end_span(const SpryCall *call, const char *peer) {
    if (!spry_trace_is_recorded(call->trace))
        return;
    const SpryRoute *route = call->question.route;
    SpryResult result = call->answer.result;
    SpryTime now = spry_now(), waited = (call->started_at ? call->started_at : now) - call->trace->started_at;
    spry_tracer_end(&(SpryTraceSpan){
        .context = call->trace,
        .kind = SPRY_SPAN_SERVER_CALL,
        .ended_at = now,
        .service = route ? route->service->name : NULL,
        .method = route ? route->method->name : NULL,
        .result = spry_result_name(result),
        .has_failed = result != SPRY_RESULT_OK && result != SPRY_RESULT_THROWN,
        .why = call->answer.why,
        .peer = peer,
        .queue_wait = MAX(waited, 0),
    });
}

const char *spry_call_trace_id(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call && call->trace ? call->trace->trace_id : NULL;
}

const char *spry_call_traceparent(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call && call->trace ? call->trace->traceparent : NULL;
}
