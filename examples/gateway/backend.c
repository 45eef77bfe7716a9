/* gateway-backend: the catalog, or with --warehouse the warehouse. Products have the ids 1 to 3. */
#include "market_next.h"

#include <spry/spry.h>

static const struct {
    const char *name;
    int32_t cents, count;
} shelf[] = { { "kettle", 2490, 4 }, { "teapot", 1800, 0 }, { "cup", 350, 60 } };

static bool exists(int64_t id) {
    return id >= 1 && id <= (int64_t)G_N_ELEMENTS(shelf);
}

static void find(SpryCall *call, int64_t id) {
    if (exists(id))
        catalog_find_reply(call, &(Product){ .id = id,
                                             .name = spry_str(shelf[id - 1].name),
                                             .cents = shelf[id - 1].cents,
                                             .has_cents = true });
    else
        catalog_find_throw_missing(call, &(NoSuchProduct){ .id = id });
}

static void count(SpryCall *call, SpryI64List ids) {
    SpryI64I32Map counts = { 0 };
    for (size_t i = 0; i < ids.len; i++) {
        int64_t id = ids.items[i];
        if (exists(id) && !spry_i64i32_map_put(&counts, id, shelf[id - 1].count, spry_call_arena(call))) {
            spry_call_reject(call, "memory has run out");
            return;
        }
    }
    warehouse_count_reply(call, counts);
}

static SpryService *new_service(bool is_warehouse) {
    return is_warehouse ? warehouse_service_new(&(WarehouseHandlers){ .count = count }, NULL)
                        : catalog_service_new(&(CatalogHandlers){ .find = find }, NULL);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
    SpryServerOptions options = SPRY_SERVER_OPTIONS(.on_ready = spry_server_print_ready);
    gboolean is_warehouse = false;
    const GOptionEntry entries[] = {
        { "warehouse", 0, 0, G_OPTION_ARG_NONE, &is_warehouse, "Be the warehouse, not the catalog", NULL },
        { 0 },
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) server = NULL;
    if (spry_server_configure(&options, "BACKEND", entries, argv, &error))
        server = spry_server_new(&options, &error);
    if (server && spry_server_add(server, new_service(is_warehouse), &error) && spry_server_run(server, &error))
        return 0;
    g_printerr("gateway-backend: %s\n", error->message);
    return 1;
}
