#include "server/call.h"

#include "wire/exception.h"

enum {
    FINISHED = SPRY_CALL_ANSWERED | SPRY_CALL_RETURNED,
    LONGEST_ERROR = 400,
};

static _Thread_local SpryCall *current;

/* Says whether `step` was the last. Unless it was, the call may be gone by the time this returns. */
static bool take_step(SpryCall *call, unsigned step) {
    return ((atomic_fetch_or(&call->state, step) | step) & FINISHED) == FINISHED;
}

static bool has_waited_too_long(SpryCall *call) {
    uint32_t queue_ms = call->settings->queue_timeout_ms, task_ms = call->settings->task_timeout_ms;
    uint32_t limit_ms = MIN(queue_ms, task_ms);
    if (G_LIKELY(limit_ms == SPRY_UNLIMITED) || spry_now() < spry_after(call->read_at, limit_ms))
        return false;
    spry_call_answer_error(call, SPRY_EXCEPTION_INTERNAL_ERROR,
                           queue_ms <= task_ms ? SPRY_TEXT_QUEUE_TIMEOUT : SPRY_TEXT_TASK_TIMEOUT, limit_ms);
    return true;
}

static void run(SpryCall *call) {
    bool cancelled = atomic_fetch_or(&call->state, SPRY_CALL_STARTED) & SPRY_CALL_CANCELLED;
    if (!cancelled && !has_waited_too_long(call)) {
        current = call;
        call->route->service->run(call);
        current = NULL;
    }
    if (cancelled || call->oneway)
        take_step(call, SPRY_CALL_ANSWERED);
}

static void run_task(SpryTask *task) {
    run(SPRY_CONTAINER_OF(task, SpryCall, task));
}

/* The call's place in the pool is free by now, so a caller who has seen the reply finds room for its next call. */
static void finish_task(SpryTask *task, bool ran G_GNUC_UNUSED) {
    SpryCall *call = SPRY_CONTAINER_OF(task, SpryCall, task);
    if (take_step(call, SPRY_CALL_RETURNED))
        spry_loop_post(call->loop, &call->back);
}

bool spry_call_run_inline(SpryCall *call) {
    run(call);
    return take_step(call, SPRY_CALL_RETURNED);
}

void spry_call_init(SpryCall *call) {
    memset(call, 0, offsetof(SpryCall, arena_start));
    call->task.run = run_task;
    call->task.finish = finish_task;
    call->arena = SPRY_ARENA_IN(call->arena_start);
    call->reply = SPRY_BUFFER_IN(call->reply_start);
}

void spry_call_clear(SpryCall *call) {
    spry_buffer_clear(&call->reply);
    if (call->arena.blocks)
        spry_arena_clear(&call->arena);
}

SpryCall *spry_call_current(void) {
    return current;
}

static bool write_reply(SpryCall *call, SpryMessageType kind, const SpryType *type, const void *body,
                        SpryFault *fault) {
    SpryHeader header = { call->header.name, kind, call->header.seqid };
    return spry_frame_write(&call->reply, call->envelope, &header, type, body, fault);
}

/* Clients decode the text as UTF-8. If even this reply cannot be made, the connection sees that there is none. */
static void write_error(SpryCall *call, SpryExceptionType type, const char *text) {
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    SpryException exception = { spry_str(valid ? valid : text), type };
    if (!call->oneway)
        write_reply(call, SPRY_MESSAGE_EXCEPTION, &spry_exception_type, &exception, &(SpryFault){ 0 });
}

G_GNUC_PRINTF(3, 0)
static void format_error(SpryCall *call, SpryExceptionType type, const char *format, va_list args) {
    char text[LONGEST_ERROR];
    g_vsnprintf(text, sizeof text, format, args);
    write_error(call, type, text);
}

void spry_call_set_error(SpryCall *call, SpryExceptionType type, const char *format, ...) {
    va_list args;
    va_start(args, format);
    format_error(call, type, format, args);
    va_end(args);
}

/* A second answer is a bug that can be seen only while the handler keeps the call alive. */
static bool may_answer(SpryCall *call) {
    if (G_UNLIKELY(atomic_load_explicit(&call->state, memory_order_relaxed) & SPRY_CALL_ANSWERED)) {
        g_critical("%s was answered twice; the second answer is dropped", call->route->method->name);
        return false;
    }
    return !call->oneway;
}

static void end_answer(SpryCall *call) {
    if (take_step(call, SPRY_CALL_ANSWERED))
        spry_loop_post(call->loop, &call->back);
}

void spry_call_answer(SpryCall *call, const SpryType *type, const void *body) {
    if (!may_answer(call))
        return;
    SpryFault fault;
    if (!write_reply(call, SPRY_MESSAGE_REPLY, type, body, &fault))
        spry_call_set_error(call, SPRY_EXCEPTION_INTERNAL_ERROR,
                            SPRY_TEXT_HANDLER_FAILED "its answer cannot be encoded: %s", spry_fault_text(&fault).text);
    end_answer(call);
}

void spry_call_answer_error(SpryCall *call, SpryExceptionType type, const char *format, ...) {
    if (!may_answer(call))
        return;
    va_list args;
    va_start(args, format);
    format_error(call, type, format, args);
    va_end(args);
    end_answer(call);
}

void spry_call_refuse_arguments(SpryCall *call, const SpryFault *fault) {
    spry_call_answer_error(call, SPRY_EXCEPTION_PROTOCOL_ERROR, "Cannot decode the arguments of %s: %s",
                           call->route->method->name, spry_fault_text(fault).text);
}

void spry_call_answer_failure(SpryCall *call, SpryExceptionType type, const char *why) {
    if (!may_answer(call))
        return;
    g_autofree char *text = g_strconcat(SPRY_TEXT_HANDLER_FAILED, why, NULL);
    write_error(call, type, text);
    end_answer(call);
}

void spry_call_fail(SpryCall *call, const char *format, ...) {
    g_return_if_fail(call && format);
    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    spry_call_answer_failure(call, SPRY_EXCEPTION_INTERNAL_ERROR, why);
}

void *spry_call_data(const SpryCall *call) {
    g_return_val_if_fail(call, NULL);
    return call->route->service->data;
}

SpryArena *spry_call_arena(SpryCall *call) {
    g_return_val_if_fail(call, NULL);
    return &call->arena;
}
