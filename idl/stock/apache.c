#include "idl/stock/apache.h"

#include "idl/model/diagnostic.h"

/* Bytes of heap, from mallinfo2 over many empty objects, with Thrift 0.17 and GLib 2.74 on x86-64. */
enum {
    OBJECT_SIZE = 64,
    FIELD_SIZE = 16, /* With its __isset_ flag. */
    ARRAY_SIZE = 48,
    HASH_TABLE_SIZE = 240,
};

/* Every capital but the first starts a word, so "HTTPServer" gives "h_t_t_p_server". */
static void append_underscored(GString *text, const char *name) {
    for (const char *at = name; *at; at++) {
        if (at != name && g_ascii_isupper(*at))
            g_string_append_c(text, '_');
        g_string_append_c(text, g_ascii_tolower(*at));
    }
}

static const char *stock_name(const IdlFile *file, const char *name) {
    GString *text = g_string_new(NULL);
    if (file->stock_prefix) {
        append_underscored(text, file->stock_prefix);
        g_strdelimit(text->str, ".", '_');
        g_string_append_c(text, '_');
    }
    append_underscored(text, name);
    return idl_keep(file->program, g_string_free(text, false));
}

const char *idl_stock_name(const IdlDefinition *definition) {
    return stock_name(definition->name.place.file, definition->name.text);
}

const char *idl_stock_helper_name(const IdlDefinition *service, const IdlMethod *method, const char *role) {
    g_autoptr(GString) name = g_string_new(service->name.text);
    for (const char *at = method->name.text; *at; at++)
        if (*at != '_')
            g_string_append_c(name, at == method->name.text || at[-1] == '_' ? g_ascii_toupper(*at) : *at);
    return stock_name(service->name.place.file, g_string_append(name, role)->str);
}

GPtrArray *idl_stock_files(const IdlFile *file) {
    GPtrArray *names = idl_array(file->program);
    g_ptr_array_add(names, idl_format(file->program, "%s_types", stock_name(file, file->stem)));
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        if (definition->kind == IDL_SERVICE)
            g_ptr_array_add(names, (char *)idl_stock_name(definition));
    return names;
}

/* Here capitals start no word, so "MaxSizes" gives "maxsizes_constant". */
GPtrArray *idl_stock_constants(const IdlFile *file) {
    GPtrArray *names = idl_array(file->program);
    for (guint i = 0; i < file->program->files->len; i++) {
        const IdlFile *home = file->program->files->pdata[i];
        const IdlDefinition *each = idl_file_sees(file, home) ? home->definitions : NULL;
        for (; each; each = each->next) {
            if (each->kind != IDL_CONST
                || !(idl_is_container(each->use->type->kind) || idl_has_fields(each->use->type->kind)))
                continue;
            g_autofree char *lower = g_ascii_strdown(each->name.text, -1);
            g_ptr_array_add(names, idl_format(file->program, "%s_constant", stock_name(home, lower)));
        }
    }
    return names;
}

typedef struct {
    GHashTable *seen; /* A set of IdlTypes. */
    GPtrArray *structs;
} Reach;

static void reach_type(Reach *reach, IdlType *type) {
    if (!type || !g_hash_table_add(reach->seen, type))
        return;
    reach_type(reach, type->item);
    reach_type(reach, type->value);
    if (idl_has_fields(type->kind))
        g_ptr_array_add(reach->structs, type->definition);
}

static void reach_fields(Reach *reach, const IdlDefinition *owner) {
    for (const IdlField *field = owner->fields; field; field = field->next)
        reach_type(reach, field->use->type);
}

GPtrArray *idl_stock_structs(const IdlDefinition *service) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Reach reach = { seen, g_ptr_array_new() };
    for (const IdlMethod *method = service->methods; method; method = method->next) {
        reach_fields(&reach, method->args);
        reach_type(&reach, method->result ? method->result->type : NULL);
        reach_fields(&reach, method->throws);
    }
    for (guint i = 0; i < reach.structs->len; i++) /* It grows meanwhile. */
        reach_fields(&reach, reach.structs->pdata[i]);
    return reach.structs;
}

/* A new object makes its containers, structs and unions at once, even optional ones, but not its exceptions. */
static size_t made_for(const IdlField *field) {
    const IdlType *type = field->use->type;
    if (idl_is_container(type->kind))
        return type->kind == IDL_LIST ? ARRAY_SIZE : HASH_TABLE_SIZE;
    return type->kind == IDL_STRUCT || type->kind == IDL_UNION ? type->definition->stock_size : 0;
}

/* It builds its defaults too. */
static size_t made_for_parts(const IdlValue *value) {
    size_t size = 0;
    for (size_t i = 0; value && i < value->count; i++)
        size += OBJECT_SIZE + made_for_parts(value->parts[i]);
    return size;
}

/* Unions of unions could double the size at each level, hence the cap. */
static void estimate(IdlDefinition *owner) {
    owner->stock_size = OBJECT_SIZE;
    for (const IdlField *field = owner->fields; field; field = field->next)
        owner->stock_size =
            MIN(owner->stock_size + FIELD_SIZE + made_for(field) + made_for_parts(field->value), IDL_MAX_STRUCT_SIZE);
}

static bool check_use(const IdlTypeUse *use) {
    if (use && use->kind == IDL_UUID)
        return idl_fail(use->name.place, "Apache's c_glib stubs have no uuid; use binary, or generate native stubs");
    return !use || (check_use(use->item) && check_use(use->value));
}

static bool check_definition(const IdlDefinition *definition) {
    for (const IdlField *field = definition->fields; field; field = field->next) {
        if (field->by_pointer)
            return idl_fail(field->use->name.place,
                            "in Apache's c_glib stubs, \"%s\" can hold itself only through a list, set or map",
                            definition->name.text);
        if (!check_use(field->use))
            return false;
    }
    for (const IdlMethod *method = definition->methods; method; method = method->next)
        if (!check_use(method->result) || !check_definition(method->args))
            return false;
    return check_use(definition->use);
}

static bool check_defaults(const IdlDefinition *owner) {
    for (const IdlField *field = owner->fields; field; field = field->next)
        if (field->value && field->use->type->kind == IDL_BINARY)
            return idl_fail(field->name.place, "Apache's c_glib stubs crash on a binary with a default; remove it");
    return true;
}

/* Stubs set such a field to a C string, and free it as a GByteArray unless the peer has sent another. */
static bool check_service(const IdlDefinition *service) {
    g_autoptr(GPtrArray) structs = idl_stock_structs(service);
    for (const IdlMethod *method = service->methods; method; method = method->next)
        g_ptr_array_add(structs, method->args);
    for (guint i = 0; i < structs->len; i++)
        if (!check_defaults(structs->pdata[i]))
            return false;
    return true;
}

/* `writers` has the IdlFile that each stock file so far comes from. */
static bool check_file_names(IdlFile *file, GHashTable *writers) {
    IdlPlace start = { file, 0 };
    for (const char *at = file->stem; *at; at++)
        if (*at == '"' || *at == '\\' || g_ascii_iscntrl(*at))
            return idl_fail(start, "Apache's c_glib stubs are named after this file, and C cannot include such a name");

    const GPtrArray *names = idl_stock_files(file);
    for (guint i = 0; i < names->len; i++) {
        const IdlFile *rival = g_hash_table_lookup(writers, names->pdata[i]);
        if (rival)
            return idl_fail(start,
                            "Apache's compiler would overwrite the %s.h of %s; rename a file or a service, or give one "
                            "another `namespace c_glib`",
                            (const char *)names->pdata[i], rival->path);
        g_hash_table_insert(writers, names->pdata[i], file);
    }
    return true;
}

bool idl_study_stock(IdlProgram *program) {
    GHashTable *writers = idl_name_table(program);
    for (guint i = 0; i < program->files->len; i++) {
        IdlFile *file = program->files->pdata[i];
        if (!check_file_names(file, writers))
            return false;
        for (guint j = 0; j < file->structs->len; j++)
            estimate(file->structs->pdata[j]);
        for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next) {
            if (!check_definition(definition) || (definition->kind == IDL_SERVICE && !check_service(definition)))
                return false;
            for (const IdlMethod *method = definition->methods; method; method = method->next)
                estimate(method->args);
        }
    }
    return true;
}
