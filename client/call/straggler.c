#include "client/call/straggler.h"

#define LONGEST_WAIT SPRY_SECOND

typedef struct {
    SpryLoopLoad *load;
    SpryBackend *backend;
    SpryLink *link;
    SpryTime deadline; /* Its call's. */
    SpryTimer timer;
    SpryExchange exchange;
} Straggler;

static void free_straggler(Straggler *straggler) {
    spry_timer_set(&straggler->timer, SPRY_NEVER);
    spry_loop_load_remove(straggler->load);
    g_free(straggler);
}

static void on_replied(SpryExchange *exchange, const SpryIncoming *reply G_GNUC_UNUSED) {
    Straggler *straggler = SPRY_CONTAINER_OF(exchange, Straggler, exchange);
    spry_backend_on_reply(straggler->backend, straggler->link, exchange, SPRY_REPLY_UNREAD);
    free_straggler(straggler);
}

static void on_failed(SpryExchange *exchange, const SpryExchangeFailure *failure) {
    Straggler *straggler = SPRY_CONTAINER_OF(exchange, Straggler, exchange);
    spry_backend_on_failure(straggler->backend, straggler->link, failure);
    free_straggler(straggler);
}

static void on_timer(SpryTimer *timer) {
    Straggler *straggler = SPRY_CONTAINER_OF(timer, Straggler, timer);
    if (timer->loop->now >= straggler->deadline)
        spry_backend_time_out(straggler->backend, straggler->link, &straggler->exchange);
    else
        spry_backend_abandon(straggler->backend, straggler->link, &straggler->exchange);
    free_straggler(straggler);
}

void spry_straggler_start(SpryBackend *backend, SpryLink *link, SpryExchange *exchange, SpryTime deadline) {
    static const SpryExchangeHandlers handlers = { .replied = on_replied, .failed = on_failed };
    SpryLoop *loop = link->context->loop;
    Straggler *straggler = g_new(Straggler, 1);
    *straggler = (Straggler){ .load = link->context->load, .backend = backend, .link = link, .deadline = deadline };
    spry_loop_load_add(straggler->load, loop->now);
    spry_pipeline_hand_over(&link->pipeline, exchange, &straggler->exchange, &handlers);
    spry_timer_init(&straggler->timer, loop, on_timer);
    spry_timer_set(&straggler->timer, MIN(deadline, loop->now + LONGEST_WAIT));
}
