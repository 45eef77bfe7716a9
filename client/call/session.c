#include "client/call/session.h"

enum {
    MOST_STAGGERS = 4, /* After so many servers, it is the network that is slow. */
};

static SpryLinkContext *context_of(const SprySession *session) {
    return session->fleet->backends.context;
}

static void schedule(SprySession *session) {
    spry_loop_defer(context_of(session)->loop, &session->update);
}

static bool is_preparing(const SprySession *session) {
    return session->link && session->link->preparer == &session->holder;
}

static void note_loss(SprySession *session, const SpryLink *link, const char *why) {
    if (!session->loss)
        session->loss = spry_link_explain_loss(link, why);
}

static void on_link_lost(SpryLinkHolder *holder, const char *why) {
    SprySession *session = SPRY_CONTAINER_OF(holder, SprySession, holder);
    if (is_preparing(session) || session->link->is_ready)
        note_loss(session, session->link, why);
    if (!is_preparing(session))
        session->link = NULL;
    spry_timer_set(&session->timer, SPRY_NEVER);
    schedule(session);
}

/* Finding a link. */

static void stop_seeking(SprySession *session) {
    spry_timer_set(&session->timer, SPRY_NEVER);
    spry_backends_forget_seeker(&session->fleet->backends, &session->seeker);
}

/* After its first server, it always holds out for one that it has not tried. */
static SpryBackend *choose(SprySession *session, const SpryClientCall *call, SpryTime now) {
    SpryBalancer *balancer = &session->fleet->backends.balancer;
    SpryDemand demand = {
        .tried = session->tried.count ? &session->tried : NULL,
        .key_hash = call->request.terms.key_hash,
        .waiting_since = session->tried.count ? now : call->waiting_since,
    };
    spry_balancer_begin_round(balancer, balancer->in_flight + 1, now);
    SpryChoice choice = spry_balancer_choose(balancer, &demand, now);
    return choice.send_to ? spry_backend_of(choice.send_to) : NULL;
}

/* False if it has given up on the call. A server that has refused it is chosen again only if there is no better one. */
static bool seek_for(SprySession *session, SpryClientCall *call) {
    SpryBackends *backends = &session->fleet->backends;
    SpryTime now = backends->context->loop->now;
    spry_fleet_tend(session->fleet);
    const char *why = spry_fleet_why_unreachable(session->fleet, call->waiting_since);
    SpryBackend *backend = why ? NULL : choose(session, call, now);
    if (backend && session->tried.count && backend->unreachable_at >= call->waiting_since)
        why = backend->unreachable;
    if (why) {
        spry_client_call_give_up(call, why);
    } else if (backend) {
        spry_server_set_add(&session->tried, backend->candidate.id);
        session->link = spry_fleet_connect_held(backend, &session->holder);
        if (session->tried.count <= MOST_STAGGERS && backends->all->len > 1)
            spry_timer_set(&session->timer, now + (SPRY_STAGGER << (session->tried.count - 1)));
    } else {
        spry_timer_set(&session->timer, spry_balancer_next_round(&backends->balancer, now));
        spry_backends_add_seeker(backends, &session->seeker, &session->update);
    }
    return !why;
}

/* Returns whether the call has left the queue. */
static bool place(SprySession *session, SpryClientCall *call) {
    const SpryLinkContext *context = context_of(session);
    if (context->phase == SPRY_CLIENT_ABORTING)
        spry_client_call_abort(call);
    else if (session->loss)
        spry_client_call_fail(call, session->loss);
    else if (spry_client_call_has_expired(call, context->loop->now))
        spry_client_call_time_out(call);
    else if (!session->link)
        return !seek_for(session, call);
    else if (spry_link_has_room_for(session->link, &session->holder))
        spry_client_call_send(call, spry_backend_of_link(session->link), session->link);
    else
        return false;
    return true;
}

static void finish(SprySession *session) {
    spry_timer_set(&session->timer, SPRY_NEVER);
    spry_call_queue_clear(&session->calls);
    g_free(session->loss);
    session->stopped(session);
}

static void update(SpryJob *job) {
    SprySession *session = SPRY_CONTAINER_OF(job, SprySession, update);
    if (SPRY_UNLIKELY(session->seeker.data))
        stop_seeking(session);
    SpryClientCall *call;
    while ((call = spry_call_queue_first(&session->calls)) && place(session, call))
        continue;
    if (!call && !session->link)
        session->tried.count = 0;
    if (session->stopped)
        finish(session);
}

/* A server that is slow to connect is given up for another. One that has begun a login is not. */
static void on_timer(SpryTimer *timer) {
    SprySession *session = SPRY_CONTAINER_OF(timer, SprySession, timer);
    if (session->link && session->link->state == SPRY_LINK_DIALLING
        && spry_balancer_has_untried(&session->fleet->backends.balancer, &session->tried))
        spry_link_let_go(g_steal_pointer(&session->link));
    schedule(session);
}

void spry_session_prepare(SprySession *session, SpryLink *link) {
    session->link = link;
    spry_link_begin_preparing(link, &session->holder);
}

void spry_session_end_preparing(SprySession *session, const char *failure) {
    SpryLink *link = g_steal_pointer(&session->link);
    if (!link)
        return;
    const char *why = failure ? failure : session->loss;
    note_loss(session, link, "the connect hook is over");
    spry_link_end_preparing(link, why);
    schedule(session);
}

void spry_session_stop(SprySession *session, void (*stopped)(SprySession *session)) {
    if (session->link)
        spry_link_let_go(g_steal_pointer(&session->link));
    session->stopped = stopped;
    schedule(session);
}

void spry_session_init(SprySession *session, SpryFleet *fleet) {
    SpryLinkContext *context = fleet->backends.context;
    *session = (SprySession){
        .fleet = fleet,
        .update.run = update,
        .holder = { .wake = &session->update, .lose = on_link_lost },
    };
    spry_call_queue_init(&session->calls, context, fleet, &session->update, NULL);
    spry_retries_init(&session->calls.retries, 0, 0, 0); /* Nor hedges, which count as retries. */
    spry_timer_init(&session->timer, context->loop, on_timer);
}
