#include "cglib.h"

#include "probe.h"
#include "probe_spry.h"

#include <pthread.h>
#include <stdatomic.h>
#include <thrift/c_glib/thrift_application_exception.h>

#define UNUSED G_GNUC_UNUSED

static atomic_llong counter;

static gboolean ping(ProbeIf *self UNUSED, GError **error UNUSED) {
    return TRUE;
}

static gboolean echo(ProbeIf *self UNUSED, GByteArray **result, const GByteArray *data, GError **error UNUSED) {
    *result = data ? g_byte_array_ref((GByteArray *)data) : g_byte_array_new();
    return TRUE;
}

static gboolean add(ProbeIf *self UNUSED, gint64 *result, gint64 a, gint64 b, GError **error UNUSED) {
    *result = (gint64)((guint64)a + (guint64)b);
    return TRUE;
}

static gboolean mirror(ProbeIf *self UNUSED, Batch **result, const Batch *batch, GError **error UNUSED) {
    g_set_object(result, (Batch *)batch);
    return TRUE;
}

static gboolean block(ProbeIf *self UNUSED, gint32 *result, gint32 millis, GError **error UNUSED) {
    g_usleep((gulong)MAX(millis, 0) * 1000);
    *result = millis;
    return TRUE;
}

static gboolean refuse(ProbeIf *self UNUSED, gint32 code, Refused **refused, GError **error UNUSED) {
    *refused = g_object_new(TYPE_REFUSED, "code", code, "why", "refused", NULL);
    return FALSE;
}

static gboolean fail(ProbeIf *self UNUSED, GError **error) {
    g_set_error(error, THRIFT_APPLICATION_EXCEPTION_ERROR, THRIFT_APPLICATION_EXCEPTION_ERROR_INTERNAL_ERROR,
                "it was asked to");
    return FALSE;
}

static gboolean note(ProbeIf *self UNUSED, gint64 amount, GError **error UNUSED) {
    atomic_fetch_add(&counter, amount);
    return TRUE;
}

static gboolean noted(ProbeIf *self UNUSED, gint64 *result, GError **error UNUSED) {
    *result = counter;
    return TRUE;
}

static gboolean thread_name(ProbeIf *self UNUSED, gchar **result, GError **error UNUSED) {
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    *result = g_strdup(name);
    return TRUE;
}

typedef ProbeHandler StockProbe;
typedef ProbeHandlerClass StockProbeClass;
GType stock_probe_get_type(void);
G_DEFINE_TYPE(StockProbe, stock_probe, TYPE_PROBE_HANDLER)

static void stock_probe_init(StockProbe *self UNUSED) {}

static void stock_probe_class_init(StockProbeClass *class) {
    class->ping = ping;
    class->echo = echo;
    class->add = add;
    class->mirror = mirror;
    class->block = class->later = block;
    class->refuse = refuse;
    class->fail = fail;
    class->note = note;
    class->noted = noted;
    class->thread_name = thread_name;
}

SpryService *cglib_probe_new(GError **error) {
    g_autoptr(GObject) handler = g_object_new(stock_probe_get_type(), NULL);
    g_autoptr(GObject) processor = g_object_new(TYPE_PROBE_PROCESSOR, "handler", handler, NULL);
    return spry_cglib_service_new(&probe_spry_table, THRIFT_PROCESSOR(processor),
                                  &SPRY_CGLIB_OPTIONS(.concurrent = TRUE), error);
}
