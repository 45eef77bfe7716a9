/* Runs a call between its interceptors, and sends it back to its loop. */
#include "server/call/call.h"

#include "pool/task.h"
#include "server/call/runners.h"
#include "server/server.h"

static _Thread_local SpryCall *current;

/* They may block for so long that the call is given up on, or the server freed. */
static bool enter_interceptors(SpryCall *call) {
    const GArray *interceptors = call->server->interceptors;
    for (; call->entered < interceptors->len; call->entered++) {
        const SpryServerInterceptor *interceptor = &g_array_index(interceptors, SpryServerInterceptor, call->entered);
        g_autoptr(GError) error = NULL;
        if (interceptor->before && !interceptor->before(call, interceptor->data, &error)) {
            spry_call_set_error(call, SPRY_RESULT_REFUSED, SPRY_TEXT_NOT_RUN "%s",
                                error ? error->message : "an interceptor refused it");
            return false;
        }
    }
    return !call->entered || call->oneway || !(call->state & SPRY_CALL_CANCELLED);
}

static void leave_interceptors(SpryCall *call) {
    SpryCall *outer = current;
    current = call;
    bool late = call->state & SPRY_CALL_CANCELLED;
    while (call->entered) {
        const SpryServerInterceptor *interceptor =
            &g_array_index(call->server->interceptors, SpryServerInterceptor, --call->entered);
        if (interceptor->after)
            interceptor->after(call, late ? SPRY_RESULT_TIMEOUT : call->result,
                               late ? "The call timed out before it was answered" : call->why, interceptor->data);
    }
    g_clear_pointer(&call->why, g_free);
    current = outer;
}

/* Says whether `steps` completed `goal`. Unless they did, the call may be gone by the time this returns. */
static bool reach(SpryCall *call, unsigned steps, unsigned goal) {
    return ((atomic_fetch_or(&call->state, steps) | steps) & goal) == goal;
}

/* Notes the answer, the handler's return or both, and says whether the call is finished. Interceptors may block, so
 * they are left here and never in the task's `finish`, where the pool counts the worker as idle. */
static bool settle(SpryCall *call, unsigned steps) {
    if (SPRY_LIKELY(!call->entered))
        return steps & SPRY_CALL_ANSWERED && reach(call, SPRY_CALL_ANSWERED | SPRY_CALL_SETTLED, SPRY_CALL_FINISHED);
    if (!reach(call, steps, SPRY_CALL_ANSWERED | SPRY_CALL_HANDLED))
        return false;
    leave_interceptors(call);
    return reach(call, SPRY_CALL_SETTLED, SPRY_CALL_FINISHED);
}

void spry_call_end_answer(SpryCall *call) {
    if (!settle(call, SPRY_CALL_ANSWERED))
        return;
    call->deferred = true;
    spry_loop_post(call->loop, &call->back);
}

static bool has_waited_too_long(SpryCall *call) {
    uint32_t limit_ms = MIN(call->queue_timeout_ms, call->timeout_ms);
    if (SPRY_LIKELY(limit_ms == SPRY_UNLIMITED) || call->oneway || spry_now() < spry_after(call->read_at, limit_ms))
        return false;
    spry_call_set_expired(call, call, call->queue_timeout_ms <= call->timeout_ms);
    return true;
}

/* The call cannot be gone before RETURNED. */
static void run(SpryCall *call, SpryTime now) {
    call->started_at = now;
    spry_runner_enter(call->route, now);
    bool cancelled = atomic_fetch_or(&call->state, SPRY_CALL_STARTED) & SPRY_CALL_CANCELLED;
    current = call;
    bool admitted = call->admitted = !cancelled && !has_waited_too_long(call) && enter_interceptors(call);
    if (admitted)
        call->route->service->run(call);
    settle(call, admitted && !call->oneway ? SPRY_CALL_HANDLED : SPRY_CALL_HANDLED | SPRY_CALL_ANSWERED);
    current = NULL;
    spry_runner_leave();
    if (call->state & SPRY_CALL_SETTLED && call->arena.blocks)
        spry_arena_clear(&call->arena); /* The next call then gets memory that is still in this core's cache. */
}

static void run_task(SpryTask *task) {
    run(SPRY_CONTAINER_OF(task, SpryCall, task), spry_task_started(task));
}

/* The call's place in the pool is free by now, so a caller who has seen the reply finds room for its next call. */
static void finish_task(SpryTask *task, bool ran G_GNUC_UNUSED) {
    SpryCall *call = SPRY_CONTAINER_OF(task, SpryCall, task);
    call->returned_at = spry_task_ended(task);
    if (reach(call, SPRY_CALL_RETURNED, SPRY_CALL_FINISHED))
        spry_loop_post(call->loop, &call->back);
}

/* The clock is read once a call: one handler's end serves as the next one's start. */
bool spry_call_run_inline(SpryCall *call) {
    run(call, call->loop->now);
    call->returned_at = call->loop->now = spry_now();
    return reach(call, SPRY_CALL_RETURNED, SPRY_CALL_FINISHED);
}

void spry_call_init(SpryCall *call) {
    spry_zero(call, offsetof(SpryCall, arena_start));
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

void spry_call_accept(SpryCall *call) {
    if (SPRY_LIKELY(!spry_call_is_acknowledged(call)))
        return;
    call->state |= SPRY_CALL_ACCEPTED;
    if (!call->route->is_inline)
        spry_loop_post(call->loop, &call->accepted);
}

SpryReader spry_call_reader(SpryCall *call) {
    return spry_reader(call->args, &call->arena, call->max_decoded);
}

SpryCall *spry_call_current(void) {
    return current;
}
