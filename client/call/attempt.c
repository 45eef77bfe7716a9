#include "client/call/attempt.h"

#include "client/call/straggler.h"

static SpryAttempt *attempt_of(SpryExchange *exchange) {
    return SPRY_CONTAINER_OF(exchange, SpryAttempt, exchange);
}

/* Returns the link that it was on. What happens to the request next is this server's doing. */
static SpryLink *leave_link(SpryAttempt *attempt) {
    spry_request_set_server(attempt->request, attempt->server);
    return g_steal_pointer(&attempt->link);
}

static void end_span(SpryAttempt *attempt, const GError *error, bool is_abandoned) {
    if (SPRY_UNLIKELY(attempt->trace))
        spry_attempt_trace_end(&attempt->request->trace, attempt->trace,
                               (SpryAttemptReport){ attempt->server, attempt->number, error, is_abandoned });
}

/* Takes `error`. */
static void report(SpryAttempt *attempt, SpryAttemptEnd end, GError *error) {
    end_span(attempt, error, false);
    attempt->ended(attempt->request, end, error);
}

/* The thread that gets the result decodes it again, into the memory that the caller chose. */
static bool is_failure_to_program(const SpryRequest *request) {
    const SpryClientOptions *options = &request->factory->settings->options;
    if (SPRY_LIKELY(!options->is_failure))
        return false;
    SpryArena scratch = { 0 };
    SpryReply reply = request->reply;
    reply.arena = &scratch;
    const void *result = NULL;
    g_autoptr(GError) error = spry_reply_outcome(&reply, request->method, &result);
    bool is_failure = (error && error->code != SPRY_ERROR_THROWN)
                      || options->is_failure(request->method->name, result, error, options->failure_data);
    spry_arena_clear(&scratch);
    return is_failure;
}

static SpryReplyKind kind_of(const GError *error) {
    switch (error->code) {
    case SPRY_ERROR_OVERLOADED:
        return SPRY_REPLY_OVERLOADED;
    case SPRY_ERROR_SHUTTING_DOWN:
        return SPRY_REPLY_DRAINING;
    case SPRY_ERROR_SYSTEM:
        return SPRY_REPLY_UNREAD;
    default:
        return SPRY_REPLY_FAILURE;
    }
}

static void on_replied(SpryExchange *exchange, const SpryIncoming *reply) {
    SpryAttempt *attempt = attempt_of(exchange);
    SpryLink *link = leave_link(attempt);
    bool is_wrong;
    GError *error = spry_request_take_reply(attempt->request, reply, &is_wrong);
    SpryReplyKind kind = SPRY_REPLY_ANSWER;
    SpryAttemptEnd end = SPRY_ATTEMPT_ANSWERED;
    if (error) {
        kind = is_wrong ? SPRY_REPLY_WRONG : kind_of(error);
        end = kind == SPRY_REPLY_OVERLOADED || kind == SPRY_REPLY_DRAINING ? SPRY_ATTEMPT_FAILED
                                                                           : SPRY_ATTEMPT_FAILED_FOR_GOOD;
    } else if (is_failure_to_program(attempt->request)) {
        kind = SPRY_REPLY_FAILURE;
        end = SPRY_ATTEMPT_ANSWERED_BADLY;
    }
    spry_backend_on_reply(attempt->backend, link, exchange, kind);
    report(attempt, end, error);
}

static void on_delivered(SpryExchange *oneway) {
    SpryAttempt *attempt = attempt_of(oneway);
    leave_link(attempt);
    spry_backend_on_delivery(attempt->backend);
    report(attempt, SPRY_ATTEMPT_ANSWERED, NULL);
}

static SpryAttemptEnd end_of(const SpryExchangeFailure *failure) {
    if (failure->kind == SPRY_EXCHANGE_CUT_OFF)
        return SPRY_ATTEMPT_CUT_OFF;
    if (failure->kind == SPRY_EXCHANGE_CHALLENGED)
        return SPRY_ATTEMPT_CHALLENGED;
    if (!failure->is_passing)
        return SPRY_ATTEMPT_FAILED_FOR_GOOD;
    return failure->retry_after ? SPRY_ATTEMPT_POSTPONED : SPRY_ATTEMPT_FAILED;
}

static void on_failed(SpryExchange *exchange, const SpryExchangeFailure *failure) {
    SpryAttempt *attempt = attempt_of(exchange);
    SpryRequest *request = attempt->request;
    const char *hint = failure->is_unexplained ? spry_backend_explain_close(attempt->backend, attempt->link) : "";
    spry_backend_on_failure(attempt->backend, leave_link(attempt), failure);
    if (failure->kind == SPRY_EXCHANGE_UNSENT) {
        spry_request_uncount_attempt(request);
        spry_trace_unref(attempt->trace);
        attempt->ended(request, SPRY_ATTEMPT_UNSENT, NULL);
        return;
    }
    report(attempt, end_of(failure),
           spry_request_error(request, failure->code, failure->not_run, "%s%s", failure->why, hint));
}

SpryAttemptStart spry_attempt_start(SpryAttempt *attempt, SpryRequest *request, SpryBackend *backend, SpryLink *link,
                                    SpryAttemptEnded ended) {
    static const SpryExchangeHandlers handlers = { on_replied, on_delivered, on_failed };
    SpryOutgoing outgoing;
    outgoing.handlers = &handlers;
    const char *http_start =
        link->pipeline.is_http ? spry_http_link_start_request(&link->http, request->headers) : NULL;
    g_autoptr(SpryTraceContext) trace = spry_request_trace_attempt(request);
    if (!spry_request_frame(request, http_start, &outgoing))
        return SPRY_ATTEMPT_OUT_OF_MEMORY;
    if (!spry_link_admit_seqid(link, outgoing.seqid)) {
        spry_buffer_clear(&outgoing.frame);
        return SPRY_ATTEMPT_NEEDS_OTHER_LINK;
    }
    attempt->link = link;
    attempt->backend = backend;
    attempt->server = spry_request_count_attempt(request, backend->remote.address);
    attempt->request = request;
    attempt->ended = ended;
    attempt->trace = g_steal_pointer(&trace);
    attempt->number = request->attempts;
    spry_backend_send(backend, link, &attempt->exchange, &outgoing);
    return SPRY_ATTEMPT_STARTED;
}

void spry_attempt_abandon(SpryAttempt *attempt) {
    end_span(attempt, NULL, true);
    spry_backend_abandon(attempt->backend, g_steal_pointer(&attempt->link), &attempt->exchange);
}

void spry_attempt_leave_behind(SpryAttempt *attempt) {
    end_span(attempt, NULL, true);
    spry_straggler_start(attempt->backend, g_steal_pointer(&attempt->link), &attempt->exchange,
                         attempt->request->terms.deadline);
}

const char *spry_attempt_time_out(SpryAttempt *attempt) {
    if (spry_link_settle_early(attempt->link, &attempt->exchange))
        return NULL;
    end_span(attempt, &(GError){ .domain = SPRY_ERROR, .code = SPRY_ERROR_TIMEOUT }, false);
    return spry_backend_time_out(attempt->backend, leave_link(attempt), &attempt->exchange);
}
