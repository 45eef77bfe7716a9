#include "client/discovery/target.h"

#include "client/process/lookup.h"
#include "net/socket/socket.h"

#include <netdb.h>

#define LOOKUP_BACKOFF (500 * SPRY_MS)

struct SpryTarget {
    SpryBackends *list;
    SpryEndpoint endpoint;
    GPtrArray *backends;
    bool prefers_v6;
    bool is_unresolved;   /* Its first lookup has not ended. */
    SpryLookup *lookup;   /* Under way, or NULL. */
    SpryTime next_lookup; /* SPRY_NEVER if it is no name, or the proxy looks it up. */
    char *failure;        /* Of the last lookup, ... */
    SpryTime failed_at;   /* ... which ended then. */
    SpryJitter jitter;
};

static void add_backend(SpryTarget *target, const char *host) {
    g_ptr_array_add(target->backends, spry_backend_add(target->list, target, &target->endpoint, host));
}

/* Removes the target's backends that `kept`, a set of hosts or NULL, lacks, and takes the others out of that set. */
static void keep_only(SpryTarget *target, GHashTable *kept) {
    for (guint i = target->backends->len; i-- > 0;) {
        const SpryBackend *backend = target->backends->pdata[i];
        if (!kept || !g_hash_table_remove(kept, backend->remote.endpoint.host))
            spry_backend_remove(g_ptr_array_remove_index_fast(target->backends, i));
    }
}

/* A host with addresses of both families is one server, so the family that the resolver puts second is a fallback. */
static bool is_fallback(const SpryTarget *target, const SpryBackend *backend) {
    return (strchr(backend->remote.endpoint.host, ':') != NULL) != target->prefers_v6;
}

/* They are in service while all the other addresses are failing, or slow to connect. */
static void review_fallbacks(SpryTarget *target) {
    bool are_needed = true;
    for (guint i = 0; are_needed && i < target->backends->len; i++) {
        const SpryBackend *backend = target->backends->pdata[i];
        are_needed = is_fallback(target, backend) || spry_health_is_failing(&backend->candidate.health)
                     || spry_link_pool_is_slow_to_connect(&backend->links, SPRY_STAGGER);
    }
    for (guint i = 0; i < target->backends->len; i++) {
        SpryBackend *backend = target->backends->pdata[i];
        spry_backend_set_in_service(backend, are_needed || !is_fallback(target, backend));
    }
}

static void follow_answer(SpryTarget *target, const GArray *addresses) {
    g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < addresses->len; i++) {
        const SpryAddress *address = &g_array_index(addresses, SpryAddress, i);
        char host[NI_MAXHOST] = "";
        getnameinfo(&address->any, spry_address_length(address), host, sizeof host, NULL, 0, NI_NUMERICHOST);
        g_hash_table_add(hosts, g_strdup(host));
    }
    keep_only(target, hosts);

    GHashTableIter each;
    g_hash_table_iter_init(&each, hosts);
    for (void *host; g_hash_table_iter_next(&each, &host, NULL);)
        add_backend(target, host);
    target->prefers_v6 = g_array_index(addresses, SpryAddress, 0).any.sa_family == AF_INET6;
    review_fallbacks(target);
}

static void set_unresolved(SpryTarget *target, bool is_unresolved) {
    target->list->balancer.unresolved += (unsigned)is_unresolved - target->is_unresolved;
    target->is_unresolved = is_unresolved;
}

/* After a failure the last answer stands. */
static void take_answer(void *data, GArray *addresses, const char *why) {
    SpryTarget *target = data;
    SpryLinkContext *context = target->list->context;
    SpryTime now = context->loop->now;
    target->lookup = NULL;
    set_unresolved(target, false);
    if (addresses) {
        target->next_lookup = MIN(spry_after(now, context->settings->options.resolve_interval_ms), SPRY_NEVER - 1);
        follow_answer(target, addresses);
    } else {
        target->next_lookup = now + spry_jitter(&target->jitter, LOOKUP_BACKOFF);
        target->failed_at = now;
        g_free(target->failure);
        target->failure = g_strdup(why);
    }
    context->on_change(context);
    spry_backends_wake_seekers(target->list);
}

void spry_target_refresh(SpryTarget *target) {
    if (!target->lookup && target->next_lookup != SPRY_NEVER)
        target->lookup = spry_lookup_start(target->list->context->loop, target->endpoint.host, 0, take_answer, target);
}

void spry_target_tend(SpryTarget *target) {
    if (target->list->context->loop->now >= target->next_lookup)
        spry_target_refresh(target);
    if (target->backends->len > 1)
        review_fallbacks(target);
}

bool spry_target_is_resolving(const SpryTarget *target, SpryTime since) {
    return target->lookup || (!target->backends->len && target->failed_at < since);
}

const char *spry_target_failure(const SpryTarget *target) {
    return target->backends->len ? NULL : target->failure;
}

const SpryEndpoint *spry_target_endpoint(const SpryTarget *target) {
    return &target->endpoint;
}

SpryTarget *spry_target_new(SpryBackends *list, const SpryEndpoint *endpoint) {
    SpryTarget *target = g_new(SpryTarget, 1);
    *target = (SpryTarget){
        .list = list,
        .endpoint = { .host = g_strdup(endpoint->host), .port = endpoint->port },
        .backends = g_ptr_array_new(),
        .jitter = { (uint64_t)spry_now() },
    };
    if (list->context->settings->proxy.host || !spry_needs_lookup(endpoint->host)) {
        target->next_lookup = SPRY_NEVER;
        add_backend(target, endpoint->host);
    } else {
        set_unresolved(target, true);
    }
    return target;
}

void spry_target_free(SpryTarget *target) {
    keep_only(target, NULL);
    set_unresolved(target, false);
    g_ptr_array_unref(target->backends);
    spry_lookup_cancel(target->lookup);
    spry_endpoint_clear(&target->endpoint);
    g_free(target->failure);
    g_free(target);
}
