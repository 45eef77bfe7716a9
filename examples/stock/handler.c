/* The store as it would be written for Apache's own server: it knows nothing of spry, and takes no lock. */
#include "handler.h"

typedef struct {
    StoreHandler parent;
    GHashTable *values;
} TableHandler;
typedef StoreHandlerClass TableHandlerClass;
GType table_handler_get_type(void);
G_DEFINE_TYPE(TableHandler, table_handler, TYPE_STORE_HANDLER)

static GHashTable *values_of(StoreIf *self) {
    return ((TableHandler *)self)->values;
}

/* A string that the caller left out is NULL. */
static gboolean put(StoreIf *self, const gchar *key, const gchar *value, GError **error G_GNUC_UNUSED) {
    g_hash_table_insert(values_of(self), g_strdup(key ? key : ""), g_strdup(value ? value : ""));
    return TRUE;
}

static gboolean get(StoreIf *self, gchar **value, const gchar *key, NotFound **not_found,
                    GError **error G_GNUC_UNUSED) {
    *value = g_strdup(g_hash_table_lookup(values_of(self), key ? key : ""));
    if (!*value)
        *not_found = g_object_new(TYPE_NOT_FOUND, "key", key, NULL);
    return *value != NULL;
}

static gboolean sync_table(StoreIf *self, gint32 *keys, GError **error G_GNUC_UNUSED) {
    *keys = (gint32)g_hash_table_size(values_of(self));
    return TRUE;
}

static void table_handler_init(TableHandler *self) {
    self->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void finalize(GObject *self) {
    g_hash_table_unref(((TableHandler *)self)->values);
    G_OBJECT_CLASS(table_handler_parent_class)->finalize(self);
}

static void table_handler_class_init(TableHandlerClass *class) {
    G_OBJECT_CLASS(class)->finalize = finalize;
    class->put = put;
    class->get = get;
    class->sync = sync_table;
}

ThriftProcessor *store_processor_new(void) {
    g_autoptr(GObject) handler = g_object_new(table_handler_get_type(), NULL);
    return g_object_new(TYPE_STORE_PROCESSOR, "handler", handler, NULL);
}
