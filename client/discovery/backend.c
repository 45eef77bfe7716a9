#include "client/discovery/backend.h"

#include "base/histogram.h"

static SpryTime now_of(const SpryBackend *backend) {
    return backend->list->context->loop->now;
}

static bool has_peers(const SpryBackend *backend) {
    return backend->list->all->len > 1;
}

static void observe(SpryBackend *backend, SpryHealthEvent event) {
    spry_health_observe(&backend->candidate.health, event, now_of(backend));
}

static void set_silent_link(SpryBackend *backend, SpryLink *link) {
    if (backend->silent_link)
        spry_link_keep_open(backend->silent_link, false);
    backend->silent_link = link;
    if (link)
        spry_link_keep_open(link, true);
}

static void note_reply(SpryBackend *backend) {
    spry_health_on_reply(&backend->candidate.health, now_of(backend));
    if (SPRY_UNLIKELY(backend->silent_link))
        set_silent_link(backend, NULL);
}

static void note_loss(SpryBackend *backend) {
    if (spry_link_pool_is_connected(&backend->links))
        spry_link_pool_pause_growth(&backend->links);
    else
        observe(backend, SPRY_HEALTH_FAILED);
}

/* Attempts. */

SpryVacancy spry_backend_find_vacancy(const SpryCandidate *candidate, const SpryDemand *demand) {
    const SpryLinkPool *links = &((const SpryBackend *)candidate)->links;
    SpryLaneChoice choice = spry_link_pool_pick(links, demand->traffic, demand->waiting_since);
    return (SpryVacancy){ choice.link, choice.wants_link };
}

void spry_backend_send(SpryBackend *backend, SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing) {
    backend->candidate.in_flight++;
    backend->sent++;
    spry_link_pool_send(&backend->links, link, exchange, outgoing);
}

void spry_backend_on_reply(SpryBackend *backend, const SpryExchange *exchange, bool is_wrong) {
    if (is_wrong)
        observe(backend, SPRY_HEALTH_FAILED);
    else
        note_reply(backend);
    backend->candidate.in_flight--;
    spry_histogram_record(&backend->latency, now_of(backend) - exchange->sent_at);
}

void spry_backend_on_delivery(SpryBackend *backend) {
    backend->candidate.in_flight--;
}

/* The last address may be a balancer, whose other connections lead to other servers. Otherwise those go too, or one
 * might be used again just as the server closes it for being quiet. */
void spry_backend_on_rejection(SpryBackend *backend, SpryLink *link, SpryErrorCode code) {
    backend->rejected++;
    if (code == SPRY_ERROR_OVERLOADED) {
        observe(backend, SPRY_HEALTH_OVERLOADED);
    } else if (link->state < SPRY_LINK_DRAINING) {
        observe(backend, SPRY_HEALTH_DRAINING);
        if (has_peers(backend))
            spry_link_pool_drain_all(&backend->links);
        spry_link_drain(link);
    }
}

/* A link reports its own loss. An HTTP status that concerns the call alone must not eject the only server. */
void spry_backend_on_failure(SpryBackend *backend, SpryLink *link, const SpryExchangeFailure *failure) {
    backend->candidate.in_flight--;
    if (failure->code == SPRY_ERROR_OVERLOADED) {
        spry_backend_on_rejection(backend, link, failure->code);
        return;
    }
    backend->lost++;
    if (failure->kind == SPRY_EXCHANGE_BAD_STATUS && (!failure->not_run || has_peers(backend)))
        note_loss(backend);
}

void spry_backend_abandon(SpryBackend *backend, SpryLink *link, SpryExchange *exchange) {
    backend->candidate.in_flight--;
    spry_link_pool_abandon(&backend->links, link, exchange, spry_link_can_be_held_up(link));
}

/* Whatever has cut a silent link off may have cut off the idle ones, each of which would cost another timeout. */
const char *spry_backend_time_out(SpryBackend *backend, SpryLink *link, SpryExchange *exchange) {
    SpryTimeoutCause cause = spry_link_explain_timeout(link, exchange);
    backend->timed_out++;
    if (cause.blames_server && spry_health_on_timeout(&backend->candidate.health, exchange->sent_at, now_of(backend))) {
        spry_link_pool_drain_idle(&backend->links);
        if (backend->owner && has_peers(backend))
            set_silent_link(backend, link);
    }
    backend->candidate.in_flight--;
    spry_link_pool_abandon(&backend->links, link, exchange, cause.blames_link);
    return cause.hint ? cause.hint : spry_backend_hint(backend);
}

const char *spry_backend_hint(const SpryBackend *backend) {
    return spry_health_has_ever_replied(&backend->candidate.health)
               ? ""
               : " (before any reply: the server may expect another transport or protocol)";
}

/* Links. */

static void free_if_done(SpryBackend *backend) {
    if (backend->owner || !spry_link_pool_is_empty(&backend->links))
        return;
    GPtrArray *all = backend->list->all;
    pthread_mutex_lock(&backend->list->lock);
    ((SpryBackend *)all->pdata[all->len - 1])->index = backend->index;
    g_ptr_array_remove_index_fast(all, backend->index);
    pthread_mutex_unlock(&backend->list->lock);
    spry_link_pool_clear(&backend->links);
    spry_remote_clear(&backend->remote);
    g_free(backend->unreachable);
    g_free(backend);
}

static void on_unreachable(SpryBackend *backend, const char *why) {
    backend->failed_connects++;
    backend->unreachable_at = now_of(backend);
    g_free(backend->unreachable);
    backend->unreachable = g_strdup(why);
    note_loss(backend);
}

static void on_closed(SpryBackend *backend, const SpryLink *link) {
    if (backend->silent_link == link) {
        backend->silent_link = NULL;
        observe(backend, SPRY_HEALTH_HUNG_UP);
    }
    free_if_done(backend);
}

static void on_link_event(SpryLinkPool *links, SpryLink *link, SpryLinkEvent event) {
    SpryBackend *backend = SPRY_CONTAINER_OF(links, SpryBackend, links);
    if (event == SPRY_LINK_OPENED)
        backend->connections++;
    else if (event == SPRY_LINK_ENDED)
        backend->connections--;
    else if (event == SPRY_LINK_UNREACHABLE)
        on_unreachable(backend, link->failure);
    else if (event == SPRY_LINK_SIGN_OF_LIFE)
        note_reply(backend);
    else if (event == SPRY_LINK_TOOK_ONEWAY && !backend->silent_link) /* A frozen server's kernel takes them too. */
        observe(backend, SPRY_HEALTH_TOOK_ONEWAY);
    else if (event == SPRY_LINK_BROKE)
        note_loss(backend);
    else if (event == SPRY_LINK_CLOSED)
        on_closed(backend, link);
}

/* The list. */

static SpryServerSet choose_bit(SpryBackends *list) {
    SpryServerSet taken = 0, bit;
    for (guint i = 0; list->all->len < 64 && i < list->all->len; i++)
        taken |= ((const SpryBackend *)list->all->pdata[i])->candidate.bit;
    do
        bit = UINT64_C(1) << list->made++ % 64;
    while (taken & bit);
    return bit;
}

SpryBackend *spry_backend_add(SpryBackends *list, void *owner, const SpryEndpoint *named, const char *host) {
    SpryBackend *backend = g_new(SpryBackend, 1);
    *backend = (SpryBackend){
        .candidate = { .bit = choose_bit(list), .is_in_service = true },
        .list = list,
        .index = list->all->len,
        .owner = owner,
    };
    spry_health_init(&backend->candidate.health, (uint64_t)spry_now());
    spry_remote_init(&backend->remote, list->context, named, host);
    spry_link_pool_init(&backend->links, &backend->remote, on_link_event);
    pthread_mutex_lock(&list->lock);
    g_ptr_array_add(list->all, backend);
    pthread_mutex_unlock(&list->lock);
    return backend;
}

void spry_backend_set_in_service(SpryBackend *backend, bool is_in_service) {
    backend->candidate.is_in_service = is_in_service;
}

void spry_backend_remove(SpryBackend *backend) {
    backend->owner = NULL;
    spry_backend_set_in_service(backend, false);
    set_silent_link(backend, NULL);
    spry_link_pool_drain_all(&backend->links);
    free_if_done(backend);
}

void spry_backends_init(SpryBackends *list, SpryLinkContext *context) {
    *list = (SpryBackends){ .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .all = g_ptr_array_new() };
}

void spry_backends_clear(SpryBackends *list) {
    g_ptr_array_unref(list->all);
}

void spry_backends_visit(SpryBackends *list, void (*visit)(const SpryBackendStats *stats, void *data), void *data) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(SpryBackendStats));
    g_autoptr(GStringChunk) addresses = g_string_chunk_new(256);
    pthread_mutex_lock(&list->lock);
    for (guint i = 0; i < list->all->len; i++) {
        const SpryBackend *backend = list->all->pdata[i];
        SpryBackendStats stats = {
            .address = g_string_chunk_insert(addresses, backend->remote.address.data),
            .is_failing = spry_health_is_failing(&backend->candidate.health),
            .connections = backend->connections,
            .in_flight = backend->candidate.in_flight,
            .sent = backend->sent,
            .rejected = backend->rejected,
            .timed_out = backend->timed_out,
            .lost = backend->lost,
            .failed_connects = backend->failed_connects,
        };
        spry_histogram_merge(&stats.latency, &backend->latency);
        g_array_append_val(all, stats);
    }
    pthread_mutex_unlock(&list->lock);
    for (guint i = 0; i < all->len; i++)
        visit(&g_array_index(all, SpryBackendStats, i), data);
}
