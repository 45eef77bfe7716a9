#include "tests/cglib/shop_handler.h"

#include <stdlib.h>

#define UNUSED G_GNUC_UNUSED

typedef struct {
    ShopHandler parent;
    Fixture *fixture;
} TestShop;
typedef ShopHandlerClass TestShopClass;
GType test_shop_get_type(void);
G_DEFINE_TYPE(TestShop, test_shop, TYPE_SHOP_HANDLER)

static gboolean version(BaseIf *self UNUSED, gint32 *result, GError **error UNUSED) {
    *result = 7;
    return TRUE;
}

static gboolean mirror(ShopIf *self UNUSED, Order **result, const Order *order, GError **error UNUSED) {
    g_set_object(result, (Order *)order);
    return TRUE;
}

static gboolean hold(ShopIf *self, gint32 *result, gint32 releases, GError **error UNUSED) {
    Fixture *fixture = ((TestShop *)self)->fixture;
    latch_open(&fixture->started);
    latch_wait_for(&fixture->release, (unsigned)releases);
    *result = releases;
    return TRUE;
}

static gboolean deposit(ShopIf *self UNUSED, gint32 *result, gint32 amount, GError **error UNUSED) {
    static gint32 balance;
    *result = balance + amount;
    g_usleep(100); /* Widens a race, if there is one. */
    balance = *result;
    return TRUE;
}

bool shop_must_stay_open;

static gboolean act(ShopIf *self, gchar **result, gint32 how, Gone **gone, GError **error) {
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    *result = g_strdup(how == RETURN_PROCESSOR_NAME ? G_OBJECT_TYPE_NAME(spry_call_data(spry_call_current())) : name);
    if (how == THROW_GONE)
        *gone = g_object_new(TYPE_GONE, "code", 410, NULL);
    if (how == RETURN_WITH_ERROR_SET || how == FAIL_WITH_CODE_9)
        g_set_error(error, G_FILE_ERROR, 9, "Server overloaded, said another");
    if (how == FAIL_THROUGH_SPRY)
        spry_call_fail(spry_call_current(), "through spry");
    if (how == REFUSE_THROUGH_SPRY)
        spry_call_reject(spry_call_current(), "try later");
    if (shop_must_stay_open && (how == SHUT_DOWN || how == SHUT_DOWN_WHEN_RELEASED || how == EXIT_WHEN_RELEASED))
        return FALSE;
    if (how == SHUT_DOWN_WHEN_RELEASED || how == EXIT_WHEN_RELEASED)
        hold(self, &(gint32){ 0 }, 1, error);
    if (how == EXIT_WHEN_RELEASED)
        exit(3);
    if (how == SHUT_DOWN || how == SHUT_DOWN_WHEN_RELEASED)
        return spry_shutdown(SPRY_UNLIMITED, error);
    return how < THROW_GONE || how == FAIL_THROUGH_SPRY;
}

static gboolean note(ShopIf *self, gint32 how, GError **error) {
    Fixture *fixture = ((TestShop *)self)->fixture;
    fixture->noted++;
    if (how == DEFER) {
        spry_call_defer(fixture->held[0] = spry_call_current());
        latch_open(&fixture->started);
    }
    if (how == FAIL_WITH_CODE_9)
        g_set_error(error, G_FILE_ERROR, 9, "a oneway failed");
    return how != FAIL_WITH_CODE_9;
}

static gboolean same_size(ShopIf *self UNUSED, Size *result, Size size, GError **error UNUSED) {
    *result = size;
    return TRUE;
}

static gboolean same_sizes(ShopIf *self UNUSED, GArray **result, const GArray *sizes, GError **error UNUSED) {
    g_array_append_vals(*result, sizes->data, sizes->len);
    return TRUE;
}

static gboolean same_weight(ShopIf *self UNUSED, gdouble *result, gdouble weight, GError **error UNUSED) {
    *result = weight;
    return TRUE;
}

static gboolean tally(ShopIf *self UNUSED, Order **result, gint32 maps, gint32 entries, GError **error UNUSED) {
    g_autoptr(GHashTable) map = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    for (gint32 i = 0; i < entries; i++)
        g_hash_table_add(map, g_memdup2(&i, sizeof i));
    Order *order = *result;
    g_ptr_array_set_free_func(order->tallies, (GDestroyNotify)g_hash_table_unref);
    for (gint32 i = 0; i < maps; i++)
        g_ptr_array_add(order->tallies, g_hash_table_ref(map));
    if (!maps)
        g_hash_table_add(order->sizes, GINT_TO_POINTER(SIZE_NONE));
    order->__isset_tallies = order->__isset_sizes = TRUE;
    return TRUE;
}

static void test_shop_init(TestShop *self UNUSED) {}

static void test_shop_class_init(TestShopClass *class) {
    BASE_HANDLER_CLASS(class)->version = version;
    class->mirror = mirror;
    class->hold = hold;
    class->deposit = deposit;
    class->act = act;
    class->note = note;
    class->same_size = same_size;
    class->same_sizes = same_sizes;
    class->same_weight = same_weight;
    class->tally = tally;
}

ThriftProcessor *shop_processor_new(Fixture *fixture) {
    g_autoptr(GObject) handler = g_object_new(test_shop_get_type(), NULL);
    ((TestShop *)handler)->fixture = fixture;
    return g_object_new(TYPE_SHOP_PROCESSOR, "handler", handler, NULL);
}

SpryService *shop_service_new(Fixture *fixture, const SpryCglibOptions *options) {
    g_autoptr(GObject) processor = G_OBJECT(shop_processor_new(fixture));
    g_autoptr(GError) error = NULL;
    SpryService *service = spry_cglib_service_new(&shop_spry_table, THRIFT_PROCESSOR(processor), options, &error);
    assert_ok(service, error);
    return service;
}

Fixture *serve_shop(SpryServerOptions options, const SpryCglibOptions *stock_options) {
    Fixture *fixture = fixture_new(options);
    ck_assert(spry_server_add(fixture->server, shop_service_new(fixture, stock_options), NULL));
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    fixture_start(fixture);
    return fixture;
}
