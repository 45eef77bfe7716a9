#include "client/discovery/fleet.h"

#include "client/discovery/target.h"
#include "client/process/threads.h"

#define TENDING_INTERVAL (100 * SPRY_MS) /* For a fleet that is too large to go through for each call. */

enum {
    FEW_ADDRESSES = 8,
    LONGEST_NAME = 200,
};

/* Each line of the metrics repeats it. */
static char *name_of(const char *servers) {
    const char *comma = strchr(servers, ',');
    if (!comma || strlen(servers) <= LONGEST_NAME)
        return g_strdup(servers);
    unsigned others = 0;
    for (const char *at = comma; at; at = strchr(at + 1, ','))
        others++;
    return g_strdup_printf("%.*s and %u more", (int)(comma - servers), servers, others);
}

static SpryBackend *backend_at(const SpryFleet *fleet, guint index) {
    return fleet->backends.all->pdata[index];
}

void spry_fleet_init(SpryFleet *fleet, SpryLinkContext *context) {
    *fleet = (SpryFleet){
        .targets = g_ptr_array_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .name = name_of(context->settings->url.servers),
        .label = name_of(context->settings->url.servers),
    };
    spry_backends_init(&fleet->backends, context);
}

void spry_fleet_clear(SpryFleet *fleet) {
    spry_backends_clear(&fleet->backends);
    g_ptr_array_unref(fleet->targets);
    g_free(fleet->label);
    g_free(fleet->name);
}

char *spry_fleet_label(SpryFleet *fleet) {
    if (spry_client_threads_are_gone()) /* One of them may have held the lock. */
        return g_strdup(fleet->name);
    pthread_mutex_lock(&fleet->lock);
    char *label = g_strdup(fleet->label);
    pthread_mutex_unlock(&fleet->lock);
    return label;
}

static void set_label(SpryFleet *fleet, const SpryEndpoint *endpoint) {
    g_autofree char *first = spry_endpoint_text(endpoint);
    guint others = fleet->targets->len - 1;
    pthread_mutex_lock(&fleet->lock);
    g_free(fleet->label);
    fleet->label = others ? g_strdup_printf("%s and %u more", first, others) : g_strdup(first);
    pthread_mutex_unlock(&fleet->lock);
}

static guint hash_endpoint(const void *key) {
    const SpryEndpoint *endpoint = key;
    return g_str_hash(endpoint->host) * 65599 + endpoint->port;
}

static gboolean endpoints_equal(const void *a, const void *b) {
    const SpryEndpoint *one = a, *other = b;
    return one->port == other->port && g_str_equal(one->host, other->host);
}

void spry_fleet_set(SpryFleet *fleet, const GArray *endpoints) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(hash_endpoint, endpoints_equal);
    for (guint i = 0; endpoints && i < endpoints->len; i++)
        g_hash_table_add(wanted, &g_array_index(endpoints, SpryEndpoint, i));
    for (guint i = fleet->targets->len; i-- > 0;)
        if (!g_hash_table_remove(wanted, spry_target_endpoint(fleet->targets->pdata[i])))
            spry_target_free(g_ptr_array_remove_index_fast(fleet->targets, i));
    if (!endpoints)
        return;
    for (guint i = 0; i < endpoints->len; i++) {
        const SpryEndpoint *endpoint = &g_array_index(endpoints, SpryEndpoint, i);
        if (g_hash_table_remove(wanted, endpoint))
            g_ptr_array_add(fleet->targets, spry_target_new(&fleet->backends, endpoint));
    }
    fleet->tend_at = 0;
    set_label(fleet, &g_array_index(endpoints, SpryEndpoint, 0));
}

void spry_fleet_tend(SpryFleet *fleet) {
    SpryTime now = fleet->backends.context->loop->now;
    if (MAX(fleet->targets->len, fleet->backends.all->len) > FEW_ADDRESSES && now < fleet->tend_at)
        return;
    fleet->tend_at = now + TENDING_INTERVAL;
    for (guint i = 0; i < fleet->targets->len; i++)
        spry_target_tend(fleet->targets->pdata[i]);
}

void spry_fleet_connect(SpryBackend *backend) {
    if (spry_link_pool_must_reconnect(&backend->links))
        spry_target_refresh(backend->owner); /* The server may have moved. */
    spry_link_pool_grow(&backend->links);
}

SpryLink *spry_fleet_connect_held(SpryBackend *backend, SpryLinkHolder *holder) {
    if (spry_health_is_failing(&backend->candidate.health))
        spry_target_refresh(backend->owner);
    return spry_link_pool_open_held(&backend->links, holder);
}

void spry_fleet_schedule_links(SpryFleet *fleet) {
    for (guint i = 0; i < fleet->backends.all->len; i++)
        spry_link_pool_schedule(&backend_at(fleet, i)->links);
}

const char *spry_fleet_why_unreachable(const SpryFleet *fleet, SpryTime since) {
    const SpryBackend *latest = NULL;
    for (guint i = 0; i < fleet->backends.all->len; i++) {
        const SpryBackend *backend = backend_at(fleet, i);
        if (!backend->owner)
            continue;
        if (backend->unreachable_at < since || spry_link_pool_is_connected(&backend->links))
            return NULL;
        if (!latest || backend->unreachable_at > latest->unreachable_at)
            latest = backend;
    }
    const char *failed_lookup = NULL;
    for (guint i = 0; i < fleet->targets->len; i++) {
        const SpryTarget *target = fleet->targets->pdata[i];
        if (spry_target_is_resolving(target, since))
            return NULL;
        if (spry_target_failure(target))
            failed_lookup = spry_target_failure(target);
    }
    return latest ? latest->unreachable : failed_lookup;
}

const char *spry_fleet_why_waiting(const SpryFleet *fleet) {
    for (guint i = 0; i < fleet->backends.all->len; i++) {
        const SpryLinkPool *links = &backend_at(fleet, i)->links;
        if (spry_link_pool_is_connected(links))
            return spry_link_pool_has_room(links) ? " before it was sent" : ", as the server is not ready for more";
        if (spry_link_pool_has_link_in(links, SPRY_LINK_PREPARING))
            return " while the connect hook ran";
        if (spry_link_pool_has_link_in(links, SPRY_LINK_HELD))
            return " before it was sent";
    }
    return spry_fleet_is_empty(fleet) ? " while looking the name up" : " while connecting";
}
