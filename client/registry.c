#include "client/registry.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue entries; /* Guarded by `lock`. */

static SpryClientDispatcher *dispatcher_at(const GList *place) {
    return ((const SpryClientEntry *)place->data)->dispatcher;
}

/* A client may be gone by the time its loop gets to this, so the job names none. */
static void announce_on_this_loop(void *phase) {
    pthread_mutex_lock(&lock);
    for (GList *place = entries.head; place; place = place->next)
        if (spry_client_dispatcher_loop(dispatcher_at(place)) == spry_loop_current())
            spry_client_dispatcher_enter_phase(dispatcher_at(place), (SpryClientPhase)GPOINTER_TO_UINT(phase));
    pthread_mutex_unlock(&lock);
}

static void announce(SpryClientPhase phase) {
    g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
    pthread_mutex_lock(&lock);
    for (GList *place = entries.head; place; place = place->next) {
        SpryLoop *loop = spry_client_dispatcher_loop(dispatcher_at(place));
        if (g_hash_table_add(loops, loop))
            spry_loop_call(loop, announce_on_this_loop, GUINT_TO_POINTER(phase));
    }
    pthread_mutex_unlock(&lock);
}

static void report_all(SpryCollector *collector G_GNUC_UNUSED, SpryMetrics *metrics) {
    pthread_mutex_lock(&lock);
    for (GList *place = entries.head; place; place = place->next) {
        SpryClientEntry *entry = place->data;
        spry_client_metrics_report(&entry->metrics, &entry->dispatcher->fleet, entry->dispatcher->context.settings->tls,
                                   metrics);
    }
    pthread_mutex_unlock(&lock);
}

static void add_hooks(void) {
    static SpryCollector collector = { .collect = report_all };
    spry_collector_add(&collector);
    spry_clients_hook_shutdown(announce);
}

void spry_clients_add(SpryClientEntry *entry, SpryClientDispatcher *dispatcher) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_hooks);
    *entry = (SpryClientEntry){ .place.data = entry, .dispatcher = dispatcher };
    pthread_mutex_lock(&lock);
    g_queue_push_tail_link(&entries, &entry->place);
    pthread_mutex_unlock(&lock);
}

void spry_clients_stop_reporting(SpryClientEntry *entry) {
    pthread_mutex_lock(&lock);
    spry_client_metrics_stop(&entry->metrics);
    pthread_mutex_unlock(&lock);
}

void spry_clients_remove(SpryClientEntry *entry) {
    pthread_mutex_lock(&lock);
    g_queue_unlink(&entries, &entry->place);
    pthread_mutex_unlock(&lock);
}
