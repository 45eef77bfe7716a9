#include "client/call/attempt.h"

static SpryAttempt *attempt_of(SpryExchange *exchange) {
    return SPRY_CONTAINER_OF(exchange, SpryAttempt, exchange);
}

/* Returns the link that it was on. What happens to the request next is this server's doing. */
static SpryLink *leave_link(SpryAttempt *attempt) {
    spry_request_set_server(attempt->request, attempt->server);
    return g_steal_pointer(&attempt->link);
}

static void on_replied(SpryExchange *exchange, const SpryIncoming *reply) {
    SpryAttempt *attempt = attempt_of(exchange);
    SpryLink *link = leave_link(attempt);
    bool is_wrong;
    GError *error = spry_request_take_reply(attempt->request, reply, &is_wrong);
    spry_backend_on_reply(attempt->backend, exchange, is_wrong);

    SpryAttemptEnd end = SPRY_ATTEMPT_ANSWERED;
    if (error && (error->code == SPRY_ERROR_OVERLOADED || error->code == SPRY_ERROR_SHUTTING_DOWN)) {
        spry_backend_on_rejection(attempt->backend, link, (SpryErrorCode)error->code);
        end = SPRY_ATTEMPT_FAILED;
    } else if (error && (error->code != SPRY_ERROR_APPLICATION || spry_error_not_run(error))) {
        end = SPRY_ATTEMPT_FAILED_FOR_GOOD;
    }
    attempt->ended(attempt->request, end, error);
}

static void on_delivered(SpryExchange *oneway) {
    SpryAttempt *attempt = attempt_of(oneway);
    leave_link(attempt);
    spry_backend_on_delivery(attempt->backend);
    attempt->ended(attempt->request, SPRY_ATTEMPT_ANSWERED, NULL);
}

static void on_failed(SpryExchange *exchange, const SpryExchangeFailure *failure) {
    SpryAttempt *attempt = attempt_of(exchange);
    SpryRequest *request = attempt->request;
    spry_backend_on_failure(attempt->backend, leave_link(attempt), failure);
    if (failure->kind == SPRY_EXCHANGE_UNSENT) {
        spry_request_uncount_attempt(request);
        attempt->ended(request, SPRY_ATTEMPT_UNSENT, NULL);
        return;
    }
    SpryAttemptEnd end = failure->kind == SPRY_EXCHANGE_CUT_OFF ? SPRY_ATTEMPT_CUT_OFF
                         : failure->is_passing                  ? SPRY_ATTEMPT_FAILED
                                                                : SPRY_ATTEMPT_FAILED_FOR_GOOD;
    const char *hint = failure->is_unexplained ? spry_backend_hint(attempt->backend) : "";
    attempt->ended(request, end,
                   spry_request_error(request, failure->code, failure->not_run, "%s%s", failure->why, hint));
}

SpryAttemptStart spry_attempt_start(SpryAttempt *attempt, SpryRequest *request, SpryBackend *backend, SpryLink *link,
                                    SpryAttemptEnded ended) {
    static const SpryExchangeHandlers handlers = { on_replied, on_delivered, on_failed };
    SpryOutgoing outgoing;
    outgoing.handlers = &handlers;
    if (!spry_request_frame(request, backend->remote.http.request_start, &outgoing))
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
    spry_backend_send(backend, link, &attempt->exchange, &outgoing);
    return SPRY_ATTEMPT_STARTED;
}

void spry_attempt_abandon(SpryAttempt *attempt) {
    spry_backend_abandon(attempt->backend, g_steal_pointer(&attempt->link), &attempt->exchange);
}

const char *spry_attempt_time_out(SpryAttempt *attempt) {
    if (spry_link_settle_early(attempt->link, &attempt->exchange))
        return NULL;
    return spry_backend_time_out(attempt->backend, leave_link(attempt), &attempt->exchange);
}
