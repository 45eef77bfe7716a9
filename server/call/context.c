/* What handlers and interceptors can ask about a call. */
#include "base/options.h"
#include "server/call/call.h"

const char *spry_result_name(SpryResult result) {
    static const char *const names[SPRY_RESULT_COUNT] = {
        [SPRY_RESULT_OK] = "ok",
        [SPRY_RESULT_THROWN] = "thrown",
        [SPRY_RESULT_FAILED] = "failed",
        [SPRY_RESULT_REFUSED] = "refused",
        [SPRY_RESULT_BAD_REQUEST] = "bad_request",
        [SPRY_RESULT_UNKNOWN_METHOD] = "unknown_method",
        [SPRY_RESULT_OVERLOADED] = "overloaded",
        [SPRY_RESULT_QUEUE_TIMEOUT] = "queue_timeout",
        [SPRY_RESULT_TIMEOUT] = "timeout",
        [SPRY_RESULT_SHUTTING_DOWN] = "shutting_down",
    };
    g_return_val_if_fail((unsigned)result < SPRY_RESULT_COUNT, NULL);
    return names[result];
}

void *spry_call_data(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call ? call->question.route->service->data : NULL;
}

const char *spry_call_service(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call ? call->question.route->service->name : NULL;
}

const char *spry_call_method(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call ? call->question.route->method->name : NULL;
}

SpryConnection *spry_call_connection(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call ? call->caller->connection : NULL;
}

SpryHeaders spry_call_headers(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return call ? call->question.headers : (SpryHeaders){ 0 };
}

bool spry_call_set_header(SpryCall *call, const char *name, SpryStr value, GError **error) {
    g_return_val_if_fail(call && name, false);
    call = SPRY_OPEN(call);
    SpryHeaderField field = { spry_str(name), value };
    const char *why =
        !call || call->state & SPRY_CALL_ANSWERED
            ? "the call has been answered"
            : spry_headers_set(&call->answer.headers, &call->arena, call->question.envelope.transport, field);
    return !why || spry_bad_option(error, "cannot set a header: %s", why);
}

void spry_call_fail(SpryCall *call, const char *format, ...) {
    g_return_if_fail(call && format);
    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    spry_call_answer_failure(call, SPRY_EXCEPTION_INTERNAL_ERROR, why);
}

void spry_call_reject(SpryCall *call, const char *format, ...) {
    g_return_if_fail(call && format);
    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    spry_call_answer_refusal(call, why);
}

void spry_call_defer(SpryCall *call) {
    call = SPRY_OPEN(call);
    if (!call)
        return;
    g_return_if_fail(call == spry_call_running());
    call->awaits_end = spry_call_is_oneway(call);
}

void spry_call_end(SpryCall *call) {
    const SpryCall *opened = SPRY_OPEN(call);
    if (!opened)
        return;
    if (spry_call_is_oneway(opened))
        spry_call_answer_nothing(call);
    else
        spry_call_fail(call, "it ended %s without an answer", spry_call_method(call));
}

uint32_t spry_call_time_left(const SpryCall *call) {
    call = SPRY_OPEN(call);
    if (!call)
        return 1;
    uint32_t left = spry_ms_until(spry_answer_deadline(&call->question.limits, call->started_at));
    return MAX(left, 1);
}

bool spry_call_is_abandoned(const SpryCall *call) {
    call = SPRY_OPEN(call);
    return !call || call->state & SPRY_CALL_CANCELLED || (!spry_call_is_oneway(call) && call->caller->has_left)
           || spry_now() >= spry_answer_deadline(&call->question.limits, call->started_at);
}

SpryArena *spry_call_arena(SpryCall *call) {
    g_return_val_if_fail(call, NULL);
    call = SPRY_OPEN(call);
    return call && !spry_call_is(call, SPRY_CALL_FINISHED) ? &call->arena : spry_arena_for_late_answer();
}

bool spry_call_set_local(SpryCall *call, const void *key, void *value) {
    call = SPRY_OPEN(call);
    return call && spry_locals_set(&call->locals, &call->arena, key, value);
}

void *spry_call_local(const SpryCall *call, const void *key) {
    call = SPRY_OPEN(call);
    return call ? spry_locals_get(call->locals, key) : NULL;
}
