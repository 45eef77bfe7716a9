/* The accounts' handlers and caller on the stubs of Apache's c_glib generator. */
#include "probe.h"
#include "probe_spry.h"
#include "tests/soak/accounts.h"

#include <thrift/c_glib/thrift_application_exception.h>

static gboolean echo(ProbeIf *self G_GNUC_UNUSED, GByteArray **result, const GByteArray *data, GError **error) {
    if (accounts_record_echo(data->data) == FAIL) {
        g_set_error(error, THRIFT_APPLICATION_EXCEPTION_ERROR, THRIFT_APPLICATION_EXCEPTION_ERROR_INTERNAL_ERROR,
                    "it was asked to");
        return FALSE;
    }
    *result = g_byte_array_ref((GByteArray *)data);
    return TRUE;
}

static gboolean note(ProbeIf *self G_GNUC_UNUSED, gint64 id, GError **error G_GNUC_UNUSED) {
    accounts_record_run((uint32_t)id);
    return TRUE;
}

typedef ProbeHandler Accountant;
typedef ProbeHandlerClass AccountantClass;
GType accountant_get_type(void);
G_DEFINE_TYPE(Accountant, accountant, TYPE_PROBE_HANDLER)

static void accountant_init(Accountant *self G_GNUC_UNUSED) {}

static void accountant_class_init(AccountantClass *class) {
    class->echo = echo;
    class->note = note;
}

SpryService *accounts_stock_service_new(void) {
    g_autoptr(GObject) handler = g_object_new(accountant_get_type(), NULL);
    g_autoptr(GObject) processor = g_object_new(TYPE_PROBE_PROCESSOR, "handler", handler, NULL);
    return spry_cglib_service_new(&probe_spry_table, THRIFT_PROCESSOR(processor),
                                  &SPRY_CGLIB_OPTIONS(.concurrent = TRUE), NULL);
}

GByteArray *stock_echo(SpryClient *client, const SpryCallOptions *options, const GByteArray *argument, GError **error) {
    g_autoptr(GObject) protocol = G_OBJECT(spry_cglib_protocol_new(&probe_spry_table, client, options, error));
    if (!protocol)
        return NULL;
    g_autoptr(GObject) stub =
        g_object_new(TYPE_PROBE_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    g_autoptr(GByteArray) result = NULL;
    return probe_if_echo(PROBE_IF(stub), &result, argument, error) ? g_steal_pointer(&result) : NULL;
}
