#include "client/link/pool.h"

#include "client/link/descriptors.h"

enum {
    FEW_DRAINING_LINKS = 16,
    PINS = 128, /* Strands that share one follow each other's oneways too, which does no harm. */
};

/* Until the server is known to have run a strand's last oneway, the strand's calls follow it. */
struct SpryPin {
    SpryPooledLink *link;
    uint64_t oneway_end;
};

struct SpryKnownKind {
    uintptr_t kind;
    SpryProfile profile;
};

struct SpryPooledLink {
    SpryLink link; /* First, so that the list of these is one of links too. */
    SpryLinkPool *pool;
    GQueue *list; /* One of the pool's two. */
    GList place;
    SpryLinkUsage usage; /* Its history. A review adds how it stands. */
    bool yields;         /* It was drained so that the server gets to another. */
};

static SpryPooledLink *pooled(SpryLink *link) {
    return SPRY_CONTAINER_OF(link, SpryPooledLink, link);
}

static SpryTime now_of(const SpryLinkPool *pool) {
    return pool->remote->context->loop->now;
}

static unsigned count_working(const SpryLinkPool *pool) {
    unsigned count = 0;
    for (GList *place = pool->links.head; place; place = place->next)
        count += spry_link_is_working(place->data);
    return count;
}

bool spry_link_pool_is_connected(const SpryLinkPool *pool) {
    return count_working(pool) > 0;
}

bool spry_link_pool_is_slow_to_connect(const SpryLinkPool *pool, SpryTime time) {
    return pool->connecting && now_of(pool) >= pool->dialled_at + time && !spry_link_pool_is_connected(pool);
}

bool spry_link_pool_must_reconnect(const SpryLinkPool *pool) {
    return pool->dialled_at && !spry_link_pool_is_connected(pool);
}

bool spry_link_pool_has_room(const SpryLinkPool *pool) {
    for (GList *place = pool->links.head; place; place = place->next)
        if (spry_link_has_room(place->data))
            return true;
    return false;
}

static bool has_link_in(const GQueue *list, SpryLinkState state) {
    for (GList *place = list->head; place; place = place->next)
        if (pooled(place->data)->link.state == state)
            return true;
    return false;
}

bool spry_link_pool_has_link_in(const SpryLinkPool *pool, SpryLinkState state) {
    return has_link_in(&pool->links, state) || has_link_in(&pool->held, state);
}

/* Choosing a link. */

static SpryKnownKind *find_kind(const SpryLinkPool *pool, uintptr_t kind) {
    if (SPRY_LIKELY(pool->last_kind && pool->last_kind->kind == kind))
        return pool->last_kind;
    return pool->kinds ? g_hash_table_lookup(pool->kinds, GSIZE_TO_POINTER(kind)) : NULL;
}

static const SpryProfile *profile_of(const SpryLinkPool *pool, const SpryTraffic *call) {
    static const SpryProfile unknown;
    const SpryKnownKind *known = find_kind(pool, call->kind);
    return known ? &known->profile : &unknown;
}

static SpryProfile *learn_kind(SpryLinkPool *pool, uintptr_t kind) {
    pool->last_kind = find_kind(pool, kind);
    if (SPRY_UNLIKELY(!pool->last_kind)) {
        if (!pool->kinds)
            pool->kinds = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        pool->last_kind = g_new0(SpryKnownKind, 1);
        pool->last_kind->kind = kind;
        g_hash_table_insert(pool->kinds, GSIZE_TO_POINTER(kind), pool->last_kind);
    }
    return &pool->last_kind->profile;
}

/* The pin that the call must follow, or NULL. It waits for that link's output to drain, and if the link yields, for the
 * server to finish with it. It does not wait for a place under `calls_per_connection`: that could take a long call. */
static const SpryPin *pin_of(const SpryLinkPool *pool, const SpryTraffic *call) {
    const SpryPin *pin = pool->pins && call->followed != pool ? &pool->pins[call->strand % PINS] : NULL;
    if (!pin || !pin->link || pin->oneway_end < pin->link->link.delivery.run_end)
        return NULL;
    const SpryLink *link = &pin->link->link;
    bool is_finishing = pin->link->yields && spry_delivery_is_owed(&link->delivery) && link->state != SPRY_LINK_LOST;
    return (spry_link_is_working(link) || is_finishing) && spry_link_is_below_call_limit(link) ? pin : NULL;
}

static unsigned bound_of(const SpryLinkPool *pool, unsigned working) {
    SpryCapacityBounds bounds = {
        .eager = pool->road.eager,
        .most = pool->remote->context->settings->options.connections,
        .in_process = spry_link_descriptors_taken(),
        .descriptors = spry_link_descriptors_limit(),
    };
    return spry_capacity_bound(&pool->capacity, &bounds, working);
}

static SpryLaneSupply supply_of(const SpryLinkPool *pool, SpryTime waiting_since) {
    unsigned working = count_working(pool), bound = bound_of(pool, working);
    return (SpryLaneSupply){
        .working = working,
        .bound = bound,
        .can_grow = spry_capacity_allows_another(&pool->capacity, working, bound, now_of(pool)),
        .waiting_since = pool->connecting ? MIN(waiting_since, pool->dialled_at) : waiting_since,
    };
}

static bool last_link_takes(const SpryLinkPool *pool, const SpryTraffic *call) {
    const SpryLink *link = pool->last_link;
    return link && pool->last_sent_at == now_of(pool)
           && spry_lane_takes_more(&link->pipeline.lane, profile_of(pool, call)) && spry_link_has_room(link)
           && !spry_delivery_is_unconfirmed(&link->delivery);
}

SpryLaneChoice spry_link_pool_pick(const SpryLinkPool *pool, const SpryTraffic *call, SpryTime waiting_since) {
    const SpryPin *pin = pin_of(pool, call);
    if (pin)
        return spry_link_has_room(&pin->link->link) ? (SpryLaneChoice){ .link = &pin->link->link }
                                                    : (SpryLaneChoice){ .is_pinned = true };
    if (last_link_takes(pool, call))
        return (SpryLaneChoice){ .link = pool->last_link };
    SpryLaneSearch search = {
        .road = &pool->road, .call = call, .profile = profile_of(pool, call), .now = now_of(pool)
    };
    for (GList *place = pool->links.head; place; place = place->next) {
        SpryLink *link = place->data;
        if (spry_link_has_room(link)
            && !spry_lane_search_offer(&search, &link->pipeline.lane, spry_delivery_is_unconfirmed(&link->delivery),
                                       link))
            break;
    }
    if (spry_lane_search_is_settled(&search))
        return (SpryLaneChoice){ .link = search.best_clear.link };
    SpryLaneSupply supply = supply_of(pool, waiting_since);
    SpryLaneChoice choice = spry_lane_search_end(&search, &supply);
    choice.wants_link &= !pool->connecting;
    return choice;
}

/* Only the reply to a later call shows that a oneway has run, so one such call must be on its way. */
bool spry_link_pool_hold_back(SpryLinkPool *pool, SpryLink *link, const SpryTraffic *call, SpryFollower *follower) {
    const SpryPin *pin = pin_of(pool, call);
    const GQueue *calls = &link->pipeline.calls;
    if (!pin || &pin->link->link != link || call->is_oneway || !calls->head
        || pool->remote->context->settings->options.connections == 1)
        return false;
    const SpryExchange *oldest = calls->head->data, *youngest = calls->tail->data;
    if (youngest->ends_at < pin->oneway_end
        || !spry_lane_is_jammed(&link->pipeline.lane, oldest->sent_at, learn_kind(pool, call->kind), call->deadline,
                                now_of(pool)))
        return false;
    follower->server = pool;
    spry_delivery_add_follower(&link->delivery, follower, pin->oneway_end);
    return true;
}

/* Reviewing the links. */

static SpryLinkUsage usage_of(const SpryPooledLink *each) {
    const SpryLink *link = &each->link;
    SpryLinkUsage usage = each->usage;
    usage.dialled_at = link->dial && link->state == SPRY_LINK_DIALLING ? link->dialled_at : 0;
    usage.load = spry_link_load(link);
    usage.is_working = spry_link_is_working(link);
    usage.is_pinned = spry_delivery_is_unconfirmed(&link->delivery);
    usage.used_at = MAX(link->opened_at, link->pipeline.lane.moved_at);
    return usage;
}

static void send_scout(SpryLinkPool *pool) {
    for (GList *place = pool->links.head; place; place = place->next)
        if (pooled(place->data)->link.is_scout)
            spry_link_drain(place->data);
    spry_link_pool_grow(pool);
    spry_link_make_scout(&pool->connecting->link);
    spry_capacity_on_scout(&pool->capacity, now_of(pool));
}

static void review(SpryTimer *timer) {
    SpryLinkPool *pool = SPRY_CONTAINER_OF(timer, SpryLinkPool, review);
    if (!pool->links.head)
        return;
    SpryLinkUsage *usages = g_new(SpryLinkUsage, pool->links.length);
    unsigned count = 0;
    for (GList *place = pool->links.head; place; place = place->next)
        usages[count++] = usage_of(place->data);
    SpryCapacityDecision decision = spry_capacity_review(&pool->capacity, usages, count, now_of(pool));
    SpryCapacityDecision surplus = spry_capacity_find_surplus(usages, count, now_of(pool));
    g_free(usages);
    spry_timer_set(timer, MIN(decision.again_at, surplus.again_at));
    if (pool->connecting && count > 1) { /* The calls that wait for it may have waited enough. */
        spry_timer_set_by(timer, now_of(pool) + SPRY_LANE_PATIENCE);
        pool->remote->context->on_change(pool->remote->context);
    }
    if (surplus.yielding >= 0)
        spry_link_drain(g_queue_peek_nth(&pool->links, (guint)surplus.yielding));
    if (decision.yielding >= 0) {
        SpryPooledLink *chosen = g_queue_peek_nth(&pool->links, (guint)decision.yielding);
        chosen->yields = chosen->link.opened_at != 0;
        spry_link_drain(&chosen->link);
    }
    if (decision.wants_scout && !pool->connecting)
        send_scout(pool);
}

static void ask_for_review(SpryLinkPool *pool) {
    if (pool->links.length > 1)
        spry_timer_set_by(&pool->review, now_of(pool));
}

/* Exchanges. */

static void note_unanswered(SpryLinkPool *pool, SpryLinkUsage *usage, const SpryTraffic *call) {
    SpryTime timeout = call->deadline - now_of(pool);
    bool is_first = !usage->asked_at || (usage->has_only_oneways && !call->is_oneway);
    if (is_first || timeout < usage->timeout / 2)
        ask_for_review(pool);
    usage->timeout = MIN(usage->timeout, timeout);
    if (!is_first)
        return;
    usage->has_only_oneways = call->is_oneway;
    usage->asked_at = now_of(pool);
    usage->expected = profile_of(pool, call)->latency;
}

static void set_pin(SpryLinkPool *pool, const SpryTraffic *oneway, SpryPin pin) {
    if (!pool->pins)
        pool->pins = g_new0(SpryPin, PINS);
    pool->pins[oneway->strand % PINS] = pin;
}

void spry_link_pool_send(SpryLinkPool *pool, SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing) {
    const SpryTraffic *call = outgoing->traffic;
    if (SPRY_UNLIKELY(!pooled(link)->usage.answered_at))
        note_unanswered(pool, &pooled(link)->usage, call);
    spry_link_send(link, exchange, outgoing);
    if (call->is_oneway) {
        if (!spry_link_is_exclusive(link))
            set_pin(pool, call, (SpryPin){ pooled(link), exchange->ends_at });
        spry_lane_on_oneway(&link->pipeline.lane, now_of(pool));
    } else {
        pool->last_link = link;
        pool->last_sent_at = now_of(pool);
        exchange->passage = spry_lane_enter(&link->pipeline.lane, &pool->road, learn_kind(pool, call->kind),
                                            call->deadline, now_of(pool));
    }
}

/* A draining link stays open for its other calls, so short calls among long ones could use up the descriptors. */
static bool can_afford_draining(const SpryLinkPool *pool) {
    unsigned working = count_working(pool);
    return pool->links.length - working < MAX(FEW_DRAINING_LINKS, working);
}

void spry_link_pool_abandon(SpryLinkPool *pool, SpryLink *link, SpryExchange *exchange, bool blames_link) {
    spry_link_abandon(link, exchange);
    if (spry_link_is_exclusive(link)) {
        if (pool->remote->context->settings->options.calls_per_connection != SPRY_UNLIMITED)
            spry_link_retire(link, "a call timed out or was cancelled, and no other can follow it on its connection");
    } else if (blames_link && (!spry_link_load(link) || can_afford_draining(pool))) {
        spry_link_drain(link);
    }
}

/* The links' events. */

static SpryTime least(SpryTime so_far, SpryTime time) {
    return so_far ? MIN(so_far, time) : time;
}

static void end_connecting(SpryLinkPool *pool, const SpryPooledLink *link) {
    if (pool->connecting == link)
        pool->connecting = NULL;
}

static void on_opened(SpryLinkPool *pool, SpryLink *link) {
    if (link->is_scout) {
        pooled(link)->usage.asked_at = now_of(pool);
        ask_for_review(pool);
    }
    end_connecting(pool, pooled(link));
    pool->road.round_trip = least(pool->road.round_trip, link->dial_time);
    pool->road.open_time = least(pool->road.open_time, now_of(pool) - link->dialled_at);
}

static void on_first_reply(SpryLinkPool *pool, SpryPooledLink *answered) {
    unsigned older = 0;
    for (GList *place = answered->place.prev; place; place = place->prev) {
        older += spry_link_can_receive(place->data);
        pooled(place->data)->usage.is_overtaken = true;
    }
    answered->usage.answered_at = now_of(pool);
    if (answered->usage.asked_at)
        spry_capacity_on_first_reply(&pool->capacity, &answered->usage, older, now_of(pool));
    if (answered->link.is_held) {
        g_queue_unlink(answered->list, &answered->place);
        answered->list = &pool->held;
        g_queue_push_tail_link(answered->list, &answered->place);
    }
    ask_for_review(pool);
}

static void on_refused(SpryLinkPool *pool) {
    unsigned served = 0;
    for (GList *place = pool->links.head; place; place = place->next)
        served += spry_link_is_working(place->data) && pooled(place->data)->usage.answered_at;
    if (served)
        spry_capacity_on_refused_link(&pool->capacity, served, now_of(pool));
}

static void on_closed(SpryLinkPool *pool, SpryPooledLink *closed) {
    g_queue_unlink(closed->list, &closed->place);
    ask_for_review(pool);
    spry_link_descriptors_give_back();
    if (pool->last_link == &closed->link)
        pool->last_link = NULL;
    for (size_t i = 0; pool->pins && i < PINS; i++)
        if (pool->pins[i].link == closed)
            pool->pins[i].link = NULL;
    end_connecting(pool, closed);
}

static void on_link_event(SpryLink *link, SpryLinkEvent event) {
    SpryLinkPool *pool = pooled(link)->pool;
    if (event == SPRY_LINK_DIALLED)
        spry_capacity_on_dialled(&pool->capacity, link->dial_time);
    else if (event == SPRY_LINK_OPENED)
        on_opened(pool, link);
    else if (event == SPRY_LINK_UNREACHABLE)
        end_connecting(pool, pooled(link));
    else if (event == SPRY_LINK_FIRST_REPLY)
        on_first_reply(pool, pooled(link));
    else if (event == SPRY_LINK_REFUSED)
        on_refused(pool);
    else if (event == SPRY_LINK_ENDED && pooled(link)->yields)
        spry_capacity_on_yielded(&pool->capacity, now_of(pool));
    else if (event == SPRY_LINK_CLOSED)
        on_closed(pool, pooled(link));

    pool->tell(pool, link, event);
    if (event == SPRY_LINK_CLOSED)
        g_free(pooled(link));
}

static SpryPooledLink *add_link(SpryLinkPool *pool) {
    SpryPooledLink *added = g_new(SpryPooledLink, 1);
    *added = (SpryPooledLink){ .pool = pool, .list = &pool->links, .place.data = added, .usage.timeout = SPRY_NEVER };
    spry_link_descriptors_take();
    spry_link_start(&added->link, pool->remote, on_link_event);
    g_queue_push_tail_link(added->list, &added->place);
    return added;
}

void spry_link_pool_grow(SpryLinkPool *pool) {
    pool->connecting = add_link(pool);
    pool->connecting->usage.ahead = count_working(pool);
    pool->dialled_at = now_of(pool);
    ask_for_review(pool);
}

SpryLink *spry_link_pool_open_held(SpryLinkPool *pool, SpryLinkHolder *holder) {
    SpryLink *link = &add_link(pool)->link;
    spry_link_hold(link, holder);
    return link;
}

void spry_link_pool_pause_growth(SpryLinkPool *pool) {
    spry_capacity_on_lost_link(&pool->capacity, now_of(pool));
}

void spry_link_pool_drain_all(SpryLinkPool *pool) {
    for (GList *place = pool->links.head; place; place = place->next)
        if (!pooled(place->data)->link.is_held)
            spry_link_drain(place->data);
}

void spry_link_pool_drain_idle(SpryLinkPool *pool) {
    for (GList *place = pool->links.head; place; place = place->next)
        if (spry_link_is_working(place->data) && !spry_link_load(place->data))
            spry_link_drain(place->data);
}

void spry_link_pool_schedule(SpryLinkPool *pool) {
    for (GList *place = pool->links.head; place; place = place->next)
        spry_link_schedule(place->data);
    for (GList *place = pool->held.head; place; place = place->next)
        spry_link_schedule(place->data);
}

void spry_link_pool_init(SpryLinkPool *pool, SpryRemote *remote, SpryLinkPoolListener tell) {
    const SpryClientSettings *settings = remote->context->settings;
    *pool = (SpryLinkPool){
        .remote = remote,
        .tell = tell,
        .road = { .is_ordered = settings->options.transport != SPRY_TRANSPORT_HEADER,
                  .eager = settings->eager_connections },
    };
    spry_capacity_init(&pool->capacity, (uint64_t)spry_now());
    spry_timer_init(&pool->review, remote->context->loop, review);
}

void spry_link_pool_clear(SpryLinkPool *pool) {
    spry_timer_set(&pool->review, SPRY_NEVER);
    g_free(pool->pins);
    g_clear_pointer(&pool->kinds, g_hash_table_unref);
}
