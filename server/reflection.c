/* The answer is put together once, before the start. The handler only encodes it, so it runs on the IO loop and needs
 * no worker. */
#include "server/reflection.h"

#include <spry/stub.h>

#define FIELD(T, ID, name, type)                                                                                       \
    { #name, &(type), offsetof(T, name), .id = (ID) }
#define STRUCT_TABLE(T, table, rows)                                                                                   \
    static const SpryType table = {                                                                                    \
        .kind = SPRY_KIND_STRUCT, .size = sizeof(T), .name = #T, .count = G_N_ELEMENTS(rows), .fields = (rows)         \
    }

typedef SpryBytes Container; /* Each has this size. */

static const SpryType includes_type = {
    .kind = SPRY_KIND_MAP,
    .size = sizeof(Container),
    .item = &spry_string_type,
    .value = &spry_i32_type,
    .entry_size = sizeof(SpryIdlInclude),
    .value_offset = offsetof(SpryIdlInclude, file),
};
static const SpryField file_fields[] = {
    FIELD(SpryIdlFile, 1, name, spry_string_type),
    FIELD(SpryIdlFile, 2, text, spry_binary_type),
    FIELD(SpryIdlFile, 3, includes, includes_type),
    FIELD(SpryIdlFile, 4, allow_neg_keys, spry_bool_type),
};
STRUCT_TABLE(SpryIdlFile, file_type, file_fields);

static const SpryField service_fields[] = {
    FIELD(SpryIdlService, 1, name, spry_string_type),
    FIELD(SpryIdlService, 2, definition, spry_string_type),
    { "file", &spry_i32_type, offsetof(SpryIdlService, file), offsetof(SpryIdlService, has_file), .id = 3,
      .flags = SPRY_FIELD_OPTIONAL },
};
STRUCT_TABLE(SpryIdlService, service_type, service_fields);

SPRY_LIST_TABLE(Container, services_type, service_type);
SPRY_LIST_TABLE(Container, files_type, file_type);
static const SpryField idl_fields[] = {
    FIELD(SpryIdl, 1, services, services_type),
    FIELD(SpryIdl, 2, files, files_type),
};
STRUCT_TABLE(SpryIdl, idl_type, idl_fields);

static const SpryField outcome_fields[] = { SPRY_OUTCOME_FIELD(0, "success", &idl_type) };

typedef struct {
    GArray *services, *files;
    GPtrArray *blocks; /* What those point to. */
} Description;

static void answer(SpryFunction handler G_GNUC_UNUSED, SpryCall *call, const void *args G_GNUC_UNUSED) {
    const Description *description = spry_call_data(call);
    const SpryIdl idl = {
        { (const void *)description->services->data, description->services->len },
        { (const void *)description->files->data, description->files->len },
    };
    spry_stub_answer(call, &spry_reflect_method, 0, &idl);
}

const SpryMethod spry_reflect_method = {
    .name = "spry_reflect",
    .flags = SPRY_METHOD_IDEMPOTENT,
    .args = &(const SpryType){ .kind = SPRY_KIND_STRUCT, .size = 1, .name = "spry_reflect_args" },
    .outcome = &(const SpryType){ .kind = SPRY_KIND_UNION,
                                  .size = sizeof(SpryOutcome),
                                  .name = "spry_reflect_result",
                                  .count = 1,
                                  .fields = outcome_fields },
    .invoke = answer,
};

static const SpryServiceType reflection_type = { .name = "SpryReflection",
                                                 .methods = &spry_reflect_method,
                                                 .count = 1 };

static void *keep(Description *description, void *block) {
    g_ptr_array_add(description->blocks, block);
    return block;
}

/* Returns the file's index. `indexes` has those of the sources that are listed already. */
static int32_t list_file(Description *description, GHashTable *indexes, const SprySource *source) {
    void *index;
    if (g_hash_table_lookup_extended(indexes, source, NULL, &index))
        return GPOINTER_TO_INT(index);

    SpryIdlInclude *includes = keep(description, g_new(SpryIdlInclude, source->count));
    for (uint32_t i = 0; i < source->count; i++) {
        const SprySourceInclude *include = &source->includes[i];
        includes[i] = (SpryIdlInclude){ spry_str(include->path), list_file(description, indexes, include->source) };
    }
    const char *text = keep(description, g_strjoinv("", (char **)source->text));
    SpryIdlFile file = { spry_str(source->name),
                         { (const uint8_t *)text, strlen(text) },
                         { includes, source->count },
                         source->flags & SPRY_SOURCE_NEG_KEYS };
    g_hash_table_insert(indexes, (void *)source, GUINT_TO_POINTER(description->files->len));
    return (int32_t)g_array_append_val(description->files, file)->len - 1;
}

static Description *describe(const GPtrArray *services) {
    Description *description = g_new(Description, 1);
    *description = (Description){
        g_array_new(false, false, sizeof(SpryIdlService)),
        g_array_new(false, false, sizeof(SpryIdlFile)),
        g_ptr_array_new_with_free_func(g_free),
    };
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < services->len; i++) {
        const SpryService *service = services->pdata[i];
        const SprySource *source = service->type->source;
        SpryIdlService row = { spry_str(service->name), spry_str(service->type->name),
                               source ? list_file(description, indexes, source) : 0, source != NULL };
        g_array_append_val(description->services, row);
    }
    return description;
}

static void free_description(void *data) {
    Description *description = data;
    g_array_unref(description->services);
    g_array_unref(description->files);
    g_ptr_array_unref(description->blocks);
    g_free(description);
}

bool spry_reflection_add(SpryRouter *router, GError **error) {
    const GPtrArray *services = router->services;
    if (((const SpryService *)services->pdata[services->len - 1])->type == &reflection_type)
        return true;

    const SpryFunction handler = (SpryFunction)answer;
    SpryService *service = spry_stub_service_new(&reflection_type, &handler, describe(services));
    service->adapter = service->data;
    service->free_adapter = free_description;
    spry_service_set_inline(service, NULL, NULL);
    if (!spry_router_add(router, service, error))
        return false;
    spry_router_share(router, &service->routes[0]);
    return true;
}
