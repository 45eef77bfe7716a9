/* Runs a call between its interceptors, and sends it back to its loop. */
#include "server/call.h"

#include "server/server.h"

enum {
    FINISHED = SPRY_CALL_ANSWERED | SPRY_CALL_RETURNED,
};

static _Thread_local SpryCall *current;

static bool enter_interceptors(SpryCall *call) {
    const GArray *interceptors = call->server->interceptors;
    for (; call->entered < interceptors->len; call->entered++) {
        const SpryInterceptor *interceptor = &g_array_index(interceptors, SpryInterceptor, call->entered);
        g_autoptr(GError) error = NULL;
        if (interceptor->before && !interceptor->before(call, interceptor->data, &error)) {
            spry_call_set_error(call, SPRY_RESULT_REFUSED, SPRY_TEXT_NOT_RUN "%s",
                                error ? error->message : "an interceptor refused it");
            return false;
        }
    }
    return true;
}

/* Does nothing the second time. */
static void leave_interceptors(SpryCall *call) {
    if (G_LIKELY(!call->entered))
        return;
    SpryCall *outer = current;
    current = call;
    bool late = call->state & SPRY_CALL_CANCELLED;
    while (call->entered) {
        const SpryInterceptor *interceptor =
            &g_array_index(call->server->interceptors, SpryInterceptor, --call->entered);
        if (interceptor->after)
            interceptor->after(call, late ? SPRY_RESULT_TIMEOUT : call->result,
                               late ? "The call timed out before it was answered" : call->why, interceptor->data);
    }
    g_clear_pointer(&call->why, g_free);
    current = outer;
}

/* Says whether `step` was the last. Unless it was, the call may be gone by the time this returns. */
static bool take_step(SpryCall *call, unsigned step) {
    if (((atomic_fetch_or(&call->state, step) | step) & FINISHED) != FINISHED)
        return false;
    leave_interceptors(call);
    return true;
}

void spry_call_end_answer(SpryCall *call) {
    if (take_step(call, SPRY_CALL_ANSWERED))
        spry_loop_post(call->loop, &call->back);
}

static bool has_waited_too_long(SpryCall *call) {
    uint32_t limit_ms = MIN(call->queue_timeout_ms, call->timeout_ms);
    if (G_LIKELY(limit_ms == SPRY_UNLIMITED) || spry_now() < spry_after(call->read_at, limit_ms))
        return false;
    spry_call_set_expired(call, call, call->queue_timeout_ms <= call->timeout_ms);
    return true;
}

/* The call cannot be gone before RETURNED. Interceptors may block, so they are left here if that is possible. */
static void run(SpryCall *call) {
    bool cancelled = atomic_fetch_or(&call->state, SPRY_CALL_STARTED) & SPRY_CALL_CANCELLED;
    current = call;
    bool admitted = !cancelled && !has_waited_too_long(call) && enter_interceptors(call);
    if (admitted)
        call->route->service->run(call);
    if (!admitted || call->oneway)
        take_step(call, SPRY_CALL_ANSWERED);
    if (call->state & SPRY_CALL_ANSWERED)
        leave_interceptors(call);
    current = NULL;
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

SpryReader spry_call_reader(SpryCall *call) {
    return spry_reader(call->args, &call->arena, call->server->settings.max_decoded);
}

SpryCall *spry_call_current(void) {
    return current;
}
