#include "client/call/call.h"

#include "client/policy/hedge.h"
#include "net/login/names.h"

enum {
    MOST_CHALLENGES = 3, /* A cookie, a secret and its renewal may each be refused. */
};

static void on_alarm(SpryAlarm *alarm);

void spry_call_queue_init(SpryCallQueue *queue, const SpryLinkContext *context, const SpryFleet *fleet,
                          SpryJob *dispatch, SprySendSecond send_second) {
    const SpryClientOptions *options = &context->settings->options;
    *queue = (SpryCallQueue){
        .context = context,
        .fleet = fleet,
        .dispatch = dispatch,
        .send_second = send_second,
        .hedge_delays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    spry_deadlines_init(&queue->deadlines, context->loop, on_alarm);
    spry_retries_init(&queue->retries, options->max_retries, options->retry_percent, options->connections);
}

void spry_call_queue_clear(SpryCallQueue *queue) {
    spry_deadlines_clear(&queue->deadlines);
    g_hash_table_unref(queue->hedge_delays);
}

static SpryTime now_of(const SpryClientCall *call) {
    return call->queue->context->loop->now;
}

static bool has_untried_server(const SpryClientCall *call) {
    return spry_balancer_has_untried(&call->queue->fleet->backends.balancer, &call->tried);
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

/* The calls of a session keep their order through a login. */
static void enqueue_first(SpryClientCall *call) {
    enqueue(call);
    g_queue_push_head_link(&call->queue->waiting, g_queue_pop_tail_link(&call->queue->waiting));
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
    spry_alarm_cancel(&call->alarm);
    if (call->request.terms.canceller)
        spry_canceller_remove(call->request.terms.canceller, &call->cancellable);
    spry_request_finish(&call->request, error);
    spry_loop_load_remove(call->queue->context->load);
    call->done(call);
}

/* Hedges. */

static bool wants_hedge(const SpryClientCall *call) {
    const SpryRequest *request = &call->request;
    return request->terms.hedge_after_ms && request->terms.is_idempotent && request->header.type == SPRY_MESSAGE_CALL;
}

static SpryHedgeDelay *hedge_delay_of(const SpryClientCall *call) {
    GHashTable *delays = call->queue->hedge_delays;
    SpryHedgeDelay *delay = g_hash_table_lookup(delays, call->request.method->name);
    if (!delay) {
        delay = g_new0(SpryHedgeDelay, 1);
        g_hash_table_insert(delays, g_strdup(call->request.method->name), delay);
    }
    return delay;
}

static void plan_hedge(SpryClientCall *call) {
    uint32_t ms = call->request.terms.hedge_after_ms;
    SpryTime delay = ms == SPRY_HEDGE_P95 ? hedge_delay_of(call)->delay : ms * SPRY_MS;
    call->first_sent_at = now_of(call);
    if (delay && ms != SPRY_UNLIMITED)
        spry_alarm_set(&call->alarm, MIN(call->first_sent_at + delay, call->request.terms.deadline));
}

/* A hedge never waits in the queue, where it would hold up calls that have no attempt at all. If the other server is
 * still connecting, it comes back later. */
static void hedge(SpryClientCall *call) {
    SpryCallQueue *queue = call->queue;
    SpryTime next = call->request.terms.deadline, now = now_of(call);
    if (count_in_flight(call) == 1 && spry_retries_allow_hedge(&queue->retries, spry_request_attempts(&call->request))
        && has_untried_server(call)) {
        if (queue->send_second(call))
            spry_retries_on_hedge(&queue->retries);
        else
            next = MIN(next, now + (now - call->first_sent_at) / 4 + SPRY_MS);
    }
    spry_alarm_set(&call->alarm, next);
}

static void end_race(SpryClientCall *call) {
    if (call->request.terms.hedge_after_ms == SPRY_HEDGE_P95)
        spry_hedge_delay_record(hedge_delay_of(call), now_of(call) - call->first_sent_at);
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        if (spry_attempt_is_in_flight(&call->attempts[i]))
            spry_attempt_leave_behind(&call->attempts[i]);
}

/* Attempts. */

static bool may_retry(SpryClientCall *call, SpryAttemptEnd end, const GError *error) {
    SpryCallQueue *queue = call->queue;
    SpryFailedCall failed = {
        .code = (SpryErrorCode)error->code,
        .not_run = spry_error_not_run(error),
        .attempts = spry_request_attempts(&call->request),
        .is_idempotent = call->request.terms.is_idempotent,
        .was_cut_off = call->was_cut_off,
        .has_untried_server = has_untried_server(call),
        .was_postponed = end == SPRY_ATTEMPT_POSTPONED,
    };
    return queue->context->phase != SPRY_CLIENT_ABORTING && spry_retries_allow(&queue->retries, &failed, &call->loans);
}

static void on_attempt_failed(SpryClientCall *call, SpryAttemptEnd end, GError *error) {
    call->was_cut_off |= end == SPRY_ATTEMPT_CUT_OFF;
    if (count_in_flight(call)) {
        spry_request_note_failure(&call->request, error);
    } else if (end == SPRY_ATTEMPT_CHALLENGED && call->challenges++ < MOST_CHALLENGES) {
        spry_request_uncount_attempt(&call->request);
        spry_request_note_failure(&call->request, error);
        enqueue_first(call);
    } else if (end != SPRY_ATTEMPT_FAILED_FOR_GOOD && end != SPRY_ATTEMPT_CHALLENGED && may_retry(call, end, error)) {
        spry_request_note_failure(&call->request, error);
        enqueue(call);
    } else {
        complete(call, error);
    }
}

static void on_answer(SpryClientCall *call) {
    if (call->loans)
        spry_retries_on_answer(&call->queue->retries, call->loans);
    if (wants_hedge(call))
        end_race(call);
    complete(call, NULL);
}

static void on_attempt_ended(SpryRequest *request, SpryAttemptEnd end, GError *error) {
    SpryClientCall *call = SPRY_CONTAINER_OF(request, SpryClientCall, request);
    if (end == SPRY_ATTEMPT_ANSWERED || (end == SPRY_ATTEMPT_ANSWERED_BADLY && !count_in_flight(call)))
        on_answer(call);
    else if (end == SPRY_ATTEMPT_ANSWERED_BADLY)
        spry_request_note_failure(
            request, spry_request_error(request, SPRY_ERROR_APPLICATION, false, "its answer counts as a failure"));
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
    if (start != SPRY_ATTEMPT_STARTED)
        return start;
    if (wants_hedge(call) && !call->tried.count)
        plan_hedge(call);
    spry_server_set_add(&call->tried, spry_attempt_server(idle));
    return start;
}

static void on_followed(SpryFollower *follower, const void *server) {
    SpryClientCall *call = SPRY_CONTAINER_OF(follower, SpryClientCall, follower);
    spry_request_on_followed(&call->request, server);
    enqueue(call);
}

static void on_login_news(SpryFollower *follower, const void *server G_GNUC_UNUSED) {
    follower->resume = on_followed;
    enqueue_first(SPRY_CONTAINER_OF(follower, SpryClientCall, follower));
}

/* False if the call now waits for its login, is left to a server that has not refused that, or has failed. */
SPRY_RARE bool log_in(SpryClientCall *call, SpryBackend *backend, SpryLink *link) {
    g_autoptr(GError) error = NULL;
    if (spry_http_link_admit(&link->http, call->request.headers, &call->follower, &error))
        return true;
    if (!error) {
        call->follower.resume = on_login_news;
        return false;
    }
    spry_server_set_add(&call->tried, backend->candidate.id);
    if (call->tried.count <= call->queue->retries.max_retries && has_untried_server(call))
        enqueue(call);
    else
        complete(call, spry_request_error(&call->request, (SpryErrorCode)error->code, true, "%s", error->message));
    return false;
}

void spry_client_call_send(SpryClientCall *call, SpryBackend *backend, SpryLink *link) {
    dequeue(call);
    if (spry_link_pool_hold_back(&backend->links, link, &call->request.traffic, &call->follower))
        return;
    if (SPRY_UNLIKELY(spry_http_link_has_login(&link->http)) && !log_in(call, backend, link))
        return;
    SpryAttemptStart start = start_attempt(call, backend, link);
    if (start == SPRY_ATTEMPT_NEEDS_OTHER_LINK)
        enqueue(call);
    else if (start == SPRY_ATTEMPT_OUT_OF_MEMORY)
        complete(call, spry_request_error(&call->request, SPRY_ERROR_SYSTEM, true, "memory has run out"));
    else if (SPRY_UNLIKELY(spry_request_attempts(&call->request) > 1))
        spry_backend_count_retry(backend);
}

bool spry_client_call_send_second(SpryClientCall *call, SpryBackend *backend, SpryLink *link) {
    g_autoptr(GError) error = NULL;
    if (spry_http_link_has_login(&link->http)
        && !spry_http_link_admit(&link->http, call->request.headers, NULL, &error))
        return false;
    bool has_started = start_attempt(call, backend, link) == SPRY_ATTEMPT_STARTED;
    if (has_started)
        spry_backend_count_hedge(backend);
    return has_started;
}

/* Ends without an answer. Bytes that are queued on a link may still go out, so only a call that waits is known not to
 * run. */

static void complete_late(SpryClientCall *call, bool not_run, const char *detail) {
    complete(call, spry_request_error(&call->request, SPRY_ERROR_TIMEOUT, not_run, "timed out after %u ms%s",
                                      call->request.terms.timeout_ms, detail));
}

void spry_client_call_time_out(SpryClientCall *call) {
    dequeue(call);
    bool logs_in = call->follower.resume == on_login_news;
    complete_late(call, true, logs_in ? " while logging in" : spry_fleet_why_waiting(call->queue->fleet));
}

static void on_deadline(SpryClientCall *call) {
    const char *detail = NULL;
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        if (spry_attempt_is_in_flight(&call->attempts[i]) && !(detail = spry_attempt_time_out(&call->attempts[i])))
            return; /* That has completed the call. */
    if (detail)
        complete_late(call, false, detail);
    else
        spry_client_call_time_out(call);
}

static void on_alarm(SpryAlarm *alarm) {
    SpryClientCall *call = SPRY_CONTAINER_OF(alarm, SpryClientCall, alarm);
    if (spry_client_call_has_expired(call, now_of(call)))
        on_deadline(call);
    else
        hedge(call);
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
    if (!error && g_str_has_prefix(why_unreachable, SPRY_TEXT_LOGIN_FAILED))
        error = spry_request_error(&call->request, SPRY_ERROR_LOGIN, true, "%s", why_unreachable);
    else if (!error)
        error = spry_request_error(&call->request, SPRY_ERROR_TRANSPORT, true, "cannot connect: %s", why_unreachable);
    complete(call, error);
}

void spry_client_call_fail(SpryClientCall *call, const char *why) {
    dequeue(call);
    complete(call, spry_request_error(&call->request, SPRY_ERROR_TRANSPORT, true, "%s", why));
}

void spry_client_call_turn_away(SpryClientCall *call, SpryTime held_until) {
    dequeue(call);
    GError *error = spry_request_steal_failure(&call->request);
    if (!error)
        error = spry_request_error(&call->request, SPRY_ERROR_OVERLOADED, true,
                                   "the server has asked for no calls for another %u ms (Retry-After)",
                                   spry_ms_until(held_until));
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
    call->tried.count = call->loans = 0;
    call->was_cut_off = false;
    call->challenges = 0;
    call->follower.line = NULL;
    call->follower.resume = on_followed;
    for (size_t i = 0; i < SPRY_MAX_ATTEMPTS_IN_FLIGHT; i++)
        spry_attempt_init(&call->attempts[i]);
    spry_alarm_init(&call->alarm, &queue->deadlines);
    spry_alarm_set(&call->alarm, terms->deadline);
    spry_retries_on_call(&queue->retries, spry_request_count_admitted(&call->request));
    spry_loop_load_add(queue->context->load, loop->now);
    enqueue(call);
    if (terms->canceller)
        spry_canceller_add(terms->canceller, &call->cancellable, loop, on_cancel);
}

void spry_client_call_init(SpryClientCall *call, SpryCallQueue *queue, SpryClientCallDone done) {
    call->queue = queue;
    call->done = done;
    call->arrival = (SpryJob){ .run = on_arrival };
}
