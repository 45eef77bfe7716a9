/* Turns a call's outcome into its reply. */
#include "base/log.h"
#include "server/call/call.h"
#include "wire/frame/http_write.h"

enum {
    LONGEST_ERROR = 400,
};

static bool write_reply(SpryCall *call, SpryMessageType kind, const SpryType *type, const void *body,
                        SpryFault *fault) {
    SpryMessageHeader header = { call->header.name, kind, call->header.seqid };
    return spry_frame_write(&call->reply, &call->envelope, &header, type, body, fault)
           && (spry_frame_seal(&call->reply, &call->envelope, call->reply_headers)
               || spry_fault(fault, SPRY_FAULT_NO_MEMORY));
}

static void set_result(SpryCall *call, SpryResult result, const char *why) {
    call->result = result;
    if (call->entered) {
        g_free(call->why);
        call->why = g_strdup(why);
    }
}

/* Clients repeat a call on the strength of this, so these results must never be set once a handler may start. */
static const SpryRefusalReason refusals[SPRY_RESULT_COUNT] = {
    [SPRY_RESULT_REFUSED] = SPRY_REFUSAL_INTERCEPTOR,
    [SPRY_RESULT_BAD_REQUEST] = SPRY_REFUSAL_BAD_REQUEST,
    [SPRY_RESULT_UNKNOWN_METHOD] = SPRY_REFUSAL_UNKNOWN_METHOD,
    [SPRY_RESULT_OVERLOADED] = SPRY_REFUSAL_OVERLOADED,
    [SPRY_RESULT_QUEUE_TIMEOUT] = SPRY_REFUSAL_QUEUE_TIMEOUT,
    [SPRY_RESULT_SHUTTING_DOWN] = SPRY_REFUSAL_SHUTTING_DOWN,
};

static unsigned status_of_refused_oneway(SpryResult result) {
    switch (result) {
    case SPRY_RESULT_BAD_REQUEST:
        return HTTP_STATUS_BAD_REQUEST;
    case SPRY_RESULT_REFUSED:
        return HTTP_STATUS_FORBIDDEN;
    case SPRY_RESULT_UNKNOWN_METHOD:
        return HTTP_STATUS_NOT_FOUND;
    default:
        return HTTP_STATUS_SERVICE_UNAVAILABLE;
    }
}

/* Clients decode the text as UTF-8. If even this reply cannot be made, the connection sees that there is none. */
static void write_error(SpryCall *call, SpryResult result, SpryExceptionType type, const char *text) {
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    SpryRefusal body = { { spry_str(valid ? valid : text), type }, refusals[result] };
    set_result(call, result, body.exception.message.data);
    if (!call->oneway)
        write_reply(call, SPRY_MESSAGE_EXCEPTION, body.reason ? &spry_refusal_type : &spry_exception_type, &body,
                    &(SpryFault){ 0 });
    else if (spry_call_is_acknowledged(call) && !(call->state & SPRY_CALL_ACCEPTED))
        spry_http_say(&call->reply, status_of_refused_oneway(result), &call->envelope, body.exception.message.data);
}

static SpryExceptionType exception_type(const SpryCall *call, SpryResult result) {
    if (result == SPRY_RESULT_BAD_REQUEST)
        return spry_is_call(call->header.type) ? SPRY_EXCEPTION_PROTOCOL_ERROR : SPRY_EXCEPTION_INVALID_MESSAGE_TYPE;
    return result == SPRY_RESULT_UNKNOWN_METHOD ? SPRY_EXCEPTION_UNKNOWN_METHOD : SPRY_EXCEPTION_INTERNAL_ERROR;
}

void spry_call_set_error(SpryCall *call, SpryResult result, const char *format, ...) {
    char text[LONGEST_ERROR];
    va_list args;
    va_start(args, format);
    g_vsnprintf(text, sizeof text, format, args);
    va_end(args);
    write_error(call, result, exception_type(call, result), text);
}

void spry_call_set_expired(SpryCall *call, const SpryCall *expired, bool in_queue) {
    if (in_queue)
        spry_call_set_error(call, SPRY_RESULT_QUEUE_TIMEOUT,
                            SPRY_TEXT_NOT_RUN "it waited past the queue timeout of %u ms", expired->queue_timeout_ms);
    else
        spry_call_set_error(call, SPRY_RESULT_TIMEOUT, "The call timed out: it was not answered within %u ms",
                            expired->timeout_ms);
}

/* A second answer is a bug that can be seen only while the handler keeps the call alive. */
static bool may_answer(SpryCall *call) {
    if (SPRY_LIKELY(!(atomic_load_explicit(&call->state, memory_order_relaxed) & SPRY_CALL_ANSWERED)))
        return true;
    spry_log(G_LOG_LEVEL_CRITICAL, "%s was answered twice; the second answer is dropped", call->route->method->name);
    return false;
}

static void answer(SpryCall *call, int32_t tag, const SpryType *type, const void *body) {
    if (!may_answer(call))
        return;
    SpryFault fault;
    if (!write_reply(call, SPRY_MESSAGE_REPLY, type, body, &fault))
        spry_call_set_error(call, SPRY_RESULT_FAILED, SPRY_TEXT_HANDLER_FAILED "its answer cannot be encoded: %s",
                            spry_fault_text(&fault).text);
    else if (tag && tag != SPRY_TAG(0))
        set_result(call, SPRY_RESULT_THROWN, spry_field_by_tag(call->route->method->outcome, tag)->type->name);
    spry_call_end_answer(call);
}

void spry_call_answer(SpryCall *call, const SpryOutcome *outcome) {
    answer(call, outcome->tag, call->route->method->outcome, outcome);
}

void spry_call_answer_encoded(SpryCall *call, int32_t tag, SpryBytes outcome) {
    answer(call, tag, NULL, &outcome);
}

void spry_call_refuse_arguments(SpryCall *call, const SpryFault *fault) {
    spry_call_set_error(call, SPRY_RESULT_BAD_REQUEST, "Cannot decode the arguments of %s: %s",
                        call->route->method->name, spry_fault_text(fault).text);
    spry_call_end_answer(call);
}

void spry_call_answer_failure(SpryCall *call, SpryExceptionType type, const char *why) {
    if (!may_answer(call))
        return;
    g_autofree char *text = g_strconcat(SPRY_TEXT_HANDLER_FAILED, why, NULL);
    write_error(call, SPRY_RESULT_FAILED, type, text);
    spry_call_end_answer(call);
}

void spry_call_fail(SpryCall *call, const char *format, ...) {
    g_return_if_fail(call && format);
    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    spry_call_answer_failure(call, SPRY_EXCEPTION_INTERNAL_ERROR, why);
}
