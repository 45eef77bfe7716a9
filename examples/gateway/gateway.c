#include "gateway.h"

enum {
    MOST_IDS = 100,
};

/* What the backends have said for one call. It is in that call's arena. */
typedef struct {
    SpryCall *call;
    SpryI64I32Map counts;
    size_t len;
    const Product *products[];
} Page;

static void keep_product(const GError *error G_GNUC_UNUSED, const Product *product, void *place) {
    *(const Product **)place = product;
}

static void keep_counts(const GError *error G_GNUC_UNUSED, SpryI64I32Map counts, void *page) {
    ((Page *)page)->counts = counts;
}

/* A product is passed on whole, with the fields that this IDL does not know. */
static bool list_offers(const Page *page, OfferList *offers) {
    const Gateway *gateway = spry_call_data(page->call);
    SpryArena *arena = spry_call_arena(page->call);
    for (size_t i = 0; i < page->len; i++) {
        const Product *product = page->products[i];
        const int32_t *count = spry_i64i32_map_find(&page->counts, product->id);
        SpryStr label =
            spry_str_printf(arena, "%.*s, %d in stock", (int)product->name.len, product->name.data, count ? *count : 0);
        if (!label.data || !offer_list_append(offers, (Offer){ .product = *product, .label = label }, arena))
            return false;
        spry_metric_add(gateway->offers, 1, count && *count ? "in_stock" : "sold_out", NULL);
    }
    return true;
}

static void answer(const GError *error, void *data) {
    const Page *page = data;
    const NoSuchProduct *missing = catalog_find_catch_missing(error);
    OfferList offers = { 0 };
    if (missing)
        gateway_offers_throw_missing(page->call, missing);
    else if (error || !list_offers(page, &offers))
        spry_call_fail(page->call, "%s", error ? error->message : "memory has run out");
    else
        gateway_offers_reply(page->call, offers);
}

/* No worker is held while the backends work. The caller's trace and deadline go to them by themselves. */
static void offers(SpryCall *call, SpryI64List ids) {
    const Gateway *gateway = spry_call_data(call);
    Page *page = ids.len <= MOST_IDS
                     ? spry_arena_alloc(spry_call_arena(call), 1, sizeof *page + ids.len * sizeof *page->products)
                     : NULL;
    if (!page) {
        spry_call_fail(call, "%zu products are too many for one call", ids.len);
        return;
    }
    page->call = call;
    page->len = ids.len;

    g_autoptr(SpryFanOut) fan_out = spry_fan_out_new();
    SpryCallOptions each = SPRY_CALL_OPTIONS(.fan_out = fan_out);
    for (size_t i = 0; i < ids.len; i++)
        catalog_find_async(gateway->catalog, &each, ids.items[i], keep_product, &page->products[i], NULL);
    warehouse_count_async(gateway->warehouse, &each, ids, keep_counts, page, NULL);

    g_autoptr(GError) error = NULL;
    if (!spry_fan_out_run_async(fan_out, &SPRY_FAN_OUT_OPTIONS(.timeout_ms = 10000), answer, page, &error))
        spry_call_reject(call, "%s", error->message);
}

static bool warehouse_answers(void *warehouse, GError **error) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    return warehouse_count(warehouse, &SPRY_CALL_OPTIONS(.timeout_ms = 1000), (SpryI64List){ 0 }, arena, NULL, error);
}

bool gateway_add_to(Gateway *gateway, SpryServer *server, GError **error) {
    static const GatewayHandlers handlers = { .offers = offers };
    SpryReadinessCheck check =
        SPRY_READINESS_CHECK(.name = "warehouse", .check = warehouse_answers, .data = gateway->warehouse);
    return spry_server_add(server, gateway_service_new(&handlers, gateway), error)
           && spry_server_add_check(server, &check, error);
}

/* THeader carries the trace and the deadline. */
bool gateway_init(Gateway *gateway, const char *catalog, const char *warehouse, GError **error) {
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER);
    SpryMetricOptions offers = SPRY_METRIC_OPTIONS(.name = "gateway_offers_total", .help = "Products that were listed.",
                                                   .kind = SPRY_METRIC_COUNTER, .labels = "state");
    gateway->catalog = spry_client_new(catalog, &options, error);
    gateway->warehouse = gateway->catalog ? spry_client_new(warehouse, &options, error) : NULL;
    gateway->offers = gateway->warehouse ? spry_metric_new(&offers, error) : NULL;
    return gateway->offers != NULL;
}

void gateway_clear(Gateway *gateway) {
    spry_metric_free(gateway->offers);
    spry_client_free(gateway->warehouse);
    spry_client_free(gateway->catalog);
}
