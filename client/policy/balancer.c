#include "client/policy/balancer.h"

#include "client/discovery/target.h"
#include "client/link/link.h"

/* How long requests wait for one server to connect before the next is tried too. */
#define STAGGER (250 * SPRY_MS)

static SpryBackend *backend_at(const SpryClient *client, guint index) {
    return client->backends->pdata[index];
}

static SpryTarget *target_at(const SpryClient *client, guint index) {
    return client->targets->pdata[index];
}

static bool is_slow_to_connect(const SpryBackend *backend) {
    return backend->connecting && backend->client->loop->now >= backend->dialled_at + STAGGER
           && !spry_backend_is_connected(backend);
}

static void tend_targets(SpryClient *client) {
    for (guint i = 0; i < client->targets->len; i++) {
        SpryTarget *target = target_at(client, i);
        target->needs_fallback = true;
        if (client->loop->now >= target->next_lookup)
            spry_target_refresh(target);
    }
    for (guint i = 0; i < client->backends->len; i++) {
        const SpryBackend *backend = backend_at(client, i);
        if (backend->target && !backend->is_fallback && !backend->failures && !is_slow_to_connect(backend))
            backend->target->needs_fallback = false;
    }
}

static bool is_in_service(const SpryBackend *backend) {
    return backend->target && (!backend->is_fallback || backend->target->needs_fallback);
}

static bool is_sound(const SpryBackend *backend) {
    return is_in_service(backend) && !backend->failures && backend->client->loop->now >= backend->rested_at;
}

/* While another backend is sound, one on trial gets a call at a time. */
static bool is_candidate(const SpryBackend *backend, bool any_is_sound) {
    SpryTime now = backend->client->loop->now;
    if (!is_in_service(backend))
        return false;
    return any_is_sound ? now >= backend->rested_at && !(backend->failures && backend->in_flight)
                        : now >= backend->urgent_at;
}

/* Lower is better. */
static uint64_t rank(const SpryBackend *backend, const SpryRequest *request, bool any_is_sound) {
    bool is_suspect = !any_is_sound && backend->failures;
    return (uint64_t)is_suspect << 33 | (uint64_t)((request->tried & backend->bit) != 0) << 32 | backend->in_flight;
}

/* Opens a connection on the way, to the best backend that has no idle one. A retry waits a moment for a backend that it
 * has not tried. */
static SpryLink *choose(SpryClient *client, const SpryRequest *request, bool any_is_sound) {
    SpryLink *chosen = NULL;
    SpryBackend *cramped = NULL;
    uint64_t chosen_rank = UINT64_MAX, cramped_rank = UINT64_MAX;
    bool is_choosy =
        request->tried && client->loop->now < request->since + STAGGER && spry_has_untried_backend(request);
    uint64_t shunned = is_choosy ? request->tried : 0;
    guint count = client->backends->len;
    for (guint i = 0, first = client->turn++; i < count && chosen_rank > 0; i++) {
        SpryBackend *backend = backend_at(client, (first + i) % count);
        uint64_t own_rank = rank(backend, request, any_is_sound);
        if (own_rank >= chosen_rank || backend->bit & shunned || !is_candidate(backend, any_is_sound))
            continue;
        SpryLink *link = spry_backend_find_link(backend);
        if (link) {
            chosen = link;
            chosen_rank = own_rank;
        }
        bool is_busy = !link || spry_link_load(link);
        if (is_busy && own_rank < cramped_rank && spry_backend_can_widen(backend)) {
            cramped = backend;
            cramped_rank = own_rank;
        }
    }
    if (cramped && cramped_rank <= chosen_rank)
        spry_backend_widen(cramped);
    return chosen;
}

/* If every lookup and every server has failed since `since`, returns a cause. */
static const char *why_hopeless(const SpryClient *client, SpryTime since) {
    const char *why = NULL;
    for (guint i = 0; i < client->targets->len; i++) {
        const SpryTarget *target = target_at(client, i);
        if (target->lookup || (!target->backends->len && target->failed_at < since))
            return NULL;
        why = target->backends->len ? why : target->failure;
    }
    SpryTime latest = 0;
    for (guint i = 0; i < client->backends->len; i++) {
        const SpryBackend *backend = backend_at(client, i);
        if (backend->target && (backend->unreachable_at < since || spry_backend_is_connected(backend)))
            return NULL;
        if (backend->target && backend->unreachable_at > latest) {
            latest = backend->unreachable_at;
            why = backend->unreachable;
        }
    }
    return why;
}

/* A request that was to be retried keeps the error of its last attempt. */
static void fail_hopeless(SpryClient *client) {
    SpryRequest *request;
    for (const char *why;
         (request = g_queue_peek_head(&client->waiting)) && (why = why_hopeless(client, request->since));) {
        g_queue_pop_head_link(&client->waiting);
        spry_request_complete(request, request->error ? g_steal_pointer(&request->error)
                                                      : spry_request_error(request, SPRY_ERROR_TRANSPORT, true,
                                                                           "cannot connect: %s", why));
    }
}

static void look_again_when_due(SpryClient *client) {
    SpryTime now = client->loop->now, due = now + STAGGER;
    for (guint i = 0; i < client->backends->len; i++) {
        const SpryBackend *backend = backend_at(client, i);
        SpryTime next = backend->urgent_at > now ? backend->urgent_at : backend->rested_at;
        due = next > now ? MIN(due, next) : due;
    }
    spry_timer_set_by(&client->timer, due);
}

void spry_balance(SpryClient *client) {
    tend_targets(client);
    fail_hopeless(client);
    bool any_is_sound = false;
    for (guint i = 0; i < client->backends->len; i++)
        any_is_sound |= is_sound(backend_at(client, i));

    for (SpryRequest *request; (request = g_queue_peek_head(&client->waiting));) {
        if (request->deadline <= client->loop->now) {
            spry_client_time_out(request); /* Its timer is about to fire, and would blame the server. */
            continue;
        }
        SpryLink *link = choose(client, request, any_is_sound);
        if (!link)
            break;
        g_queue_pop_head_link(&client->waiting);
        spry_link_write(link, request);
    }
    if (client->waiting.head)
        look_again_when_due(client);
}

bool spry_has_untried_backend(const SpryRequest *request) {
    for (guint i = 0; i < request->client->backends->len; i++) {
        const SpryBackend *backend = backend_at(request->client, i);
        if (is_in_service(backend) && !backend->failures && !(request->tried & backend->bit))
            return true;
    }
    return false;
}

const char *spry_why_waiting(const SpryClient *client) {
    for (guint i = 0; i < client->backends->len; i++)
        if (spry_backend_is_connected(backend_at(client, i)))
            return spry_backend_find_link(backend_at(client, i)) ? " before it was sent"
                                                                 : ", as the server is not ready for more";
    return client->backends->len ? " while connecting" : " while looking the name up";
}
