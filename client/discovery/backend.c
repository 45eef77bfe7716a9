#include "client/discovery/backend.h"

#include "base/histogram.h"
#include "client/discovery/target.h"
#include "client/link/link.h"

#define FIRST_REST (100 * SPRY_MS)
#define LONGEST_REST (10 * SPRY_SECOND)
#define LONGEST_URGENT_REST SPRY_SECOND
#define LONGEST_SILENT_REST (60 * SPRY_SECOND)
#define OVERLOADED_REST (50 * SPRY_MS) /* Rejections are quick, and would draw calls to it. */
#define DRAINING_REST (500 * SPRY_MS)

enum {
    REST_PER_SILENCE = 20, /* A trial may cost a timeout, and the watched link needs none. */
    MAX_RETIRED_LINKS = 16,
};

/* The clock's nanoseconds are random enough, and need no lock. */
SpryTime spry_jitter(SpryTime time) {
    uint64_t random = (uint64_t)spry_now() * UINT64_C(0x9e3779b97f4a7c15) >> 16;
    return time - (SpryTime)(random % (uint64_t)(time / 2 + 1));
}

static uint64_t choose_bit(SpryClient *client) {
    uint64_t taken = 0, bit;
    for (guint i = 0; client->backends->len < 64 && i < client->backends->len; i++)
        taken |= ((const SpryBackend *)client->backends->pdata[i])->bit;
    do
        bit = UINT64_C(1) << client->backends_made++ % 64;
    while (taken & bit);
    return bit;
}

static void review_turns(SpryTimer *timer) {
    SpryBackend *backend = SPRY_CONTAINER_OF(timer, SpryBackend, review);
    if (!backend->links.head)
        return;
    SprySeat *seats = g_new(SprySeat, backend->links.length), *seat = seats;
    for (GList *place = backend->links.head; place; place = place->next, seat++) {
        const SpryLink *link = place->data;
        *seat = link->seat;
        seat->dialled_at = link->retired ? 0 : seat->dialled_at;
        seat->load = spry_link_load(link);
        seat->is_working = spry_link_is_working(link);
        seat->is_pinned = backend->pinned == link;
    }
    SpryTurnsDecision decision = spry_turns_review(&backend->turns, seats, backend->links.length, timer->loop->now);
    g_free(seats);
    spry_timer_set(timer, decision.again_at);
    if (decision.yielding >= 0) {
        SpryLink *link = g_queue_peek_nth(&backend->links, (guint)decision.yielding);
        link->yields = link->opened_at != 0;
        spry_link_retire(link);
    }
}

SpryBackend *spry_backend_new(SpryTarget *target, const char *host) {
    SpryClient *client = target->client;
    const SpryClientSettings *settings = &client->settings;
    const SpryEndpoint *named = &target->endpoint;
    SpryBackend *backend = g_new(SpryBackend, 1);
    g_autofree char *authority = named->port ? spry_endpoint_text(named) : g_strdup("localhost");
    g_autofree char *escaped = g_uri_escape_string(authority, "[]:", false);
    const char *tls_name = named->port ? named->host : "localhost";
    *backend = (SpryBackend){
        .client = client,
        .target = target,
        .index = client->backends->len,
        .endpoint = { .host = g_strdup(host), .port = named->port },
        .tls_name = g_strdup(settings->options.tls_server_name ? settings->options.tls_server_name : tls_name),
        .http_start = g_strdup_printf("POST /%s HTTP/1.1\r\nHost: %s\r\n", settings->url.http_path, escaped),
        .bit = choose_bit(client),
    };
    backend->address = spry_str(spry_endpoint_text(&backend->endpoint));
    spry_timer_init(&backend->review, client->loop, review_turns);
    pthread_mutex_lock(&client->lock);
    g_ptr_array_add(client->backends, backend);
    pthread_mutex_unlock(&client->lock);
    return backend;
}

static void free_if_done(SpryBackend *backend) {
    if (backend->target || backend->links.head)
        return;
    GPtrArray *all = backend->client->backends;
    pthread_mutex_lock(&backend->client->lock);
    ((SpryBackend *)all->pdata[all->len - 1])->index = backend->index;
    g_ptr_array_remove_index_fast(all, backend->index);
    pthread_mutex_unlock(&backend->client->lock);
    spry_timer_set(&backend->review, SPRY_NEVER);
    spry_endpoint_clear(&backend->endpoint);
    g_free((char *)backend->address.data);
    SSL_SESSION_free(backend->ticket);
    g_free(backend->tls_name);
    g_free(backend->http_start);
    g_free(backend->unreachable);
    g_free(backend);
}

static void retire_links(SpryBackend *backend) {
    for (GList *place = backend->links.head; place; place = place->next)
        spry_link_retire(place->data);
}

static void watch(SpryBackend *backend, SpryLink *link) {
    if (backend->watched)
        spry_link_schedule(backend->watched);
    backend->watched = link;
}

void spry_backend_remove(SpryBackend *backend) {
    backend->target = NULL;
    watch(backend, NULL);
    retire_links(backend);
    free_if_done(backend);
}

/* Calls wait for its output to drain, and if it yields, for the server to finish with it. They do not wait for a place
 * under `calls_per_connection`: that could take a long call. */
static bool is_pinned(const SpryBackend *backend) {
    const SpryLink *link = backend->pinned;
    return link && (spry_link_is_working(link) || (link->yields && link->undelivered_end && !link->is_lost))
           && spry_link_load(link) < backend->client->settings.options.calls_per_connection;
}

SpryLink *spry_backend_find_link(const SpryBackend *backend) {
    if (is_pinned(backend))
        return spry_link_has_room(backend->pinned) ? backend->pinned : NULL;
    SpryLink *best = NULL;
    for (GList *place = backend->links.head; place; place = place->next)
        if (spry_link_has_room(place->data) && (!best || spry_link_load(place->data) < spry_link_load(best)))
            best = place->data;
    return best;
}

static unsigned count_working_links(const SpryBackend *backend) {
    unsigned count = 0;
    for (GList *place = backend->links.head; place; place = place->next)
        count += spry_link_is_working(place->data);
    return count;
}

bool spry_backend_is_connected(const SpryBackend *backend) {
    return count_working_links(backend) > 0;
}

bool spry_backend_can_retire(const SpryBackend *backend) {
    return backend->links.length - count_working_links(backend) < MAX_RETIRED_LINKS;
}

bool spry_backend_can_widen(const SpryBackend *backend) {
    if (backend->connecting || is_pinned(backend))
        return false;
    unsigned working = count_working_links(backend);
    SpryTime now = backend->client->loop->now;
    unsigned most = MIN(backend->client->settings.options.connections, spry_turns_limit(&backend->turns, now));
    return !working || (working < most && now >= backend->widen_at);
}

void spry_backend_widen(SpryBackend *backend) {
    if (backend->dialled_at && !spry_backend_is_connected(backend))
        spry_target_refresh(backend->target); /* The server may have moved. */
    backend->dialled_at = backend->client->loop->now;
    backend->connecting = spry_link_new(backend);
    backend->connecting->seat = (SprySeat){
        .dialled_at = backend->dialled_at,
        .ahead = count_working_links(backend),
        .timeout = SPRY_NEVER,
    };
    g_queue_push_tail_link(&backend->links, &backend->connecting->place);
    spry_backend_on_change(backend);
}

void spry_backend_on_change(SpryBackend *backend) {
    if (backend->links.length > 1)
        spry_timer_set_by(&backend->review, backend->client->loop->now);
}

void spry_backend_on_first_reply(SpryBackend *backend, SpryLink *link) {
    unsigned older = 0;
    for (GList *place = link->place.prev; place; place = place->prev)
        older += spry_link_status(place->data)->input < SPRY_INPUT_STOPPED;
    link->seat.answered_at = backend->client->loop->now;
    if (link->seat.asked_at)
        spry_turns_on_first_reply(&backend->turns, &link->seat, older, link->seat.answered_at);
    spry_backend_on_change(backend);
}

void spry_backend_on_turned_away(SpryBackend *backend) {
    unsigned served = 0;
    for (GList *place = backend->links.head; place; place = place->next)
        served += spry_link_is_working(place->data) && spry_link_has_replied(place->data);
    if (served)
        spry_turns_on_turned_away(&backend->turns, served, backend->client->loop->now);
}

static void rest(SpryBackend *backend, SpryTime time, SpryTime urgent_time) {
    SpryTime now = backend->client->loop->now;
    backend->rested_at = now + spry_jitter(time);
    backend->urgent_at = now + spry_jitter(urgent_time);
}

/* All its links may fail at once, which is one failure. */
static void back_off(SpryBackend *backend) {
    if (backend->failures && backend->client->loop->now < backend->urgent_at)
        return;
    unsigned earlier = backend->failures++;
    SpryTime time = MIN(FIRST_REST << MIN(earlier, 10U), LONGEST_REST);
    rest(backend, time, MIN(time / 2, LONGEST_URGENT_REST));
}

static void recover(SpryBackend *backend) {
    if (SPRY_UNLIKELY(backend->failures)) {
        backend->failures = 0;
        rest(backend, 0, 0);
        watch(backend, NULL);
    }
}

void spry_backend_on_reply(SpryBackend *backend) {
    backend->replied_at = backend->client->loop->now;
    recover(backend);
}

void spry_backend_on_wrong_reply(SpryBackend *backend) {
    back_off(backend);
}

/* A client that sends only oneways gets no better sign. A frozen server's kernel takes them too. */
void spry_backend_on_oneway(SpryBackend *backend) {
    if (!backend->watched)
        recover(backend);
}

/* The last address may be a balancer, whose other connections lead to other servers. Otherwise those go too, or one
 * might be used again just as the server closes it for being quiet. */
void spry_backend_on_rejection(SpryBackend *backend, SpryLink *link, SpryErrorCode code) {
    backend->rejected++;
    if (code == SPRY_ERROR_OVERLOADED) {
        rest(backend, OVERLOADED_REST, 0);
    } else if (!link->retired) {
        rest(backend, DRAINING_REST, 0);
        if (backend->client->backends->len > 1)
            retire_links(backend);
        spry_link_retire(link);
    }
}

/* One short timeout proves little: its call alone may be stuck. Calls that waited together are one failure. Whatever
 * cut their link off may have cut off the idle ones, each of which would cost another timeout. */
void spry_backend_on_silence(SpryBackend *backend, SpryLink *link, SpryTime since) {
    if (!backend->failures || since >= backend->silent_at) {
        backend->failures++;
        backend->silent_at = backend->client->loop->now;
    }
    for (GList *place = backend->links.head; place; place = place->next)
        if (spry_link_is_working(place->data) && !spry_link_load(place->data))
            spry_link_retire(place->data);

    unsigned earlier = backend->failures - 1;
    SpryTime silence = CLAMP(backend->client->loop->now - since, FIRST_REST, LONGEST_SILENT_REST);
    rest(backend, MIN(REST_PER_SILENCE * silence << MIN(earlier, 10U), LONGEST_SILENT_REST), 0);
    if (backend->target && backend->client->backends->len > 1)
        watch(backend, link);
}

void spry_backend_on_loss(SpryBackend *backend) {
    if (spry_backend_is_connected(backend))
        backend->widen_at = backend->client->loop->now + spry_jitter(LONGEST_URGENT_REST);
    else
        back_off(backend);
}

void spry_backend_on_failed_connect(SpryBackend *backend, const char *why) {
    backend->failed_connects++;
    backend->unreachable_at = backend->client->loop->now;
    g_free(backend->unreachable);
    backend->unreachable = g_strdup(why);
    spry_backend_on_loss(backend);
}

/* A silent server that closes the connection is worth a try again: its successor may be there. */
void spry_backend_on_close(SpryBackend *backend, SpryLink *link) {
    g_queue_unlink(&backend->links, &link->place);
    spry_backend_on_change(backend);
    if (backend->watched == link) {
        backend->watched = NULL;
        rest(backend, FIRST_REST, 0);
    }
    if (backend->pinned == link)
        backend->pinned = NULL;
    if (backend->connecting == link)
        backend->connecting = NULL;
    spry_client_schedule(backend->client);
    free_if_done(backend);
}

void spry_client_stats(SpryClient *client, void (*visit)(const SpryBackendStats *stats, void *data), void *data) {
    g_return_if_fail(client && visit);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(SpryBackendStats));
    g_autoptr(GStringChunk) addresses = g_string_chunk_new(256);
    pthread_mutex_lock(&client->lock);
    for (guint i = 0; i < client->backends->len; i++) {
        const SpryBackend *backend = client->backends->pdata[i];
        SpryBackendStats stats = {
            .address = g_string_chunk_insert(addresses, backend->address.data),
            .is_failing = backend->failures > 0,
            .connections = backend->connections,
            .in_flight = backend->in_flight,
            .sent = backend->sent,
            .rejected = backend->rejected,
            .timed_out = backend->timed_out,
            .lost = backend->lost,
            .failed_connects = backend->failed_connects,
        };
        spry_histogram_merge(&stats.latency, &backend->latency);
        g_array_append_val(all, stats);
    }
    pthread_mutex_unlock(&client->lock);
    for (guint i = 0; i < all->len; i++)
        visit(&g_array_index(all, SpryBackendStats, i), data);
}
