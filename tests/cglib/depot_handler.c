#include "tests/cglib/depot_handler.h"

#include "base_spry.h"

#include <thrift/c_glib/protocol/thrift_binary_protocol.h>
#include <thrift/c_glib/transport/thrift_framed_transport.h>
#include <thrift/c_glib/transport/thrift_socket.h>

#define UNUSED G_GNUC_UNUSED

struct DepotRecord depot_record;

typedef DepotHandler TestDepot;
typedef DepotHandlerClass TestDepotClass;
GType test_depot_get_type(void);
G_DEFINE_TYPE(TestDepot, test_depot, TYPE_DEPOT_HANDLER)

static gboolean same_crate(DepotIf *self UNUSED, Crate **result, const Crate *crate, GError **error UNUSED) {
    g_set_object(result, (Crate *)crate);
    return TRUE;
}

static gboolean same_marks(DepotIf *self UNUSED, GArray **result, Grade grade, const GArray *marks,
                           GError **error UNUSED) {
    depot_record.grade = grade;
    g_array_append_vals(*result, marks->data, marks->len);
    return TRUE;
}

static gboolean same_pick(DepotIf *self UNUSED, Pick **result, const Pick *pick, GError **error UNUSED) {
    g_set_object(result, (Pick *)pick);
    return TRUE;
}

static void count_freed(void *data UNUSED) {
    depot_record.faults_freed++;
}

static gboolean same_fault(DepotIf *self UNUSED, Fault **result, const Fault *fault, GError **error UNUSED) {
    *result = g_object_new(TYPE_FAULT, "why", fault->why, NULL);
    g_object_set_data_full(G_OBJECT(fault), "watch", &depot_record, count_freed);
    g_object_set_data_full(G_OBJECT(*result), "watch", &depot_record, count_freed);
    return TRUE;
}

static void copy_id(void *key, void *value, void *into) {
    g_hash_table_insert(into, g_memdup2(key, sizeof(gint64)), g_memdup2(value, sizeof(gint64)));
}

static gboolean same_ids(DepotIf *self UNUSED, GHashTable **result, const GHashTable *ids, GError **error UNUSED) {
    g_hash_table_foreach((GHashTable *)ids, copy_id, *result);
    return TRUE;
}

static gboolean count(DepotIf *self UNUSED, gint32 *result, const Index *index, GError **error UNUSED) {
    *result = (gint32)(g_hash_table_size(index->by_id) + g_hash_table_size(index->weights)
                       + g_hash_table_size(index->digests) + g_hash_table_size(index->names)
                       + g_hash_table_size(index->codes) + index->pages->len + index->chunks->len);
    return TRUE;
}

static gboolean stock(DepotIf *self UNUSED, GHashTable **result, GError **error UNUSED) {
    static GHashTable *kept;
    static gint32 nine = 9;
    if (!kept) {
        kept = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_insert(kept, (char *)"k", &nine);
    }
    g_hash_table_unref(*result);
    *result = g_hash_table_ref(kept);
    return TRUE;
}

GObject *keep_for_good(GObject *transport) {
    static GSList *kept;
    kept = g_slist_prepend(kept, g_object_ref(transport));
    return transport;
}

static gboolean ask_version(void *protocol, gint32 *result, GError **error) {
    g_autoptr(GObject) base =
        g_object_new(TYPE_BASE_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    return base_if_version(BASE_IF(base), result, error);
}

static gboolean relay(DepotIf *self UNUSED, gint32 *result, gint32 port, gboolean by_socket, GError **error) {
    if (by_socket) {
        g_autoptr(GObject) socket =
            keep_for_good(g_object_new(THRIFT_TYPE_SOCKET, "hostname", "127.0.0.1", "port", port, NULL));
        g_autoptr(GObject) framed =
            keep_for_good(g_object_new(THRIFT_TYPE_FRAMED_TRANSPORT, "transport", socket, NULL));
        g_autoptr(GObject) protocol = g_object_new(THRIFT_TYPE_BINARY_PROTOCOL, "transport", framed, NULL);
        return thrift_transport_open(THRIFT_TRANSPORT(framed), error) && ask_version(protocol, result, error);
    }
    bool has_headers = spry_call_headers(spry_call_current()).len;
    g_autofree char *address = g_strdup_printf("localhost:%d%s", port, has_headers ? "?transport=header" : "");
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, NULL);
    g_autoptr(GObject) protocol = G_OBJECT(spry_cglib_protocol_new(&base_spry_table, client, NULL, NULL));
    return ask_version(protocol, result, error);
}

static void test_depot_init(TestDepot *self UNUSED) {}

static void test_depot_class_init(TestDepotClass *class) {
    class->same_crate = same_crate;
    class->same_marks = same_marks;
    class->same_pick = same_pick;
    class->same_fault = same_fault;
    class->same_ids = same_ids;
    class->count = count;
    class->stock = stock;
    class->relay = relay;
}

SpryService *depot_service_new(void) {
    g_autoptr(GObject) handler = g_object_new(test_depot_get_type(), NULL);
    g_autoptr(GObject) processor = g_object_new(TYPE_DEPOT_PROCESSOR, "handler", handler, NULL);
    g_autoptr(GError) error = NULL;
    SpryService *service = spry_cglib_service_new(&depot_spry_table, THRIFT_PROCESSOR(processor), NULL, &error);
    assert_ok(service, error);
    return service;
}

Fixture *serve_depot(void) {
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server, depot_service_new(), NULL));
    fixture_start(fixture);
    return fixture;
}
