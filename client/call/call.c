#include "client/call/call.h"

void spry_call_queue_init(SpryCallQueue *queue, const SpryLinkContext *context, const SpryFleet *fleet,
                          const SpryBalancer *balancer, SpryJob *dispatch) {
    const SpryClientOptions *options = &context->settings->options;
    *queue = (SpryCallQueue){ .context = context, .fleet = fleet, .balancer = balancer, .dispatch = dispatch };
    spry_retries_init(&queue->retries, options->max_retries, options->retry_percent, options->connections);
}

static unsigned count_in_flight(const SpryClientCall *call) {
    unsigned count = 0;
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        count += spry_attempt_is_in_flight(&call->attempts[i]);
    return count;
}

static void enqueue(SpryClientCall *call) {
    SpryLoop *loop = call->queue->context->loop;
    call->waiting_since = loop->now;
    g_queue_push_tail_link(&call->queue->waiting, &call->place);
    spry_loop_defer(loop, call->queue->dispatch);
}

static void dequeue(SpryClientCall *call) {
    GQueue *waiting = &call->queue->waiting;
    if (waiting->head == &call->place) /* The usual case, which GLib does faster. */
        g_queue_pop_head_link(waiting);
    else if (call->follower.line)
        spry_follower_leave(&call->follower);
    else
        g_queue_unlink(waiting, &call->place);
}

/* For a call that is not in the queue. Takes `error`. */
static void complete(SpryClientCall *call, GError *error) {
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        if (spry_attempt_is_in_flight(&call->attempts[i]))
            spry_attempt_abandon(&call->attempts[i]);
    spry_timer_set(&call->deadline, SPRY_NEVER);
    if (call->request.terms.canceller)
        spry_canceller_remove(call->request.terms.canceller, &call->cancellable);
    spry_request_finish(&call->request, error);
    call->done(call);
}

/* Attempts. */

static bool may_retry(SpryClientCall *call, const GError *error) {
    SpryCallQueue *queue = call->queue;
    SpryFailedCall failed = {
        .code = (SpryErrorCode)error->code,
        .not_run = spry_error_not_run(error),
        .attempts = spry_request_attempts(&call->request),
        .is_idempotent = call->request.terms.is_idempotent,
        .was_cut_off = call->was_cut_off,
        .has_untried_server = spry_balancer_has_untried(queue->balancer, call->tried),
    };
    return queue->context->phase != SPRY_CLIENT_ABORTING && spry_retries_allow(&queue->retries, &failed);
}

static void on_attempt_failed(SpryClientCall *call, SpryAttemptEnd end, GError *error) {
    call->was_cut_off |= end == SPRY_ATTEMPT_CUT_OFF;
    if (count_in_flight(call)) {
        spry_request_note_failure(&call->request, error);
    } else if (end != SPRY_ATTEMPT_FAILED_FOR_GOOD && may_retry(call, error)) {
        spry_request_note_failure(&call->request, error);
        enqueue(call);
    } else {
        complete(call, error);
    }
}

static void on_attempt_ended(SpryRequest *request, SpryAttemptEnd end, GError *error) {
    SpryClientCall *call = SPRY_CONTAINER_OF(request, SpryClientCall, request);
    if (end == SPRY_ATTEMPT_ANSWERED)
        complete(call, error);
    else if (end != SPRY_ATTEMPT_UNSENT)
        on_attempt_failed(call, end, error);
    else if (!count_in_flight(call))
        enqueue(call);
}

static SpryAttemptStart start_attempt(SpryClientCall *call, SpryBackend *backend, SpryLink *link) {
    SpryAttempt *idle = call->attempts;
    while (spry_attempt_is_in_flight(idle))
        idle++;
    SpryAttemptStart start = spry_attempt_start(idle, &call->request, backend, link, on_attempt_ended);
    call->tried |= spry_attempt_server(idle);
    return start;
}

static void on_followed(SpryFollower *follower, const void *server) {
    SpryClientCall *call = SPRY_CONTAINER_OF(follower, SpryClientCall, follower);
    call->request.traffic.followed = server;
    enqueue(call);
}

void spry_client_call_send(SpryClientCall *call, SpryBackend *backend, SpryLink *link) {
    dequeue(call);
    if (spry_link_pool_hold_back(&backend->links, link, &call->request.traffic, &call->follower))
        return;
    SpryAttemptStart start = start_attempt(call, backend, link);
    if (start == SPRY_ATTEMPT_NEEDS_OTHER_LINK)
        enqueue(call);
    else if (start == SPRY_ATTEMPT_OUT_OF_MEMORY)
        complete(call, spry_request_error(&call->request, SPRY_ERROR_SYSTEM, true, "memory has run out"));
}

bool spry_client_call_can_send_second(const SpryClientCall *call) {
    return call->request.terms.is_idempotent && count_in_flight(call) == 1;
}

bool spry_client_call_send_second(SpryClientCall *call, SpryBackend *backend, SpryLink *link) {
    return start_attempt(call, backend, link) == SPRY_ATTEMPT_STARTED;
}

/* Ends without an answer. Bytes that are queued on a link may still go out, so only a call that waits is known not to
 * run. */

static void complete_late(SpryClientCall *call, bool not_run, const char *detail) {
    complete(call, spry_request_error(&call->request, SPRY_ERROR_TIMEOUT, not_run, "timed out after %u ms%s",
                                      call->request.terms.timeout_ms, detail));
}

void spry_client_call_time_out(SpryClientCall *call) {
    dequeue(call);
    complete_late(call, true, spry_fleet_why_waiting(call->queue->fleet));
}

static void on_deadline(SpryTimer *timer) {
    SpryClientCall *call = SPRY_CONTAINER_OF(timer, SpryClientCall, deadline);
    const char *detail = NULL;
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        if (spry_attempt_is_in_flight(&call->attempts[i]) && !(detail = spry_attempt_time_out(&call->attempts[i])))
            return; /* That has completed the call. */
    if (detail)
        complete_late(call, false, detail);
    else
        spry_client_call_time_out(call);
}

static void on_cancel(SpryCancellable *cancellable) {
    SpryClientCall *call = SPRY_CONTAINER_OF(cancellable, SpryClientCall, cancellable);
    bool is_waiting = !count_in_flight(call);
    if (is_waiting)
        dequeue(call);
    complete(call, spry_request_error(&call->request, SPRY_ERROR_CANCELLED, is_waiting, "it was cancelled"));
}

/* A call that was to be retried keeps the error of its last attempt. */
void spry_client_call_give_up(SpryClientCall *call, const char *why_unreachable) {
    dequeue(call);
    GError *error = spry_request_steal_failure(&call->request);
    if (!error)
        error = spry_request_error(&call->request, SPRY_ERROR_TRANSPORT, true, "cannot connect: %s", why_unreachable);
    complete(call, error);
}

void spry_client_call_abort(SpryClientCall *call) {
    dequeue(call);
    complete(call, spry_request_error(&call->request, SPRY_ERROR_SHUTTING_DOWN, true, SPRY_TEXT_ABORTED));
}

/* The start. */

static void on_arrival(SpryJob *job) {
    SpryClientCall *call = SPRY_CONTAINER_OF(job, SpryClientCall, arrival);
    SpryCallQueue *queue = call->queue;
    SpryLoop *loop = queue->context->loop;
    const SpryRequestTerms *terms = &call->request.terms;
    call->place = (GList){ .data = call };
    call->tried = 0;
    call->was_cut_off = false;
    call->follower.line = NULL;
    call->follower.resume = on_followed;
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        spry_attempt_init(&call->attempts[i]);
    spry_timer_init(&call->deadline, loop, on_deadline);
    spry_timer_set(&call->deadline, terms->deadline);
    spry_retries_on_call(&queue->retries, atomic_load_explicit(&queue->admitted, memory_order_relaxed));
    enqueue(call);
    if (terms->canceller)
        spry_canceller_add(terms->canceller, &call->cancellable, loop, on_cancel);
}

void spry_client_call_submit(SpryClientCall *call, SpryCallQueue *queue, SpryClientCallDone done) {
    call->queue = queue;
    call->done = done;
    call->arrival = (SpryJob){ .run = on_arrival };
    spry_loop_post(queue->context->loop, &call->arrival);
}
