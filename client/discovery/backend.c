#include "client/discovery/backend.h"

#include "base/histogram.h"

#include <sys/resource.h>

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

static SpryVacancy find_vacancy(const SpryCandidate *candidate, const SpryDemand *demand) {
    SpryLinkPool *links = &spry_backend_of((SpryCandidate *)candidate)->links;
    if (SPRY_UNLIKELY(!demand->traffic))
        return (SpryVacancy){ .link = links }; /* Any server has room for a link that is yet to be opened. */
    SpryLaneChoice choice = spry_link_pool_pick(links, demand->traffic, demand->waiting_since);
    return (SpryVacancy){ choice.link, choice.wants_link, choice.is_pinned };
}

void spry_backend_send(SpryBackend *backend, SpryLink *link, SpryExchange *exchange, SpryOutgoing *outgoing) {
    spry_balancer_on_send(&backend->list->balancer, &backend->candidate);
    spry_count(&backend->sent, 1);
    spry_link_pool_send(&backend->links, link, exchange, outgoing);
}

void spry_backend_count_retry(SpryBackend *backend) {
    backend->retries++;
}

void spry_backend_count_hedge(SpryBackend *backend) {
    backend->hedges++;
}

static bool is_known_to_reply(const SpryBackend *backend) {
    return backend->list->is_proven || spry_health_has_ever_replied(&backend->candidate.health);
}

static void end_attempt(SpryBackend *backend, SpryVerdict verdict, SpryTime sent_at) {
    spry_balancer_on_end(&backend->list->balancer, &backend->candidate, verdict, sent_at, now_of(backend));
}

/* The last address may be a balancer, whose other connections lead to other servers. Otherwise those go too, or one
 * might be used again just as the server closes it for being quiet. */
static void on_rejection(SpryBackend *backend, SpryLink *link, SpryReplyKind kind) {
    backend->rejected++;
    if (kind == SPRY_REPLY_OVERLOADED) {
        observe(backend, SPRY_HEALTH_OVERLOADED);
    } else if (link->state < SPRY_LINK_DRAINING) {
        observe(backend, SPRY_HEALTH_DRAINING);
        if (has_peers(backend))
            spry_link_pool_drain_all(&backend->links);
        spry_link_retire(link, "the server is shutting down");
    }
}

/* A connect hook may fail after its calls had their replies, and must then be repeated ever more rarely. */
void spry_backend_on_reply(SpryBackend *backend, SpryLink *link, const SpryExchange *exchange, SpryReplyKind kind) {
    if (kind == SPRY_REPLY_WRONG)
        observe(backend, SPRY_HEALTH_FAILED);
    else if (SPRY_LIKELY(link->is_ready))
        note_reply(backend);
    spry_histogram_record(&backend->latency, now_of(backend) - exchange->sent_at);
    end_attempt(backend,
                kind == SPRY_REPLY_ANSWER   ? SPRY_VERDICT_ANSWERED
                : kind == SPRY_REPLY_UNREAD ? SPRY_VERDICT_DROPPED
                                            : SPRY_VERDICT_FAILED,
                exchange->sent_at);
    if (kind == SPRY_REPLY_FAILURE)
        backend->failed++;
    else if (kind == SPRY_REPLY_OVERLOADED || kind == SPRY_REPLY_DRAINING)
        on_rejection(backend, link, kind);
}

void spry_backend_on_delivery(SpryBackend *backend) {
    end_attempt(backend, SPRY_VERDICT_NONE, 0);
}

/* A link reports its own loss. An HTTP status that concerns the call alone must not eject the only server. */
void spry_backend_on_failure(SpryBackend *backend, SpryLink *link, const SpryExchangeFailure *failure) {
    bool is_challenge = failure->kind == SPRY_EXCHANGE_CHALLENGED;
    end_attempt(backend,
                failure->kind == SPRY_EXCHANGE_UNSENT || is_challenge ? SPRY_VERDICT_NONE : SPRY_VERDICT_FAILED, 0);
    if (is_challenge)
        return;
    if (failure->retry_after)
        spry_health_hold(&backend->candidate.health, failure->retry_after, now_of(backend));
    if (failure->code == SPRY_ERROR_OVERLOADED) {
        on_rejection(backend, link, SPRY_REPLY_OVERLOADED);
        return;
    }
    backend->lost++;
    if (failure->kind == SPRY_EXCHANGE_BAD_STATUS && (!failure->not_run || has_peers(backend)))
        note_loss(backend);
}

void spry_backend_abandon(SpryBackend *backend, SpryLink *link, SpryExchange *exchange) {
    end_attempt(backend, SPRY_VERDICT_DROPPED, exchange->sent_at);
    spry_link_pool_abandon(&backend->links, link, exchange, spry_link_can_be_held_up(link));
}

/* Whatever has cut a silent link off may have cut off the idle ones, each of which would cost another timeout. */
const char *spry_backend_time_out(SpryBackend *backend, SpryLink *link, SpryExchange *exchange) {
    SpryTimeoutCause cause = spry_link_explain_timeout(link, exchange);
    backend->timed_out++;
    if (cause.blames_server && spry_health_on_timeout(&backend->candidate.health, exchange->sent_at, now_of(backend))) {
        spry_link_pool_drain_idle(&backend->links);
        if (backend->owner && has_peers(backend) && !spry_link_is_exclusive(link))
            set_silent_link(backend, link);
    }
    end_attempt(backend, cause.blames_server ? SPRY_VERDICT_TIMED_OUT : SPRY_VERDICT_NONE, exchange->sent_at);
    spry_link_pool_abandon(&backend->links, link, exchange, cause.blames_link);
    if (cause.hint)
        return cause.hint;
    return is_known_to_reply(backend) ? "" : " (the server has not replied to any call)";
}

/* One close looks the same after a crash as after a mismatch. A server that has crashed takes no further connection. */
const char *spry_backend_explain_close(SpryBackend *backend, const SpryLink *link) {
    if (is_known_to_reply(backend))
        return "";
    if (!backend->hung_up_at)
        backend->hung_up_at = now_of(backend);
    return link->dialled_at > backend->hung_up_at
               ? " (again before any reply: check the transport, the protocol and TLS)"
               : " (before any reply; the server's log may say why)";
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
    backend->hung_up_at = 0;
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

SpryBackend *spry_backend_add(SpryBackends *list, void *owner, const SpryEndpoint *named, const char *host) {
    SpryBackend *backend = g_new(SpryBackend, 1);
    *backend = (SpryBackend){
        .list = list,
        .index = list->all->len,
        .owner = owner,
    };
    spry_remote_init(&backend->remote, list->context, named, host);
    spry_balancer_add(&list->balancer, &backend->candidate, backend->remote.address, now_of(backend));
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
    spry_balancer_remove(&backend->list->balancer, &backend->candidate);
    set_silent_link(backend, NULL);
    spry_link_pool_drain_all(&backend->links);
    free_if_done(backend);
}

static void dismiss(SpryCandidate *candidate) {
    spry_link_pool_drain_all(&spry_backend_of(candidate)->links);
}

/* Most of the descriptors are left to the program. */
static guint most_servers_connected(void) {
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    return (guint)MIN(limit.rlim_cur / 4, G_MAXINT);
}

void spry_backends_init(SpryBackends *list, SpryLinkContext *context) {
    *list = (SpryBackends){ .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .all = g_ptr_array_new() };
    spry_balancer_init(&list->balancer, find_vacancy, dismiss, most_servers_connected(), (uint64_t)spry_now());
}

void spry_backends_clear(SpryBackends *list) {
    spry_balancer_clear(&list->balancer);
    g_ptr_array_unref(list->all);
}

void spry_backends_add_seeker(SpryBackends *list, GList *place, SpryJob *job) {
    place->data = job;
    g_queue_push_tail_link(&list->seekers, place);
}

void spry_backends_forget_seeker(SpryBackends *list, GList *place) {
    g_queue_unlink(&list->seekers, place);
    place->data = NULL;
}

void spry_backends_wake_seekers(const SpryBackends *list) {
    for (GList *place = list->seekers.head; place; place = place->next)
        spry_loop_defer(list->context->loop, place->data);
}

void spry_backends_visit(SpryBackends *list, void (*visit)(const SpryBackendStats *stats, void *data), void *data) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(SpryBackendStats));
    g_autoptr(GStringChunk) addresses = g_string_chunk_new(256);
    pthread_mutex_lock(&list->lock);
    for (guint i = 0; i < list->all->len; i++) {
        const SpryBackend *backend = list->all->pdata[i];
        SpryEjection ejection = spry_health_ejection(&backend->candidate.health);
        SpryBackendStats stats = {
            .address = g_string_chunk_insert(addresses, backend->remote.address.data),
            .is_failing = ejection != SPRY_EJECTION_NONE,
            .connections = backend->connections,
            .in_flight = backend->candidate.in_flight,
            .sent = backend->sent,
            .rejected = backend->rejected,
            .timed_out = backend->timed_out,
            .lost = backend->lost,
            .failed_connects = backend->failed_connects,
            .failed = backend->failed,
            .hedges = backend->hedges,
            .ejections = backend->candidate.health.ejections,
            .ejection = ejection,
            .retries = backend->retries,
        };
        spry_histogram_merge(&stats.latency, &backend->latency);
        g_array_append_val(all, stats);
    }
    pthread_mutex_unlock(&list->lock);
    for (guint i = 0; i < all->len; i++)
        visit(&g_array_index(all, SpryBackendStats, i), data);
}
