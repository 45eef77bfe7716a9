/* A function of a ThriftProtocol returns -1 with the error set, or else a count of bytes that stubs only add up. */
#include "cglib/protocol.h"

#include "cglib/losses.h"
#include "cglib/transport.h"

#include <endian.h>
#include <pthread.h>

#define UNUSED G_GNUC_UNUSED

enum {
    STACK_RESERVE = 64 << 10, /* For what stubs call between one map or set and the next. */
};

typedef ThriftProtocolClass SpryStockProtocolClass;
GType spry_stock_protocol_get_type(void);
G_DEFINE_TYPE(SpryStockProtocol, spry_stock_protocol, THRIFT_TYPE_PROTOCOL)

static SpryStockProtocol *self_of(ThriftProtocol *protocol) {
    return (SpryStockProtocol *)protocol;
}

SpryStockProtocol *spry_stock_protocol_new(void) {
    return g_object_new(spry_stock_protocol_get_type(), NULL);
}

bool spry_stock_put(SpryStockProtocol *protocol, const SpryMessageHeader *header, const SpryType *type, void *value,
                    SpryFaultText *why) {
    if (header->type != SPRY_MESSAGE_EXCEPTION && !spry_stock_can_hold(type, value, why))
        return false;
    size_t len = protocol->in.len;
    SpryWriter out = { .buffer = &protocol->in };
    if (spry_binary_codec.write_header(&out, header) && spry_binary_codec.write(&out, type, value))
        return true;
    protocol->in.len = len;
    *why = spry_fault_text(&out.fault);
    return false;
}

bool spry_stock_take(SpryStockProtocol *protocol, SpryArena *arena, SpryReader *in, SpryMessageHeader *header) {
    *in = spry_reader((SpryBytes){ protocol->out.data, protocol->out.len }, arena, SIZE_MAX);
    return spry_binary_codec.read_header(in, header);
}

void spry_stock_clear_input(SpryStockProtocol *protocol) {
    spry_buffer_clear(&protocol->in);
    protocol->in = SPRY_BUFFER_IN(protocol->in_start);
    protocol->read = 0;
}

void spry_stock_clear_output(SpryStockProtocol *protocol) {
    spry_buffer_clear(&protocol->out);
    protocol->out = SPRY_BUFFER_IN(protocol->out_start);
}

static gint32 fail(const char *why, GError **error) {
    g_set_error_literal(error, THRIFT_PROTOCOL_ERROR, THRIFT_PROTOCOL_ERROR_INVALID_DATA, why);
    return -1;
}

static gint32 nothing(ThriftProtocol *protocol UNUSED, GError **error UNUSED) {
    return 0;
}

SPRY_INLINE gint32 put(ThriftProtocol *protocol, const void *data, size_t len, GError **error) {
    return spry_buffer_append(&self_of(protocol)->out, data, len) ? 0 : fail("memory has run out", error);
}

static gint32 write_byte(ThriftProtocol *protocol, gint8 value, GError **error) {
    return put(protocol, &value, sizeof value, error);
}

static gint32 write_bool(ThriftProtocol *protocol, gboolean value, GError **error) {
    return write_byte(protocol, value ? 1 : 0, error);
}

static gint32 write_i16(ThriftProtocol *protocol, gint16 value, GError **error) {
    return put(protocol, &(uint16_t){ htobe16((uint16_t)value) }, sizeof value, error);
}

static gint32 write_i32(ThriftProtocol *protocol, gint32 value, GError **error) {
    return put(protocol, &(uint32_t){ htobe32((uint32_t)value) }, sizeof value, error);
}

static gint32 write_i64(ThriftProtocol *protocol, gint64 value, GError **error) {
    return put(protocol, &(uint64_t){ htobe64((uint64_t)value) }, sizeof value, error);
}

static gint32 write_double(ThriftProtocol *protocol, gdouble value, GError **error) {
    gint64 bits;
    memcpy(&bits, &value, sizeof bits);
    return write_i64(protocol, bits, error);
}

static gint32 write_span(ThriftProtocol *protocol, const void *data, size_t len, GError **error) {
    if (len > SPRY_MAX_FRAME)
        return fail("a string is over the 1 GiB that a frame can hold", error);
    return write_i32(protocol, (gint32)len, error) < 0 ? -1 : put(protocol, data, len, error);
}

static gint32 write_binary(ThriftProtocol *protocol, gpointer data, guint32 len, GError **error) {
    return write_span(protocol, data, len, error);
}

static gint32 write_string(ThriftProtocol *protocol, const gchar *text, GError **error) {
    return write_span(protocol, text, text ? strlen(text) : 0, error);
}

static gint32 write_message_begin(ThriftProtocol *protocol, const gchar *name, ThriftMessageType type, gint32 seqid,
                                  GError **error) {
    SpryWriter out = { .buffer = &self_of(protocol)->out };
    out.buffer->len = 0;
    return spry_binary_codec.write_header(&out, &(SpryMessageHeader){ spry_str(name), (SpryMessageType)type, seqid })
               ? 0
               : fail("memory has run out", error);
}

static gint32 write_message_end(ThriftProtocol *protocol, GError **error) {
    SpryStockProtocol *self = self_of(protocol);
    return !self->on_message || self->on_message(self, error) ? 0 : -1;
}

static gint32 write_struct_begin(ThriftProtocol *protocol UNUSED, const gchar *name UNUSED, GError **error UNUSED) {
    return 0;
}

static gint32 write_field_begin(ThriftProtocol *protocol, const gchar *name UNUSED, ThriftType type, gint16 id,
                                GError **error) {
    const uint8_t header[] = { (uint8_t)type, (uint8_t)((uint16_t)id >> 8), (uint8_t)id };
    return put(protocol, header, sizeof header, error);
}

static gint32 write_field_stop(ThriftProtocol *protocol, GError **error) {
    return write_byte(protocol, T_STOP, error);
}

static gint32 write_list_begin(ThriftProtocol *protocol, ThriftType item, guint32 count, GError **error) {
    return write_byte(protocol, (gint8)item, error) < 0 ? -1 : write_i32(protocol, (gint32)count, error);
}

/* Huge if that is not known. */
static size_t stack_left(void) {
    static _Thread_local void *lowest;
    pthread_attr_t attributes;
    if (!lowest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &(size_t){ 0 });
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
}

/* Next the stub puts the keys on the stack, where they stay until it has written the whole struct. So many small maps
 * overflow it as one large one does. */
static gint32 write_set_begin(ThriftProtocol *protocol, ThriftType item, guint32 count, GError **error) {
    if (stack_left() < (size_t)count * sizeof(void *) + STACK_RESERVE)
        return fail("c_glib stubs write maps and sets on the stack, and these have too many entries for it", error);
    return write_list_begin(protocol, item, count, error);
}

static gint32 write_map_begin(ThriftProtocol *protocol, ThriftType key, ThriftType value, guint32 count,
                              GError **error) {
    return write_byte(protocol, (gint8)key, error) < 0 ? -1 : write_set_begin(protocol, value, count, error);
}

/* Stubs read past the end only if they were made from another IDL than the table. */
SPRY_INLINE const uint8_t *advance(ThriftProtocol *protocol, size_t len, GError **error) {
    SpryStockProtocol *self = self_of(protocol);
    if (SPRY_UNLIKELY(len > self->in.len - self->read)) {
        fail("the stubs read past the end of a message; generate them and spry's table from the same IDL", error);
        return NULL;
    }
    self->read += len;
    return self->in.data + self->read - len;
}

SPRY_INLINE gint32 get(ThriftProtocol *protocol, void *into, size_t len, GError **error) {
    const uint8_t *from = advance(protocol, len, error);
    if (from)
        memcpy(into, from, len);
    else
        memset(into, 0, len);
    return from ? 0 : -1;
}

static gint32 read_byte(ThriftProtocol *protocol, gint8 *value, GError **error) {
    return get(protocol, value, sizeof *value, error);
}

static gint32 read_bool(ThriftProtocol *protocol, gboolean *value, GError **error) {
    gint8 byte;
    gint32 status = read_byte(protocol, &byte, error);
    *value = byte != 0;
    return status;
}

static gint32 read_i16(ThriftProtocol *protocol, gint16 *value, GError **error) {
    gint32 status = get(protocol, value, sizeof *value, error);
    *value = (gint16)be16toh((uint16_t)*value);
    return status;
}

static gint32 read_i32(ThriftProtocol *protocol, gint32 *value, GError **error) {
    gint32 status = get(protocol, value, sizeof *value, error);
    *value = (gint32)be32toh((uint32_t)*value);
    return status;
}

static gint32 read_i64(ThriftProtocol *protocol, gint64 *value, GError **error) {
    gint32 status = get(protocol, value, sizeof *value, error);
    *value = (gint64)be64toh((uint64_t)*value);
    return status;
}

static gint32 read_double(ThriftProtocol *protocol, gdouble *value, GError **error) {
    gint64 bits;
    gint32 status = read_i64(protocol, &bits, error);
    memcpy(value, &bits, sizeof bits);
    return status;
}

/* The copy has a NUL after it. thrift_protocol_skip frees it even after a failure. */
static gint32 read_binary(ThriftProtocol *protocol, gpointer *data, guint32 *len, GError **error) {
    *data = NULL;
    const uint8_t *from = read_i32(protocol, (gint32 *)len, error) < 0 ? NULL : advance(protocol, *len, error);
    if (!from)
        return -1;
    *data = g_malloc((size_t)*len + 1);
    *spry_put_raw(*data, from, *len) = '\0';
    return 0;
}

static gint32 read_string(ThriftProtocol *protocol, gchar **text, GError **error) {
    gpointer data;
    gint32 status = read_binary(protocol, &data, &(guint32){ 0 }, error);
    *text = data;
    return status;
}

static gint32 read_message_begin(ThriftProtocol *protocol, gchar **name, ThriftMessageType *type, gint32 *seqid,
                                 GError **error) {
    *name = NULL;
    gint32 first;
    if (self_of(protocol)->read == self_of(protocol)->in.len)
        return fail("no call awaits its reply", error);
    if (read_i32(protocol, &first, error) < 0 || read_string(protocol, name, error) < 0)
        return -1;
    *type = first & 0xff;
    return read_i32(protocol, seqid, error);
}

static gint32 read_message_end(ThriftProtocol *protocol, GError **error UNUSED) {
    SpryStockProtocol *self = self_of(protocol);
    if (self->read == self->in.len)
        spry_stock_clear_input(self);
    return 0;
}

static gint32 read_struct_begin(ThriftProtocol *protocol UNUSED, gchar **name, GError **error UNUSED) {
    *name = NULL;
    return 0;
}

static gint32 read_type(ThriftProtocol *protocol, ThriftType *type, GError **error) {
    uint8_t byte;
    gint32 status = get(protocol, &byte, sizeof byte, error);
    *type = byte;
    return status;
}

static gint32 read_field_begin(ThriftProtocol *protocol, gchar **name, ThriftType *type, gint16 *id, GError **error) {
    *name = NULL;
    *id = 0;
    gint32 status = read_type(protocol, type, error);
    return *type == T_STOP ? status : read_i16(protocol, id, error);
}

static gint32 read_list_begin(ThriftProtocol *protocol, ThriftType *item, guint32 *count, GError **error) {
    return read_type(protocol, item, error) < 0 ? -1 : read_i32(protocol, (gint32 *)count, error);
}

static gint32 read_map_begin(ThriftProtocol *protocol, ThriftType *key, ThriftType *value, guint32 *count,
                             GError **error) {
    return read_type(protocol, key, error) < 0 ? -1 : read_list_begin(protocol, value, count, error);
}

static gint least_size(ThriftProtocol *protocol UNUSED, ThriftType type UNUSED, GError **error UNUSED) {
    return 0;
}

static void spry_stock_protocol_init(SpryStockProtocol *self) {
    self->parent.transport = spry_stock_transport_new();
    spry_stock_clear_input(self);
    spry_stock_clear_output(self);
}

/* A processor asks for it twice a call. As a pointer, in this class, it skips most of GObject's search and checks. */
static void get_transport(GObject *object, guint id UNUSED, GValue *value, GParamSpec *spec UNUSED) {
    g_value_set_pointer(value, g_object_ref(((ThriftProtocol *)object)->transport));
}

static void finalize(GObject *object) {
    SpryStockProtocol *self = (SpryStockProtocol *)object;
    spry_buffer_clear(&self->in);
    spry_buffer_clear(&self->out);
    if (self->free_data)
        self->free_data(self->data);
    G_OBJECT_CLASS(spry_stock_protocol_parent_class)->finalize(object);
}

static void spry_stock_protocol_class_init(SpryStockProtocolClass *class) {
    class->parent.finalize = finalize;
    class->parent.get_property = get_transport;
    g_object_class_install_property(&class->parent, 1, g_param_spec_pointer("transport", NULL, NULL, G_PARAM_READABLE));
    class->write_message_begin = write_message_begin;
    class->write_message_end = write_message_end;
    class->write_struct_begin = write_struct_begin;
    class->write_field_begin = write_field_begin;
    class->write_field_stop = write_field_stop;
    class->write_map_begin = write_map_begin;
    class->write_list_begin = write_list_begin;
    class->write_set_begin = write_set_begin;
    class->write_bool = write_bool;
    class->write_byte = write_byte;
    class->write_i16 = write_i16;
    class->write_i32 = write_i32;
    class->write_i64 = write_i64;
    class->write_double = write_double;
    class->write_string = write_string;
    class->write_binary = write_binary;
    class->write_struct_end = class->write_field_end = nothing;
    class->write_map_end = class->write_list_end = class->write_set_end = nothing;

    class->read_message_begin = read_message_begin;
    class->read_message_end = read_message_end;
    class->read_struct_begin = read_struct_begin;
    class->read_field_begin = read_field_begin;
    class->read_map_begin = read_map_begin;
    class->read_list_begin = class->read_set_begin = read_list_begin;
    class->read_bool = read_bool;
    class->read_byte = read_byte;
    class->read_i16 = read_i16;
    class->read_i32 = read_i32;
    class->read_i64 = read_i64;
    class->read_double = read_double;
    class->read_string = read_string;
    class->read_binary = read_binary;
    class->read_struct_end = class->read_field_end = nothing;
    class->read_map_end = class->read_list_end = class->read_set_end = nothing;
    class->get_min_serialized_size = least_size;
}
