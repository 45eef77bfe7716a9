/* Runs a call between its interceptors, and sends it back to its loop. */
#include "server/call/call.h"

#include "base/ambient.h"
#include "base/log.h"
#include "pool/worker.h"
#include "server/observe/runners.h"

/* On a main context, a handler that waits has others run inside it. */
typedef struct Running {
    SpryCall *call;
    const struct Running *outer;
} Running;

static _Thread_local const Running *current;

/* They may block for so long that the call is given up on, or the server freed. */
SPRY_RARE bool enter_interceptors(SpryCall *call) {
    const GArray *interceptors = call->caller->config->interceptors;
    for (; call->entered < interceptors->len; call->entered++) {
        call->answer.keeps_why = true;
        const SpryServerInterceptor *interceptor = &g_array_index(interceptors, SpryServerInterceptor, call->entered);
        g_autoptr(GError) error = NULL;
        if (interceptor->before && !interceptor->before(spry_call_handle(call), interceptor->data, &error)) {
            spry_call_set_error(call, SPRY_RESULT_REFUSED, SPRY_TEXT_NOT_RUN "%s",
                                error ? error->message : "an interceptor refused it");
            return false;
        }
    }
    return !call->entered || spry_call_is_oneway(call) || !(call->state & SPRY_CALL_CANCELLED);
}

/* The call is over, so what they start is not bound by its deadline. */
SPRY_RARE void leave_interceptors(SpryCall *call) {
    Running running = { call, current };
    SpryAmbient outer_ambient = spry_ambient;
    current = &running;
    spry_ambient.deadline = SPRY_NEVER;
    spry_ambient.trace = call->trace;
    bool late = call->state & SPRY_CALL_CANCELLED;
    while (call->entered) {
        const SpryServerInterceptor *interceptor =
            &g_array_index(call->caller->config->interceptors, SpryServerInterceptor, --call->entered);
        if (interceptor->after)
            interceptor->after(spry_call_handle(call), late ? SPRY_RESULT_TIMEOUT : call->answer.result,
                               late ? "The call timed out before it was answered" : call->answer.why,
                               interceptor->data);
    }
    current = running.outer;
    spry_ambient.deadline = outer_ambient.deadline;
    spry_ambient.trace = outer_ambient.trace;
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
    call->is_deferred = true;
    spry_loop_post(call->caller->loop, &call->place.back);
}

/* Only its handler's thread can be sure that a call which has been answered is still there to be named. */
static SpryCall *claim(SpryCall *handle) {
    if (spry_call_claim(handle))
        return spry_handle_address(handle);
    spry_handle_report_answer(handle, handle == spry_call_current() ? spry_call_method(handle) : NULL);
    return NULL;
}

static void answer(SpryCall *call, int32_t tag, const SpryType *type, const void *body) {
    spry_answer_with_outcome(&call->answer, &call->question, tag, type, body);
    size_t len = spry_answer_len(&call->answer);
    if (SPRY_UNLIKELY(len > SPRY_LIGHT_REQUEST || call->memory.for_reply))
        spry_memory_note_reply(&call->memory, call->question.route->load,
                               len - (call->answer.loans ? call->answer.loans->lent : 0));
    spry_call_end_answer(call);
}

void spry_call_answer(SpryCall *call, const SpryOutcome *outcome) {
    answer(call, outcome->tag, call->question.route->method->outcome, outcome);
}

void spry_call_answer_encoded(SpryCall *call, int32_t tag, SpryBytes outcome) {
    answer(call, tag, NULL, &outcome);
}

void spry_call_refuse_arguments(SpryCall *call, const SpryFault *fault) {
    if (call->memory.rule == SPRY_MEMORY_WAS_REFUSED)
        spry_answer_with_overload(&call->answer, &call->question, SPRY_OVERLOAD_MEMORY);
    else
        spry_call_set_error(call, SPRY_RESULT_BAD_REQUEST, "Cannot decode the arguments of %s: %s",
                            call->question.route->method->name, spry_fault_text(fault).text);
    spry_call_end_answer(call);
}

void spry_call_answer_failure(SpryCall *handle, SpryExceptionType type, const char *why) {
    SpryCall *call = claim(handle);
    if (!call)
        return;
    g_autofree char *text = g_strconcat(SPRY_TEXT_HANDLER_FAILED, why, NULL);
    spry_answer_with_exception(&call->answer, &call->question, SPRY_RESULT_FAILED, type, text);
    spry_call_end_answer(call);
}

void spry_call_answer_refusal(SpryCall *handle, const char *why) {
    SpryCall *call = claim(handle);
    if (!call)
        return;
    g_autofree char *text = g_strconcat(SPRY_TEXT_OVERLOADED ": ", why, NULL);
    call->answer.overload = SPRY_OVERLOAD_HANDLER;
    spry_answer_with_exception(&call->answer, &call->question, SPRY_RESULT_OVERLOADED, SPRY_EXCEPTION_INTERNAL_ERROR,
                               text);
    spry_call_end_answer(call);
}

void spry_call_answer_nothing(SpryCall *handle) {
    SpryCall *call = claim(handle);
    if (call)
        spry_call_end_answer(call);
}

static bool has_waited_too_long(SpryCall *call) {
    if (SPRY_LIKELY(!spry_can_expire(&call->question.limits))
        || spry_now() < spry_start_deadline(&call->question.limits))
        return false;
    spry_answer_with_timeout(&call->answer, &call->question, spry_expires_in_queue(&call->question.limits));
    return true;
}

static bool finds_no_room(SpryCall *call) {
    SpryRouteLoad *load = call->question.route->load;
    SpryOverload overload;
    if (SPRY_UNLIKELY(call->work.ticket.is_too_late))
        overload = SPRY_OVERLOAD_TOO_LATE;
    else if (SPRY_UNLIKELY(atomic_load_explicit(&load->deferred, memory_order_relaxed)
                           >= call->caller->config->settings.max_deferred)
             && !spry_call_is_oneway(call))
        overload = SPRY_OVERLOAD_DEFERRED;
    else if (SPRY_UNLIKELY(atomic_load_explicit(&load->usual_reply, memory_order_relaxed))
             && !spry_memory_expect_reply(&call->memory, load))
        overload = SPRY_OVERLOAD_MEMORY;
    else
        return false;
    spry_answer_with_overload(&call->answer, &call->question, overload);
    return true;
}

/* It holds no thread from now on, so its connection may send another, unless it is a oneway. */
static void note_deferred(SpryCall *call) {
    atomic_store_explicit(&call->card.waited, call->started_at - call->question.limits.read_at, memory_order_relaxed);
    call->counts_as_deferred = true;
    call->question.route->load->deferred++;
    if (!spry_call_is_oneway(call))
        spry_loop_post(call->caller->loop, &call->place.news);
}

/* The call cannot be gone before RETURNED. */
static void run(SpryCall *call, SpryTime now) {
    const SpryRoute *route = call->question.route;
    bool is_oneway = spry_call_is_oneway(call);
    call->started_at = now;
    call->arena.meter = &call->memory.meter;
    call->memory.rule = !is_oneway         ? SPRY_MEMORY_MAY_BE_REFUSED
                        : route->is_inline ? SPRY_MEMORY_IS_COUNTED
                                           : SPRY_MEMORY_IS_AWAITED;
    spry_runner_enter(route, now);
    atomic_store_explicit(&call->card.thread_id, spry_runner.thread_id, memory_order_relaxed);
    bool cancelled = atomic_fetch_or(&call->state, SPRY_CALL_STARTED) & SPRY_CALL_CANCELLED;
    Running running = { call, current };
    current = &running;
    spry_ambient.deadline = is_oneway ? SPRY_NEVER : spry_answer_deadline(&call->question.limits, now);
    spry_ambient.trace = call->trace;
    bool runs = call->has_run = !cancelled && !has_waited_too_long(call) && !finds_no_room(call)
                                && (!call->caller->config->interceptors->len || enter_interceptors(call));
    if (runs)
        route->service->run(call);
    /* Ending the call here takes a claim like any answer, or a late one could find it unclaimed as it is recycled. */
    bool awaits_answer = (runs && (SPRY_LIKELY(!is_oneway) || call->awaits_end)) || !spry_handle_claim(call);
    settle(call, awaits_answer ? SPRY_CALL_HANDLED : SPRY_CALL_HANDLED | SPRY_CALL_ANSWERED);
    current = running.outer;
    spry_ambient.deadline = SPRY_NEVER;
    spry_ambient.trace = NULL;
    spry_runner_leave();
    spry_budget_end_work(call->caller->books.budget, &call->memory);
    if (SPRY_UNLIKELY(!(call->state & SPRY_CALL_SETTLED)))
        note_deferred(call);
    else
        spry_call_clear_arena(call); /* The next call then gets memory that is still in this core's cache. */
}

static void run_task(SpryTask *task) {
    run(SPRY_CONTAINER_OF(task, SpryCall, work.task), spry_task_started(task));
}

static void recall(void *loop) {
    spry_loop_recall(loop);
}

/* The worker sends the reply and reads the next request itself, for as long as its pool does not need it. */
static void bring_back(SpryCall *call, SpryLoop *loop) {
    call->place.back.run(&call->place.back);
    if (spry_worker_set_errand((SpryErrand){ recall, loop })) {
        spry_loop_serve(loop);
        spry_worker_set_errand((SpryErrand){ 0 });
    }
    spry_loop_leave(loop);
}

/* The call's place in the pool is free by now, so a caller who has seen the reply finds room for its next call. */
static void finish_task(SpryTask *task, bool ran G_GNUC_UNUSED) {
    SpryCall *call = SPRY_CONTAINER_OF(task, SpryCall, work.task);
    call->returned_at = spry_task_ended(task);
    if (!reach(call, SPRY_CALL_RETURNED, SPRY_CALL_FINISHED))
        return;
    SpryLoop *loop = call->caller->loop;
    if (call->finds_loop_vacant && spry_loop_enter(loop))
        bring_back(call, loop);
    else
        spry_loop_post(loop, &call->place.back);
}

/* The clock is read once a call: one handler's end serves as the next one's start. */
bool spry_call_run_inline(SpryCall *call) {
    run(call, call->caller->loop->now);
    call->returned_at = call->caller->loop->now = spry_now();
    bool has_news = call->counts_as_deferred;
    if (!reach(call, SPRY_CALL_RETURNED, SPRY_CALL_FINISHED))
        return false;
    if (has_news)
        spry_loop_post(call->caller->loop, &call->place.back);
    return !has_news;
}

void spry_call_init(SpryCall *call, SpryCaller *caller) {
    atomic_store_explicit(&call->state, 0, memory_order_relaxed);
    spry_zero((char *)call + offsetof(SpryCall, caller), offsetof(SpryCall, arena_start) - offsetof(SpryCall, caller));
    call->caller = caller;
    call->work.task.run = run_task;
    call->work.task.finish = finish_task;
    call->arena.at = call->arena_start;
    call->arena.left = sizeof call->arena_start;
    call->memory.meter = SPRY_CALL_METER;
    call->memory.books = &caller->books;
    call->answer.bytes.data = call->answer_start;
    call->answer.bytes.capacity = sizeof call->answer_start;
}

void spry_call_clear(SpryCall *call) {
    spry_call_unlist(call);
    spry_call_renumber(call);
    if (call->answer.bytes.block)
        spry_block_free(call->answer.bytes.block);
    if (SPRY_UNLIKELY(call->answer.loans))
        spry_loans_free(call->answer.loans);
    if (SPRY_UNLIKELY(call->answer.why))
        g_free(call->answer.why);
    spry_trace_unref(call->trace);
}

void spry_call_turn_away(SpryCall *call, SpryOverload overload) {
    spry_answer_with_overload(&call->answer, &call->question, overload);
    call->state |= SPRY_CALL_ANSWERED | SPRY_CALL_FINISHED;
    spry_loop_post(call->caller->loop, &call->place.back);
}

bool spry_call_cancel(SpryCall *call) {
    return !(atomic_fetch_or(&call->state, SPRY_CALL_CANCELLED) & SPRY_CALL_STARTED);
}

bool spry_call_cancel_if_queued(SpryCall *call) {
    unsigned queued = 0;
    return atomic_compare_exchange_strong(&call->state, &queued, SPRY_CALL_CANCELLED);
}

void spry_call_excuse(SpryCall *call) {
    call->state |= SPRY_CALL_EXCUSED;
}

void spry_call_accept(SpryCall *call) {
    call->memory.rule = SPRY_MEMORY_IS_COUNTED;
    if (SPRY_LIKELY(!spry_is_acknowledged(&call->question)))
        return;
    call->state |= SPRY_CALL_ACCEPTED;
    if (!call->question.route->is_inline)
        spry_loop_post(call->caller->loop, &call->place.news);
}

SpryReader spry_call_reader(SpryCall *call) {
    return spry_reader(call->question.args, &call->arena, call->question.max_decoded);
}

SpryCall *spry_call_running(void) {
    return current ? current->call : NULL;
}

void spry_calls_running(void (*visit)(SpryCall *call, const void *data), const void *data) {
    for (const Running *running = current; running; running = running->outer)
        visit(running->call, data);
}

SpryCall *spry_call_current(void) {
    return current ? spry_call_handle(current->call) : NULL;
}
