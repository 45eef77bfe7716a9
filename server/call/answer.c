#include "server/call/answer.h"

#include "wire/frame/http_write.h"

enum {
    LONGEST_ERROR = 400,
    LEAST_SHRUNK = 1 << 10,
};

SPRY_INLINE bool write_reply(SpryAnswer *answer, const SpryQuestion *question, SpryMessageType kind,
                             const SpryType *type, const void *body, SpryFault *fault) {
    SpryMessageHeader header = { question->header.name, kind, question->header.seqid };
    if (SPRY_UNLIKELY(answer->loans))
        spry_loans_cancel(answer->loans);
    return spry_frame_write_lending(&answer->bytes, answer->loans, &question->envelope, &header, type, body, fault)
           && (spry_frame_seal_start(&answer->bytes, spry_loans_len(answer->loans), &question->envelope,
                                     answer->headers)
               || spry_fault(fault, SPRY_FAULT_NO_MEMORY));
}

static void set_result(SpryAnswer *answer, SpryResult result, const char *why) {
    answer->result = result;
    if (answer->keeps_why) {
        g_free(answer->why);
        answer->why = g_strdup(why);
    }
}

/* Notes the size for the method's next reply, and gives back what this one had no use for. Threads may overwrite each
 * other's news, which is only a guess. */
static void fit_buffer(SpryBuffer *bytes, SpryRouteLoad *load, size_t guess) {
    if (bytes->len > guess || bytes->len < guess / 2)
        atomic_store_explicit(&load->next_reply, bytes->len + bytes->len / 16, memory_order_relaxed);
    if (guess > LEAST_SHRUNK && bytes->len < bytes->capacity / 3)
        spry_buffer_resize(bytes, bytes->len);
}

/* A method's replies tend to be alike, and a buffer that starts at their size never has to be copied. */
void spry_answer_with_outcome(SpryAnswer *answer, const SpryQuestion *question, int32_t tag, const SpryType *type,
                              const void *body) {
    SpryFault fault;
    size_t guess = atomic_load_explicit(&question->route->load->next_reply, memory_order_relaxed);
    if (guess > answer->bytes.capacity)
        spry_buffer_resize(&answer->bytes, guess);
    if (!write_reply(answer, question, SPRY_MESSAGE_REPLY, type, body, &fault))
        spry_answer_with_error(answer, question, SPRY_RESULT_FAILED,
                               SPRY_TEXT_HANDLER_FAILED "its answer cannot be encoded: %s",
                               spry_fault_text(&fault).text);
    else if (tag && tag != SPRY_TAG(0))
        set_result(answer, SPRY_RESULT_THROWN, spry_field_by_tag(question->route->method->outcome, tag)->type->name);
    if (answer->bytes.block)
        fit_buffer(&answer->bytes, question->route->load, guess);
}

/* Clients repeat a call on the strength of this, so once a handler may start, only that may set these results. */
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

/* Clients decode the text as UTF-8. */
void spry_answer_with_exception(SpryAnswer *answer, const SpryQuestion *question, SpryResult result,
                                SpryExceptionType type, const char *text) {
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    SpryRefusal body = { { spry_str(valid ? valid : text), type }, (int32_t)refusals[result] };
    set_result(answer, result, body.exception.message.data);
    if (!question->limits.is_oneway)
        write_reply(answer, question, SPRY_MESSAGE_EXCEPTION, body.reason ? &spry_refusal_type : &spry_exception_type,
                    &body, &(SpryFault){ 0 });
    else if (spry_is_acknowledged(question))
        spry_http_say(&answer->bytes, status_of_refused_oneway(result), &question->envelope,
                      body.exception.message.data);
}

static SpryExceptionType exception_type(const SpryQuestion *question, SpryResult result) {
    if (result == SPRY_RESULT_BAD_REQUEST)
        return spry_is_call(question->header.type) ? SPRY_EXCEPTION_PROTOCOL_ERROR
                                                   : SPRY_EXCEPTION_INVALID_MESSAGE_TYPE;
    return result == SPRY_RESULT_UNKNOWN_METHOD ? SPRY_EXCEPTION_UNKNOWN_METHOD : SPRY_EXCEPTION_INTERNAL_ERROR;
}

void spry_answer_with_error(SpryAnswer *answer, const SpryQuestion *question, SpryResult result, const char *format,
                            ...) {
    char text[LONGEST_ERROR];
    va_list args;
    va_start(args, format);
    g_vsnprintf(text, sizeof text, format, args);
    va_end(args);
    spry_answer_with_exception(answer, question, result, exception_type(question, result), text);
}

void spry_answer_with_overload(SpryAnswer *answer, const SpryQuestion *question, SpryOverload overload) {
    static const char *const texts[SPRY_OVERLOAD_COUNT] = {
        [SPRY_OVERLOAD_POOL_FULL] = SPRY_TEXT_OVERLOADED ": the workers are busy and the queue full",
        [SPRY_OVERLOAD_OVER_SHARE] =
            SPRY_TEXT_OVERLOADED ": the queue is full, and this method or host has the most calls in it",
        [SPRY_OVERLOAD_TOO_LATE] = SPRY_TEXT_OVERLOADED ": the call would not have been answered in time",
        [SPRY_OVERLOAD_CALLER_LEFT] = SPRY_TEXT_OVERLOADED ": the caller left while the call waited",
        [SPRY_OVERLOAD_MEMORY] = SPRY_TEXT_OVERLOADED ": it is at its limit of buffered bytes",
        [SPRY_OVERLOAD_DEFERRED] = SPRY_TEXT_OVERLOADED ": too many calls of this method await their answers",
    };
    answer->overload = overload;
    spry_answer_with_exception(answer, question, SPRY_RESULT_OVERLOADED, SPRY_EXCEPTION_INTERNAL_ERROR,
                               texts[overload]);
}

void spry_answer_with_timeout(SpryAnswer *answer, const SpryQuestion *question, bool in_queue) {
    if (in_queue)
        spry_answer_with_error(answer, question, SPRY_RESULT_QUEUE_TIMEOUT,
                               SPRY_TEXT_NOT_RUN "it waited past the queue timeout of %u ms",
                               question->limits.queue_timeout_ms);
    else
        spry_answer_with_error(answer, question, SPRY_RESULT_TIMEOUT,
                               "The call timed out: it was not answered within %u ms", question->limits.timeout_ms);
}

void spry_answer_copy(SpryAnswer *answer, const SpryAnswer *from) {
    answer->result = from->result;
    answer->overload = from->overload;
    if (!from->bytes.len || !spry_buffer_reserve(&answer->bytes, spry_answer_len(from)))
        return;
    spry_buffer_append(&answer->bytes, from->bytes.data, from->bytes.len);
    for (const SpryBlock *block = from->loans ? from->loans->first : NULL; block; block = block->next)
        spry_buffer_append(&answer->bytes, block->data + block->start, block->len - block->start);
}
