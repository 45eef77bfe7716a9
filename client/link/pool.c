#include "client/link/pool.h"

enum {
    MAX_DRAINING_LINKS = 16,
};

struct SpryPooledLink {
    SpryLink link; /* First, so that the list of these is one of links too. */
    SpryLinkPool *pool;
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

/* The link with a oneway that may not have run yet, or NULL. */
static SpryPooledLink *pinned(const SpryLinkPool *pool) {
    SpryPooledLink *last = pool->last_oneway;
    return last && spry_delivery_is_unconfirmed(&last->link.delivery) ? last : NULL;
}

/* Calls wait for its output to drain, and if it yields, for the server to finish with it. They do not wait for a place
 * under `calls_per_connection`: that could take a long call. */
static bool must_follow_oneway(const SpryLinkPool *pool) {
    const SpryPooledLink *last = pinned(pool);
    if (!last)
        return false;
    const SpryLink *link = &last->link;
    bool is_finishing = last->yields && spry_delivery_is_owed(&link->delivery) && link->state != SPRY_LINK_LOST;
    return (spry_link_is_working(link) || is_finishing) && spry_link_is_below_call_limit(link);
}

SpryLink *spry_link_pool_pick(const SpryLinkPool *pool) {
    if (must_follow_oneway(pool))
        return spry_link_has_room(&pool->last_oneway->link) ? &pool->last_oneway->link : NULL;
    SpryLink *best = NULL;
    for (GList *place = pool->links.head; place; place = place->next)
        if (spry_link_has_room(place->data) && (!best || spry_link_load(place->data) < spry_link_load(best)))
            best = place->data;
    return best;
}

static SpryLinkUsage usage_of(const SpryPooledLink *each) {
    const SpryLink *link = &each->link;
    SpryLinkUsage usage = each->usage;
    usage.dialled_at = link->dial && link->state == SPRY_LINK_DIALLING ? link->dialled_at : 0;
    usage.load = spry_link_load(link);
    usage.is_working = spry_link_is_working(link);
    usage.is_pinned = pinned(each->pool) == each;
    return usage;
}

static void review(SpryTimer *timer) {
    SpryLinkPool *pool = SPRY_CONTAINER_OF(timer, SpryLinkPool, review);
    if (spry_link_pool_is_empty(pool))
        return;
    SpryLinkUsage *usages = g_new(SpryLinkUsage, pool->links.length);
    unsigned count = 0;
    for (GList *place = pool->links.head; place; place = place->next)
        usages[count++] = usage_of(place->data);
    SpryCapacityDecision decision = spry_capacity_review(&pool->capacity, usages, count, now_of(pool));
    g_free(usages);
    spry_timer_set(timer, decision.again_at);
    if (decision.yielding >= 0) {
        SpryPooledLink *chosen = g_queue_peek_nth(&pool->links, (guint)decision.yielding);
        chosen->yields = chosen->link.opened_at != 0;
        spry_link_drain(&chosen->link);
    }
}

static void ask_for_review(SpryLinkPool *pool) {
    if (pool->links.length > 1)
        spry_timer_set_by(&pool->review, now_of(pool));
}

static void note_unanswered(SpryLinkPool *pool, SpryLinkUsage *usage, SpryTime timeout) {
    if (!usage->asked_at || timeout < usage->timeout / 2)
        ask_for_review(pool);
    usage->timeout = MIN(usage->timeout, timeout);
    if (!usage->asked_at)
        usage->asked_at = now_of(pool);
}

void spry_link_pool_send(SpryLinkPool *pool, SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing) {
    if (SPRY_UNLIKELY(!pooled(link)->usage.answered_at))
        note_unanswered(pool, &pooled(link)->usage, outgoing->deadline - now_of(pool));
    if (outgoing->is_oneway)
        pool->last_oneway = pooled(link);
    spry_link_send(link, exchange, outgoing);
}

/* A draining link stays open for its other calls, so short calls among long ones could use up the descriptors. */
void spry_link_pool_abandon(SpryLinkPool *pool, SpryLink *link, SpryExchange *exchange, bool blames_link) {
    spry_link_abandon(link, exchange);
    if (blames_link && (!spry_link_load(link) || pool->links.length - count_working(pool) < MAX_DRAINING_LINKS))
        spry_link_drain(link);
}

static void on_first_reply(SpryLinkPool *pool, SpryPooledLink *answered) {
    unsigned older = 0;
    for (GList *place = answered->place.prev; place; place = place->prev)
        older += spry_link_can_receive(place->data);
    answered->usage.answered_at = now_of(pool);
    if (answered->usage.asked_at)
        spry_capacity_on_first_reply(&pool->capacity, &answered->usage, older, now_of(pool));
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
    g_queue_unlink(&pool->links, &closed->place);
    ask_for_review(pool);
    if (pool->last_oneway == closed)
        pool->last_oneway = NULL;
    if (pool->connecting == closed)
        pool->connecting = NULL;
}

static void on_link_event(SpryLink *link, SpryLinkEvent event) {
    SpryLinkPool *pool = pooled(link)->pool;
    if (event == SPRY_LINK_DIALLED)
        spry_capacity_on_dialled(&pool->capacity, link->dial_time);
    else if (event == SPRY_LINK_OPENED)
        pool->connecting = NULL;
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

bool spry_link_pool_can_grow(const SpryLinkPool *pool) {
    unsigned most = pool->remote->context->settings->options.connections;
    return !pool->connecting && !must_follow_oneway(pool)
           && spry_capacity_allows_another(&pool->capacity, count_working(pool), most, now_of(pool));
}

void spry_link_pool_grow(SpryLinkPool *pool) {
    SpryPooledLink *added = g_new(SpryPooledLink, 1);
    *added = (SpryPooledLink){
        .pool = pool,
        .place.data = added,
        .usage = { .ahead = count_working(pool), .timeout = SPRY_NEVER },
    };
    spry_link_start(&added->link, pool->remote, on_link_event);
    g_queue_push_tail_link(&pool->links, &added->place);
    pool->connecting = added;
    pool->dialled_at = now_of(pool);
    ask_for_review(pool);
}

void spry_link_pool_pause_growth(SpryLinkPool *pool) {
    spry_capacity_on_lost_link(&pool->capacity, now_of(pool));
}

void spry_link_pool_drain_all(SpryLinkPool *pool) {
    for (GList *place = pool->links.head; place; place = place->next)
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
}

void spry_link_pool_init(SpryLinkPool *pool, SpryRemote *remote, SpryLinkPoolListener tell) {
    *pool = (SpryLinkPool){ .remote = remote, .tell = tell };
    spry_capacity_init(&pool->capacity, (uint64_t)spry_now());
    spry_timer_init(&pool->review, remote->context->loop, review);
}

void spry_link_pool_clear(SpryLinkPool *pool) {
    spry_timer_set(&pool->review, SPRY_NEVER);
}
