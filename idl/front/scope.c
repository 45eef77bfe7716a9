#include "idl/front/scope.h"

#include "idl/model/diagnostic.h"

#include <string.h>

static const char *const nouns[] = { "type", "constant", "service" };

/* What other languages call Thrift's types. */
static const char *const foreign_types[][2] = {
    { "boolean", "bool" }, { "short", "i16" },    { "int", "i32" },    { "int32", "i32" },    { "long", "i64" },
    { "int64", "i64" },    { "float", "double" }, { "str", "string" }, { "bytes", "binary" },
};

static GHashTable *table_of(const IdlFile *file, IdlScope scope) {
    return scope == IDL_SCOPE_TYPES ? file->types : scope == IDL_SCOPE_CONSTANTS ? file->constants : file->services;
}

static bool declare(GHashTable *table, const char *noun, IdlName name, void *node) {
    return g_hash_table_insert(table, (char *)name.text, node)
           || idl_fail(name.place, "%s \"%s\" is defined twice", noun, name.text);
}

static bool declare_members(IdlProgram *program, IdlDefinition *owner) {
    owner->members = idl_name_table(program);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (IdlField *field = owner->fields; field; field = field->next) {
        if (!g_hash_table_add(ids, GINT_TO_POINTER(field->id)))
            return idl_fail(field->id_place, "field id %d is used twice", field->id);
        if (!g_hash_table_insert(owner->members, (char *)field->name.text, field))
            return idl_fail(field->name.place, "field name \"%s\" is used twice", field->name.text);
    }

    if (owner->kind == IDL_ENUM)
        owner->numbers = idl_table(program, g_int64_hash, g_int64_equal);
    for (IdlEnumerator *enumerator = owner->enumerators; enumerator; enumerator = enumerator->next) {
        if (!declare(owner->members, "enum value", enumerator->name, enumerator))
            return false;
        if (!g_hash_table_contains(owner->numbers, &enumerator->number))
            g_hash_table_insert(owner->numbers, &enumerator->number, enumerator);
    }

    for (IdlMethod *method = owner->methods; method; method = method->next)
        if (!declare(owner->members, "function", method->name, method) || !declare_members(program, method->args)
            || !declare_members(program, method->throws))
            return false;
    return true;
}

static void declare_includes(IdlFile *file) {
    file->included = idl_name_table(file->program);
    for (const IdlInclude *include = file->includes; include; include = include->next) {
        GPtrArray *namesakes = g_hash_table_lookup(file->included, include->stem);
        if (!namesakes) {
            namesakes = idl_array(file->program);
            g_hash_table_insert(file->included, (char *)include->stem, namesakes);
        }
        if (!g_ptr_array_find(namesakes, include->file, NULL))
            g_ptr_array_add(namesakes, include->file);
    }
}

bool idl_declare(IdlFile *file) {
    IdlProgram *program = file->program;
    declare_includes(file);
    file->types = idl_name_table(program);
    file->constants = idl_name_table(program);
    file->services = idl_name_table(program);
    for (IdlDefinition *definition = file->definitions; definition; definition = definition->next) {
        IdlKind kind = definition->kind;
        IdlScope scope = kind == IDL_CONST     ? IDL_SCOPE_CONSTANTS
                         : kind == IDL_SERVICE ? IDL_SCOPE_SERVICES
                                               : IDL_SCOPE_TYPES;
        if (!declare(table_of(file, scope), nouns[scope], definition->name, definition))
            return false;
        if (!definition->use && !declare_members(program, definition))
            return false;
        if (kind < IDL_TYPEDEF) {
            definition->type = IDL_NEW(program, IdlType);
            *definition->type = (IdlType){ .kind = kind, .definition = definition };
        }
    }
    return true;
}

/* The included files whose stem is the part of `name` before `dot`, or NULL. */
static const GPtrArray *files_named(const IdlFile *file, const char *name, const char *dot) {
    g_autofree char *stem = g_strndup(name, (size_t)(dot - name));
    return g_hash_table_lookup(file->included, stem);
}

IdlDefinition *idl_find(const IdlFile *file, IdlScope scope, const char *name) {
    const char *dot = strrchr(name, '.');
    if (!dot)
        return g_hash_table_lookup(table_of(file, scope), name);
    const GPtrArray *files = files_named(file, name, dot);
    IdlDefinition *found = NULL;
    for (guint i = files ? files->len : 0; i > 0 && !found; i--)
        found = g_hash_table_lookup(table_of(files->pdata[i - 1], scope), dot + 1);
    return found;
}

static const char *advise(const IdlFile *file, IdlScope scope, const char *name) {
    IdlProgram *program = file->program;
    const char *dot = strrchr(name, '.');
    if (dot) {
        const GPtrArray *files = files_named(file, name, dot);
        if (files)
            return idl_suggest(program, dot + 1, table_of(files->pdata[0], scope));
        const char *stem = idl_format(program, "%.*s", (int)(dot - name), name);
        return idl_format(program, "; this file includes no \"%s.thrift\"%s", stem,
                          idl_suggest(program, stem, file->included));
    }
    for (const IdlInclude *include = file->includes; include; include = include->next)
        if (g_hash_table_contains(table_of(include->file, scope), name))
            return idl_format(program, "; did you mean \"%s.%s\"?", include->stem, name);

    if (scope == IDL_SCOPE_TYPES && g_hash_table_contains(file->services, name))
        return "; a service is not a type";
    const char *advice = idl_suggest(program, name, table_of(file, scope));
    if (*advice || scope != IDL_SCOPE_TYPES)
        return advice;
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_types); i++)
        if (g_ascii_strcasecmp(name, foreign_types[i][0]) == 0)
            return idl_format(program, "; did you mean \"%s\"?", foreign_types[i][1]);
    return idl_suggest_keyword(program, name, "bool byte i8 i16 i32 i64 double string binary uuid void");
}

IdlDefinition *idl_require(IdlScope scope, IdlName name) {
    const IdlFile *file = name.place.file;
    IdlDefinition *found = idl_find(file, scope, name.text);
    if (!found)
        idl_fail(name.place, "%s \"%s\" is not defined%s", nouns[scope], name.text, advise(file, scope, name.text));
    return found;
}
