/* gateway-test: the gateway and two stand-ins for its backends, in one process and with no port. */
#include "gateway.h"

static void find(SpryCall *call, int64_t id) {
    catalog_find_reply(call, &(Product){ .id = id, .name = SPRY_STR("spoon") });
}

static void count(SpryCall *call, SpryI64List ids G_GNUC_UNUSED) {
    warehouse_count_reply(call, (SpryI64I32Map){ 0 });
}

static SpryServer *serve(SpryService *service, GError **error) {
    g_autoptr(SpryServer) server = spry_server_new(&SPRY_SERVER_OPTIONS(.in_process = true), error);
    bool has_started = server && spry_server_add(server, service, error) && spry_server_start(server, error);
    return has_started ? g_steal_pointer(&server) : NULL;
}

int main(void) {
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryServer) catalog = serve(catalog_service_new(&(CatalogHandlers){ .find = find }, NULL), &error);
    g_assert_no_error(error);
    g_autoptr(SpryServer) store = serve(warehouse_service_new(&(WarehouseHandlers){ .count = count }, NULL), &error);
    g_assert_no_error(error);

    g_auto(Gateway) gateway = { 0 };
    g_assert_true(gateway_init(&gateway, spry_server_address(catalog), spry_server_address(store), &error));
    g_autoptr(SpryServer) server = spry_server_new(&SPRY_SERVER_OPTIONS(.in_process = true), &error);
    g_assert_true(server && gateway_add_to(&gateway, server, &error) && spry_server_start(server, &error));

    g_autoptr(SpryClient) client = spry_client_new(spry_server_address(server), NULL, &error);
    g_autoptr(SpryArena) arena = spry_arena_new();
    OfferList offers = { 0 };
    gateway_offers(client, NULL, (SpryI64List){ .items = (int64_t[]){ 7, 8 }, .len = 2 }, arena, &offers, &error);
    g_assert_no_error(error);
    g_assert_true(offers.len == 2 && offers.items[1].product.id == 8);
    g_assert_cmpstr(offers.items[1].label.data, ==, "spoon, 0 in stock");
    return 0;
}
