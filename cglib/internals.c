#include "cglib/internals.h"

#include "cglib/objects.h"
#include "cglib/protocol.h"
#include "cglib/turn.h"

#include <math.h>
#include <pthread.h>
#include <thrift/c_glib/thrift_application_exception.h>
#include <thrift/c_glib/thrift_struct.h>
#include <thrift/c_glib/transport/thrift_socket.h>

#define HOLDS_EXCEPTION (1 << G_PARAM_USER_SHIFT)
#define ODD_LAYOUT "does not have the fields of the table"

const SpryType spry_cglib_enum_type = { .kind = SPRY_KIND_ENUM, .size = sizeof(int32_t) };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Held while types are registered and mended. */

static bool assume(bool holds, GType type, const char *what, GError **error) {
    if (!holds)
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_OPTION,
                    "spry cannot host these c_glib stubs: %s %s. Generate the stubs and spry's table from one IDL, and "
                    "build spry against the c_glib that it runs with",
                    g_type_name(type), what);
    return holds;
}

static GTypeQuery query(GType type) {
    GTypeQuery result;
    g_type_query(type, &result);
    return result;
}

static bool check_base_class(GType type, size_t class_size, size_t instance_size, GError **error) {
    return assume(query(type).class_size == class_size && query(type).instance_size == instance_size, type,
                  "has another size than in its header", error);
}

/* Generated get_type functions race with themselves, so each must have run before a second thread can reach it. */
static bool prepare_struct(GType type, GError **error) {
    if (!assume(g_type_parent(type) == THRIFT_TYPE_STRUCT, type, "is not a direct subclass of ThriftStruct", error))
        return false;
    spry_stock_mend_class(type);
    return true;
}

/* Mends every struct that a value of `type` can hold. */
static bool mend_members(const SpryType *type, GError **error) {
    if (!type)
        return true;
    if (type->stock) {
        GType class = type->stock->get_type();
        if (spry_stock_has_mended_members(class))
            return true;
        if (!assume(spry_stock_mend_members(type), class, ODD_LAYOUT, error))
            return false;
    } else if (type->kind == SPRY_KIND_STRUCT) {
        return true;
    }
    for (uint32_t i = 0; i < type->count; i++)
        if (!mend_members(type->fields[i].type, error))
            return false;
    return mend_members(type->item, error) && mend_members(type->value, error);
}

static bool is_enum_list(const SpryType *type) {
    return type->kind == SPRY_KIND_LIST && type->item->kind == SPRY_KIND_ENUM;
}

/* A processor passes arguments and results through properties, some of which are declared wrongly. That of a list of
 * enums treats its GArray as a GPtrArray, and so frees it twice. That of an enum refuses a number beyond the declared
 * ones, and that of a double infinity and NaN, which leaves the reply without a result. */
static bool mend_property(GType owner, const SpryField *field, GError **error) {
    SpryKind kind = field->type->kind;
    if (kind != SPRY_KIND_ENUM && kind != SPRY_KIND_DOUBLE && !is_enum_list(field->type))
        return true;
    GParamSpec *spec = g_object_class_find_property(g_type_class_peek(owner), field->name);
    if (kind == SPRY_KIND_ENUM && G_IS_PARAM_SPEC_INT(spec)) {
        G_PARAM_SPEC_INT(spec)->minimum = G_MININT;
        G_PARAM_SPEC_INT(spec)->maximum = G_MAXINT;
    } else if (kind == SPRY_KIND_DOUBLE && G_IS_PARAM_SPEC_DOUBLE(spec)) {
        G_PARAM_SPEC_DOUBLE(spec)->minimum = -HUGE_VAL;
        G_PARAM_SPEC_DOUBLE(spec)->maximum = HUGE_VAL;
        spec->flags |= G_PARAM_LAX_VALIDATION;
    } else if (kind == SPRY_KIND_LIST && G_IS_PARAM_SPEC_BOXED(spec)) {
        spec->value_type = G_TYPE_ARRAY;
    } else {
        return assume(false, owner, "lacks a property of the table's name and type", error);
    }
    return true;
}

/* No program sees the structs of arguments and results, so they have no signals to end under GObject's global lock. */
static void dispose_nothing(GObject *object G_GNUC_UNUSED) {}

/* A processor never drops its own reference to an exception that is an argument or a return value. */
static void dispose_exceptions(GObject *object) {
    guint count;
    g_autofree GParamSpec **specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(object), &count);
    for (guint i = 0; i < count; i++) {
        g_autoptr(GObject) exception = NULL;
        if (specs[i]->flags & HOLDS_EXCEPTION)
            g_object_get(object, specs[i]->name, &exception, NULL);
        if (exception && g_atomic_int_get(&exception->ref_count) > 2) /* Beside that one and `object`'s. */
            g_object_unref(exception);
    }
}

/* A new object has made its structs, but not its exceptions. */
static void mend_if_exception(GType owner, const SpryField *field) {
    GObjectClass *class = g_type_class_peek(owner);
    GParamSpec *spec = g_object_class_find_property(class, field->name);
    if (!G_IS_PARAM_SPEC_OBJECT(spec))
        return;
    g_autoptr(GObject) fresh = g_object_new(owner, NULL), value = NULL;
    g_object_get(fresh, field->name, &value, NULL);
    if (value)
        return;
    spec->flags |= HOLDS_EXCEPTION;
    class->dispose = dispose_exceptions;
}

static bool mend_wrapper(SpryCglibGetType get_type, const SpryType *layout, GError **error) {
    g_return_val_if_fail(get_type, false);
    GType type = get_type();
    bool is_outcome = layout->kind == SPRY_KIND_UNION;
    G_OBJECT_CLASS(g_type_class_peek(type))->dispose = dispose_nothing;
    for (uint32_t i = 0; i < layout->count; i++) {
        const SpryField *field = &layout->fields[i];
        if (!mend_property(type, field, error))
            return false;
        if (field->type->kind == SPRY_KIND_STRUCT && (!is_outcome || field->id == 0))
            mend_if_exception(type, field);
    }
    return mend_members(layout, error)
           && (!is_outcome || assume(spry_stock_mend_result(type, layout), type, ODD_LAYOUT, error));
}

/* Once only, as calls may be using the properties when the table is prepared again. */
static bool mend_methods(const SpryCglibTable *table, GError **error) {
    GQuark mended = g_quark_from_static_string("spry_stock_mended");
    if (g_type_get_qdata(table->processor(), mended))
        return true;
    const SpryCglibGetType *get_type = table->structs;
    for (uint32_t i = 0; i < table->service.count; i++) {
        const SpryMethod *method = &table->service.methods[i];
        if (!mend_wrapper(*get_type++, method->args, error)
            || (method->outcome && !mend_wrapper(*get_type++, method->outcome, error)))
            return false;
    }
    g_type_set_qdata(table->processor(), mended, (void *)table);
    return true;
}

static size_t first_handler_slot(const SpryCglibTable *table) {
    return query(g_type_parent(table->handler())).class_size;
}

static bool prepare_service(const SpryCglibTable *table, GError **error) {
    for (const SpryCglibGetType *get_type = table->structs; *get_type; get_type++)
        if (!prepare_struct((*get_type)(), error))
            return false;
    g_type_class_ref(table->handler());

    size_t handler_size = first_handler_slot(table) + table->service.count * sizeof(SpryFunction);
    return assume(g_object_class_find_property(g_type_class_ref(table->processor()), "handler"), table->processor(),
                  "has no property \"handler\"", error)
           && assume(query(table->handler()).class_size == handler_size, table->handler(),
                     "does not have one slot for each method of the table", error)
           && mend_methods(table, error) && g_type_class_ref(table->client());
}

static gint32 (*read_socket)(ThriftTransport *socket, gpointer data, guint32 len, GError **error);

/* A handler may call another service of the process through Apache's own transports. */
static gint32 read_socket_lending(ThriftTransport *transport, gpointer data, guint32 len, GError **error) {
    if (!spry_turn_is_mine())
        return read_socket(transport, data, len, error);
    const ThriftSocket *socket = THRIFT_SOCKET(transport);
    g_autofree char *address = socket->path ? g_strconcat("unix:", socket->path, NULL)
                                            : g_strdup_printf("%s:%u", socket->hostname, socket->port);
    spry_turn_lend(address, NULL);
    gint32 status = read_socket(transport, data, len, error);
    spry_turn_reclaim();
    return status;
}

static bool mend_sockets(GError **error) {
    if (read_socket)
        return true;
    if (!check_base_class(THRIFT_TYPE_SOCKET, sizeof(ThriftSocketClass), sizeof(ThriftSocket), error))
        return false;
    ThriftTransportClass *class = g_type_class_ref(THRIFT_TYPE_SOCKET);
    read_socket = class->read;
    class->read = read_socket_lending;
    return true;
}

bool spry_stock_prepare(const SpryCglibTable *table, GError **error) {
    pthread_mutex_lock(&lock);
    bool ready =
        check_base_class(THRIFT_TYPE_PROTOCOL, sizeof(ThriftProtocolClass), sizeof(ThriftProtocol), error)
        && check_base_class(THRIFT_TYPE_TRANSPORT, sizeof(ThriftTransportClass), sizeof(ThriftTransport), error)
        && mend_sockets(error) && prepare_struct(THRIFT_TYPE_APPLICATION_EXCEPTION, error);
    for (; ready && table; table = spry_stock_base(table))
        ready = prepare_service(table, error);
    if (ready) /* GLib would do this safely at first use, but under locks that ThreadSanitizer cannot see. */
        g_object_unref(spry_stock_protocol_new());
    pthread_mutex_unlock(&lock);
    return ready;
}

/* A processor calls through the handler's class, which has a slot for each method in declared order, without looking
 * for NULL. */
bool spry_stock_implements(const SpryCglibTable *table, GObject *handler, uint32_t index) {
    size_t offset = first_handler_slot(table) + index * sizeof(SpryFunction);
    return G_STRUCT_MEMBER(SpryFunction, G_OBJECT_GET_CLASS(handler), (glong)offset) != NULL;
}
