#include "client/discovery/target.h"

#include "net/socket/socket.h"

#include <netdb.h>

#define LOOKUP_BACKOFF (500 * SPRY_MS)

/* Retires the target's backends that `kept`, a set of hosts or NULL, lacks, and takes the others out of that set. */
static void keep_only(SpryTarget *target, GHashTable *kept) {
    for (guint i = target->backends->len; i-- > 0;) {
        const SpryBackend *backend = target->backends->pdata[i];
        if (!kept || !g_hash_table_remove(kept, backend->endpoint.host))
            spry_backend_remove(g_ptr_array_remove_index_fast(target->backends, i));
    }
}

/* A host with addresses of both families is one server, so the family that the resolver puts second is a fallback. */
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
        g_ptr_array_add(target->backends, spry_backend_new(target, host));
    bool prefers_v6 = g_array_index(addresses, SpryAddress, 0).any.sa_family == AF_INET6;
    for (guint i = 0; i < target->backends->len; i++) {
        SpryBackend *backend = target->backends->pdata[i];
        backend->is_fallback = (strchr(backend->endpoint.host, ':') != NULL) != prefers_v6;
    }
}

/* After a failure the last answer stands. */
static void take_answer(void *data, GArray *addresses, const char *why) {
    SpryTarget *target = data;
    SpryClient *client = target->client;
    target->lookup = NULL;
    if (addresses) {
        target->next_lookup =
            MIN(spry_after(client->loop->now, client->settings.options.resolve_interval_ms), SPRY_NEVER - 1);
        follow_answer(target, addresses);
    } else {
        target->next_lookup = client->loop->now + spry_jitter(LOOKUP_BACKOFF);
        target->failed_at = client->loop->now;
        g_free(target->failure);
        target->failure = g_strdup(why);
    }
    spry_client_schedule(client);
}

void spry_target_refresh(SpryTarget *target) {
    if (!target->lookup && target->next_lookup != SPRY_NEVER)
        target->lookup = spry_lookup_start(target->client->loop, target->endpoint.host, 0, take_answer, target);
}

static SpryTarget *new_target(SpryClient *client, const SpryEndpoint *endpoint) {
    SpryTarget *target = g_new(SpryTarget, 1);
    *target = (SpryTarget){
        .client = client,
        .endpoint = { .host = g_strdup(endpoint->host), .port = endpoint->port },
        .backends = g_ptr_array_new(),
    };
    if (client->settings.proxy.host || !spry_needs_lookup(endpoint->host)) {
        target->next_lookup = SPRY_NEVER;
        g_ptr_array_add(target->backends, spry_backend_new(target, endpoint->host));
    }
    return target;
}

static void free_target(SpryTarget *target) {
    keep_only(target, NULL);
    g_ptr_array_unref(target->backends);
    spry_lookup_cancel(target->lookup);
    spry_endpoint_clear(&target->endpoint);
    g_free(target->failure);
    g_free(target);
}

static guint hash_endpoint(const void *key) {
    const SpryEndpoint *endpoint = key;
    return g_str_hash(endpoint->host) * 65599 + endpoint->port;
}

static gboolean endpoints_equal(const void *a, const void *b) {
    const SpryEndpoint *one = a, *other = b;
    return one->port == other->port && g_str_equal(one->host, other->host);
}

static void set_label(SpryClient *client, const SpryEndpoint *endpoint) {
    g_autofree char *first = spry_endpoint_text(endpoint);
    guint others = client->targets->len - 1;
    pthread_mutex_lock(&client->lock);
    g_free(client->label);
    client->label = others ? g_strdup_printf("%s and %u more", first, others) : g_strdup(first);
    pthread_mutex_unlock(&client->lock);
}

void spry_discovery_set(SpryClient *client, const GArray *endpoints) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(hash_endpoint, endpoints_equal);
    for (guint i = 0; endpoints && i < endpoints->len; i++)
        g_hash_table_add(wanted, &g_array_index(endpoints, SpryEndpoint, i));
    for (guint i = client->targets->len; i-- > 0;)
        if (!g_hash_table_remove(wanted, &((SpryTarget *)client->targets->pdata[i])->endpoint))
            free_target(g_ptr_array_remove_index_fast(client->targets, i));
    if (!endpoints)
        return;
    for (guint i = 0; i < endpoints->len; i++)
        if (g_hash_table_remove(wanted, &g_array_index(endpoints, SpryEndpoint, i)))
            g_ptr_array_add(client->targets, new_target(client, &g_array_index(endpoints, SpryEndpoint, i)));
    set_label(client, &g_array_index(endpoints, SpryEndpoint, 0));
}
