#include "client/call/dispatcher.h"

static void schedule(SpryClientDispatcher *dispatcher) {
    spry_loop_defer(dispatcher->context.loop, &dispatcher->update);
}

/* Asks the balancer, and opens the connection that it wants. */
static SpryChoice choose(SpryClientDispatcher *dispatcher, const SpryClientCall *call, SpryTime now) {
    SpryDemand demand = spry_client_call_demand(call);
    SpryChoice choice = spry_balancer_choose(&dispatcher->balancer, &demand, now);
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

static void dispatch(SpryClientDispatcher *dispatcher) {
    SpryTime now = dispatcher->context.loop->now;
    spry_fleet_tend(&dispatcher->fleet);
    give_up_on_unreachable(dispatcher);
    spry_balancer_begin_round(&dispatcher->balancer, now);
    for (SpryClientCall *call; (call = spry_call_queue_first(&dispatcher->calls));) {
        if (spry_client_call_has_expired(call, now)) {
            spry_client_call_time_out(call); /* Its timer is about to fire, and would blame the server. */
            continue;
        }
        SpryChoice choice = choose(dispatcher, call, now);
        if (!choice.send_to) {
            spry_timer_set_by(&dispatcher->timer, spry_balancer_next_round(&dispatcher->balancer, now));
            return;
        }
        spry_client_call_send(call, spry_backend_of(choice.send_to), choice.link);
    }
}

bool spry_client_dispatcher_send_second(SpryClientDispatcher *dispatcher, SpryClientCall *call) {
    SpryTime now = dispatcher->context.loop->now;
    if (!spry_client_call_can_send_second(call) || spry_client_call_has_expired(call, now))
        return false;
    spry_balancer_begin_round(&dispatcher->balancer, now);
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
        .context = { .loop = loop, .settings = settings, .on_change = on_change },
        .update.run = update,
    };
    unsigned seed = (unsigned)(spry_now() / 1000); /* Short-lived clients should not all start with the first server. */
    spry_fleet_init(&dispatcher->fleet, &dispatcher->context);
    spry_balancer_init(&dispatcher->balancer, dispatcher->fleet.backends.all, spry_backend_find_vacancy, seed);
    spry_call_queue_init(&dispatcher->calls, &dispatcher->context, &dispatcher->fleet, &dispatcher->balancer,
                         &dispatcher->update);
    spry_timer_init(&dispatcher->timer, loop, on_timer);
}

void spry_client_dispatcher_clear(SpryClientDispatcher *dispatcher) {
    spry_fleet_clear(&dispatcher->fleet);
}
