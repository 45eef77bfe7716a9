#include "client/call/dispatcher.h"

#include "client/process/threads.h"

enum {
    MOST_PASSED_BY = 1024, /* In one round, so that a long backlog does not make every round slow. */
};

static void schedule(SpryClientDispatcher *dispatcher) {
    spry_loop_defer(dispatcher->context.loop, &dispatcher->update);
}

static SpryBalancer *balancer_of(SpryClientDispatcher *dispatcher) {
    return &dispatcher->fleet.backends.balancer;
}

static void begin_round(SpryClientDispatcher *dispatcher, const SpryClientCall *any, SpryTime now) {
    spry_balancer_begin_round(balancer_of(dispatcher), any ? spry_request_count_admitted(&any->request) : 0, now);
}

/* Asks the balancer, and opens the connection that it wants. */
static SpryChoice choose(SpryClientDispatcher *dispatcher, const SpryClientCall *call, SpryTime now) {
    SpryDemand demand = spry_client_call_demand(call);
    SpryChoice choice = spry_balancer_choose(balancer_of(dispatcher), &demand, now);
    if (choice.connect_to)
        spry_fleet_connect(spry_backend_of(choice.connect_to));
    return choice;
}

static void give_up_on_unreachable(SpryClientDispatcher *dispatcher) {
    SpryClientCall *call;
    const char *why;
    while ((call = spry_call_queue_first(&dispatcher->calls))
           && (why = spry_fleet_why_unreachable(&dispatcher->fleet, call->waiting_since)))
        spry_client_call_give_up(call, why);
}

/* Calls keep their order, but one that holds out for certain servers or links is passed by. */
static void dispatch(SpryClientDispatcher *dispatcher) {
    SpryTime now = dispatcher->context.loop->now;
    spry_fleet_tend(&dispatcher->fleet);
    give_up_on_unreachable(dispatcher);
    begin_round(dispatcher, spry_call_queue_first(&dispatcher->calls), now);
    unsigned passed_by = 0;
    for (SpryClientCall *call = spry_call_queue_first(&dispatcher->calls), *next; call; call = next) {
        next = spry_call_queue_next(call);
        if (spry_client_call_has_expired(call, now)) {
            spry_client_call_time_out(call); /* Its timer is about to fire, and would blame the server. */
            continue;
        }
        SpryChoice choice = choose(dispatcher, call, now);
        SpryTime held_until = choice.send_to ? 0 : spry_balancer_held_until(balancer_of(dispatcher), now);
        if (choice.send_to)
            spry_client_call_send(call, spry_backend_of(choice.send_to), choice.link);
        else if (held_until > call->request.terms.deadline)
            spry_client_call_turn_away(call, held_until);
        else if (!choice.holds_out || ++passed_by > MOST_PASSED_BY)
            break;
        else if (call->waiting_since + SPRY_STAGGER > now)
            spry_timer_set_by(&dispatcher->timer, call->waiting_since + SPRY_STAGGER);
    }
    if (spry_call_queue_first(&dispatcher->calls))
        spry_timer_set_by(&dispatcher->timer, spry_balancer_next_round(balancer_of(dispatcher), now));
}

static bool send_second(SpryClientCall *call) {
    SpryClientDispatcher *dispatcher = SPRY_CONTAINER_OF(call->queue, SpryClientDispatcher, calls);
    SpryTime now = dispatcher->context.loop->now;
    begin_round(dispatcher, call, now);
    SpryChoice choice = choose(dispatcher, call, now);
    return choice.send_to && spry_client_call_send_second(call, spry_backend_of(choice.send_to), choice.link);
}

static void wind_down(SpryClientDispatcher *dispatcher) {
    spry_timer_set(&dispatcher->timer, SPRY_NEVER);
    spry_fleet_set(&dispatcher->fleet, NULL);
    for (SpryClientCall *call; (call = spry_call_queue_first(&dispatcher->calls));)
        spry_client_call_abort(call);
    spry_fleet_schedule_links(&dispatcher->fleet);
}

static bool has_stopped(const SpryClientDispatcher *dispatcher) {
    return dispatcher->stopped && spry_fleet_is_empty(&dispatcher->fleet);
}

static void update(SpryJob *job) {
    SpryClientDispatcher *dispatcher = SPRY_CONTAINER_OF(job, SpryClientDispatcher, update);
    if (dispatcher->stopped || dispatcher->context.phase == SPRY_CLIENT_ABORTING)
        wind_down(dispatcher);
    else if (spry_call_queue_first(&dispatcher->calls))
        dispatch(dispatcher);
    if (has_stopped(dispatcher) && !dispatcher->update.deferred)
        dispatcher->stopped(dispatcher);
}

static void on_change(SpryLinkContext *context) {
    SpryClientDispatcher *dispatcher = SPRY_CONTAINER_OF(context, SpryClientDispatcher, context);
    if (spry_call_queue_first(&dispatcher->calls) || has_stopped(dispatcher))
        schedule(dispatcher);
}

static void on_timer(SpryTimer *timer) {
    schedule(SPRY_CONTAINER_OF(timer, SpryClientDispatcher, timer));
}

void spry_client_dispatcher_set_servers(SpryClientDispatcher *dispatcher, const GArray *endpoints) {
    spry_fleet_set(&dispatcher->fleet, endpoints);
    schedule(dispatcher);
}

void spry_client_dispatcher_enter_phase(SpryClientDispatcher *dispatcher, SpryClientPhase phase) {
    dispatcher->context.phase = MAX(dispatcher->context.phase, phase);
    schedule(dispatcher);
    spry_fleet_schedule_links(&dispatcher->fleet);
}

void spry_client_dispatcher_stop(SpryClientDispatcher *dispatcher, void (*stopped)(SpryClientDispatcher *dispatcher)) {
    dispatcher->stopped = stopped;
    schedule(dispatcher);
}

void spry_client_dispatcher_init(SpryClientDispatcher *dispatcher, SpryLoop *loop, const SpryClientSettings *settings) {
    *dispatcher = (SpryClientDispatcher){
        .context = { .loop = loop, .load = spry_client_loop_load(loop), .settings = settings, .on_change = on_change },
        .update.run = update,
    };
    dispatcher->context.http_account = spry_http_account_new(&dispatcher->context);
    spry_fleet_init(&dispatcher->fleet, &dispatcher->context);
    spry_call_queue_init(&dispatcher->calls, &dispatcher->context, &dispatcher->fleet, &dispatcher->update,
                         send_second);
    spry_timer_init(&dispatcher->timer, loop, on_timer);
}

void spry_client_dispatcher_clear(SpryClientDispatcher *dispatcher) {
    spry_call_queue_clear(&dispatcher->calls);
    spry_fleet_clear(&dispatcher->fleet);
    spry_http_account_free(dispatcher->context.http_account);
}
