/* demo-server: serves store.thrift from a hash table. */
#include "store.h"

#include <pthread.h>
#include <spry/spry.h>
#include <stdio.h>
#include <stdlib.h>

/* Handlers run on many workers at once, so what they share needs a lock. */
typedef struct {
    pthread_mutex_t lock;
    GHashTable *values;
    int sync_ms;
} Table;

/* Arguments last only as long as the call, so the table keeps copies. */
static void put(SpryCall *call, SpryStr key, SpryStr value) {
    Table *table = spry_call_data(call);
    pthread_mutex_lock(&table->lock);
    g_hash_table_insert(table->values, g_strdup(key.data), g_strdup(value.data));
    pthread_mutex_unlock(&table->lock);
    store_put_reply(call);
}

/* An answer is encoded at once, so it may point into the table while the lock is held. */
static void get(SpryCall *call, SpryStr key) {
    Table *table = spry_call_data(call);
    pthread_mutex_lock(&table->lock);
    const char *value = g_hash_table_lookup(table->values, key.data);
    if (value)
        store_get_reply(call, spry_str(value));
    else
        store_get_throw_not_found(call, &(NotFound){ .key = key });
    pthread_mutex_unlock(&table->lock);
}

static void sync_table(SpryCall *call) {
    Table *table = spry_call_data(call);
    puts("sync began");
    fflush(stdout);
    g_usleep((gulong)MAX(table->sync_ms, 0) * 1000);

    pthread_mutex_lock(&table->lock);
    store_sync_reply(call, (int32_t)g_hash_table_size(table->values));
    pthread_mutex_unlock(&table->lock);
}

static bool serve(const SpryServerOptions *options, Table *table, GError **error) {
    static const StoreHandlers handlers = { .put = put, .get = get, .sync = sync_table };
    g_autoptr(SpryServer) server = spry_server_new(options, error);
    return server && spry_server_add(server, store_service_new(&handlers, table), error)
           && spry_server_run(server, error);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    static Table table = { .lock = PTHREAD_MUTEX_INITIALIZER, .sync_ms = 500 };
    table.values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready, .reflection = true);
    const GOptionEntry entries[] = {
        { "sync-ms", 0, 0, G_OPTION_ARG_INT, &table.sync_ms, "How long a sync takes (500)", "N" },
        { 0 },
    };

    g_autoptr(GError) error = NULL;
    if (spry_server_configure(&options, "DEMO_SERVER", entries, argv, &error) && serve(&options, &table, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "demo-server: %s\n", error->message);
    return EXIT_FAILURE;
}
