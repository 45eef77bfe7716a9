#include "cglib/transport.h"

#define UNUSED G_GNUC_UNUSED

typedef ThriftTransport SpryStockTransport;
typedef ThriftTransportClass SpryStockTransportClass;
GType spry_stock_transport_get_type(void);
G_DEFINE_TYPE(SpryStockTransport, spry_stock_transport, THRIFT_TYPE_TRANSPORT)

ThriftTransport *spry_stock_transport_new(void) {
    return g_object_new(spry_stock_transport_get_type(), NULL);
}

static gboolean is_open(ThriftTransport *transport UNUSED) {
    return TRUE;
}

static gboolean succeed(ThriftTransport *transport UNUSED, GError **error UNUSED) {
    return TRUE;
}

static gboolean refuse_write(ThriftTransport *transport UNUSED, gpointer data UNUSED, guint32 len UNUSED,
                             GError **error) {
    g_set_error_literal(error, THRIFT_TRANSPORT_ERROR, THRIFT_TRANSPORT_ERROR_UNKNOWN,
                        "spry's transport carries no bytes; use its protocol");
    return FALSE;
}

static gint32 refuse_read(ThriftTransport *transport, gpointer data, guint32 len, GError **error) {
    refuse_write(transport, data, len, error);
    return -1;
}

static void spry_stock_transport_init(SpryStockTransport *self UNUSED) {}

/* A slot that is left unset calls itself for ever. */
static void spry_stock_transport_class_init(SpryStockTransportClass *class) {
    class->is_open = is_open;
    class->peek = class->open = class->close = class->read_end = class->write_end = class->flush = succeed;
    class->read = class->read_all = refuse_read;
    class->write = refuse_write;
}
