/* An IDL may use a type before defining it, and C may not. So the header goes: enums, the names of structs, containers
 * (which only point to their contents), typedefs, structs, the entries of maps, the tables and
 * functions of containers, constants, services. */
#include "idl/emit/header.h"

#include "idl/emit/initializer.h"
#include "idl/emit/signature.h"
#include "idl/emit/source.h"

#include <math.h>
#include <string.h>

static void write_enumerator(IdlWriter *out, const char *name, int64_t number) {
    if (number == INT32_MIN)
        idl_write(out, "    %s = INT32_MIN,\n", name);
    else
        idl_write(out, "    %s = %" G_GINT64_FORMAT ",\n", name, number);
}

/* A use of one of the macros of <spry/table.h>. Its first arguments are the type and its table. */
static void write_macro(IdlWriter *out, const char *name, const IdlType *type, const char *const *rest,
                        const char *end) {
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, (char *)type->c_name);
    g_ptr_array_add(arguments, (char *)type->c_table);
    for (; *rest; rest++)
        g_ptr_array_add(arguments, (char *)*rest);
    idl_write_list(out, idl_format(out->program, "SPRY_%s(", name), arguments, end);
}

#define WRITE_TABLE(out, name, type, ...)                                                                              \
    write_macro(out, name, type, (const char *const[]){ __VA_ARGS__, NULL }, ");\n")
#define WRITE_FUNCTIONS(out, name, type, ...)                                                                          \
    write_macro(out, name "_FUNCTIONS", type, (const char *const[]){ __VA_ARGS__, NULL }, ")\n")

static void write_value_functions(IdlWriter *out, const IdlType *type) {
    WRITE_FUNCTIONS(out, "VALUE", type, type->c_copy, type->c_equal, type->c_to_string);
}

static void write_enum(IdlWriter *out, const IdlDefinition *definition) {
    idl_write(out, "\n");
    idl_write_doc(out, "", definition->doc);
    if (definition->enumerators) {
        idl_write(out, "typedef enum {\n");
        for (const IdlEnumerator *each = definition->enumerators; each; each = each->next) {
            idl_write_doc(out, "    ", each->doc);
            write_enumerator(out, each->c_name, each->number);
        }
        idl_write(out, "} %s;\n", definition->c_name);
    } else {
        idl_write(out, "typedef int32_t %s;\n", definition->c_name);
    }
    idl_write(out, "extern const SpryType %s;\n", definition->c_table);
    WRITE_FUNCTIONS(out, "ENUM", definition->type, definition->type->c_to_name, definition->type->c_from_name);
}

static void write_struct_names(IdlWriter *out, const IdlFile *file) {
    if (file->structs->len)
        idl_write(out, "\n");
    for (const IdlDefinition *each = file->definitions; each; each = each->next)
        if (idl_has_fields(each->kind))
            idl_write(out, "typedef struct %s %s;\n", each->c_name, each->c_name);
}

/* Any header may need a given container. map<AB, C> and map<A, BC> get different guards, so that if separate runs
 * give them one name, the compiler says so. */
static void open_guard(IdlWriter *out, const IdlType *type, const char *name) {
    const char *suffix =
        type->value && !type->is_builtin ? idl_format(out->program, "_%zu", strlen(type->item->c_word)) : "";
    idl_write(out, "\n#ifndef SPRY_HAS_%s%s\n#define SPRY_HAS_%s%s\n", name, suffix, name, suffix);
}

static bool entry_holds_struct(const IdlType *type) {
    return type->kind == IDL_MAP && (idl_has_fields(type->item->kind) || idl_has_fields(type->value->kind));
}

static void write_entry_members(IdlWriter *out, const IdlType *map) {
    idl_write(out, "    %s key;\n    %s value;\n", map->item->c_name, map->value->c_name);
}

static void write_container(IdlWriter *out, const IdlType *type) {
    open_guard(out, type, type->c_name);
    if (entry_holds_struct(type)) {
        idl_write(out, "typedef struct %s %s;\n", type->c_entry, type->c_entry);
    } else if (type->kind == IDL_MAP) {
        idl_write(out, "typedef struct {\n");
        write_entry_members(out, type);
        idl_write(out, "} %s;\n", type->c_entry);
    }
    idl_write(out, "typedef struct {\n    const %s *%s;\n    size_t len;\n} %s;\n#endif\n",
              type->value ? type->c_entry : type->item->c_name, type->value ? "entries" : "items", type->c_name);
}

static void write_late_entry(IdlWriter *out, const IdlType *map) {
    open_guard(out, map, map->c_entry);
    idl_write(out, "struct %s {\n", map->c_entry);
    write_entry_members(out, map);
    idl_write(out, "};\n#endif\n");
}

static void write_container_functions(IdlWriter *out, const IdlType *type) {
    const IdlType *item = type->item, *value = type->value;
    open_guard(out, type, type->c_table);
    if (value)
        WRITE_TABLE(out, "MAP_TABLE", type, type->c_entry, item->c_table, value->c_table);
    else
        WRITE_TABLE(out, type->kind == IDL_SET ? "SET_TABLE" : "LIST_TABLE", type, item->c_table);
    write_value_functions(out, type);
    if (value)
        WRITE_FUNCTIONS(out, "MAP", type, item->c_name, value->c_name, type->c_find);
    else if (type->kind == IDL_SET)
        WRITE_FUNCTIONS(out, "SET", type, item->c_name, type->c_find);
    if (value)
        WRITE_FUNCTIONS(out, "PUT", type, item->c_name, value->c_name, type->c_add);
    else
        WRITE_FUNCTIONS(out, "ADD", type, item->c_name, type->c_add);
    idl_write(out, "#endif\n");
}

static void write_typedef(IdlWriter *out, const IdlDefinition *definition) {
    if (definition->c_name == definition->type->c_name)
        return;
    idl_write(out, "\n");
    idl_write_doc(out, "", definition->doc);
    idl_write(out, "typedef %s %s;\n", definition->type->c_name, definition->c_name);
}

static void write_union_tags(IdlWriter *out, const IdlDefinition *owner) {
    idl_write(out, "\ntypedef enum {\n");
    write_enumerator(out, owner->c_unset, 0);
    for (const IdlField *field = owner->fields; field; field = field->next) {
        if (field->id)
            write_enumerator(out, field->c_tag, field->id);
        else
            idl_write(out, "    %s = SPRY_TAG(0),\n", field->c_tag);
    }
    idl_write(out, "} %s;\n", owner->c_which);
}

static void write_struct(IdlWriter *out, const IdlDefinition *owner) {
    bool is_union = owner->kind == IDL_UNION;
    if (is_union)
        write_union_tags(out, owner);
    idl_write(out, "\n");
    idl_write_doc(out, "", owner->doc);
    idl_write(out, "struct %s {\n", owner->c_name);
    if (is_union)
        idl_write(out, "    %s which;\n%s", owner->c_which, owner->fields ? "    union {\n" : "");
    else if (!owner->fields)
        idl_write(out, "    char unused; /* C has no empty structs. */\n");
    idl_write_members(out, owner, true);
    if (is_union && owner->fields)
        idl_write(out, "    };\n");
    if (!out->program->drops_unknown) /* No field's name starts with an underscore. */
        idl_write(out, "    SpryUnknownFields _unknown;\n");
    idl_write(out, "};\n#define %s ", owner->c_init);
    idl_write_defaults(out, (IdlMargin){ .in_macro = true }, owner);
    idl_write(out, "\nextern const SpryType %s;\n", owner->c_table);
    write_value_functions(out, owner->type);
}

static void write_constant(IdlWriter *out, const IdlDefinition *constant) {
    const IdlValue *value = constant->value;
    IdlKind kind = value->type->kind;
    idl_write(out, "\n");
    idl_write_doc(out, "", constant->doc);
    if (!idl_is_scalar(value->type)) {
        idl_write(out, "extern const %s %s;\n", idl_c_type(constant->use), constant->c_name);
        return;
    }
    bool has_sign = kind != IDL_ENUM && (kind == IDL_DOUBLE ? signbit(value->real) : value->integer < 0);
    idl_write(out, "#define %s %s", constant->c_name, has_sign ? "(" : "");
    idl_write_value(out, (IdlMargin){ .in_macro = true }, value);
    idl_write(out, "%s\n", has_sign ? ")" : "");
}

/* Returns how many there are. */
static size_t write_handlers(IdlWriter *out, const IdlDefinition *service) {
    size_t inherited = service->base ? write_handlers(out, service->base) : 0;
    for (const IdlMethod *method = service->methods; method; method = method->next) {
        idl_write_doc(out, "    ", method->doc);
        idl_declare_handler(out, method, ";\n");
    }
    return inherited + service->count;
}

static void write_service(IdlWriter *out, const IdlDefinition *service) {
    idl_write(out, "\n");
    idl_write_doc(out, "", service->doc);
    idl_write(out, "typedef struct {\n");
    if (write_handlers(out, service) == 0)
        idl_write(out, "    char unused; /* C has no empty structs. */\n");
    idl_write(out, "} %s;\nextern const SpryServiceType %s;\n\n", service->c_name, service->c_table);
    idl_write(out, "/* Copies `handlers`. A method whose handler is NULL is answered with UNKNOWN_METHOD. */\n");
    idl_declare_service_new(out, service, ";\n");

    const char *heading = "\n/* A handler answers with one of these. */\n";
    for (const IdlMethod *method = service->methods; method; method = method->next) {
        if (method->is_oneway)
            continue;
        idl_write(out, "%s", heading);
        heading = "";
        idl_declare_reply(out, method, ";\n");
        for (const IdlField *thrown = method->throws->fields; thrown; thrown = thrown->next)
            idl_declare_throw(out, thrown, ";\n");
    }

    for (const IdlMethod *method = service->methods; method; method = method->next) {
        idl_write(out, "\n");
        idl_write_doc(out, "", method->doc);
        idl_declare_call(out, method, ";\n");
        idl_declare_callback(out, method, ";\n");
        idl_declare_async(out, method, ";\n");
        for (const IdlField *thrown = method->throws->fields; thrown; thrown = thrown->next) {
            idl_write_doc(out, "", thrown->doc);
            idl_declare_catch(out, thrown, ";\n");
        }
    }
}

static void write_each(IdlWriter *out, const IdlFile *file, IdlKind kind,
                       void (*write)(IdlWriter *out, const IdlDefinition *definition)) {
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        if (definition->kind == kind)
            write(out, definition);
}

static void write_opening(IdlWriter *out, const IdlFile *file, const char *bundle_header) {
    idl_write_banner(out, file);
    idl_write(out, "#ifndef %s\n#define %s\n\n", file->c_guard, file->c_guard);
    idl_write(out, "#include <spry/spry.h>\n#include <spry/table.h>\n");
    if (file->includes || bundle_header)
        idl_write(out, "\n");
    if (bundle_header)
        idl_write(out, "#include \"%s\"\n", bundle_header);
    for (const IdlInclude *include = file->includes; include; include = include->next)
        idl_write(out, "#include \"%s.h\"\n", include->file->c_stem);
    idl_write_version_check(out);
    idl_write(out, "\nG_BEGIN_DECLS\n");
}

const char *idl_header(const IdlFile *file, const char *bundle_header) {
    IdlWriter out = idl_writer_new(file->program, file);
    write_opening(&out, file, bundle_header);
    write_each(&out, file, IDL_ENUM, write_enum);
    write_struct_names(&out, file);
    for (guint i = 0; i < file->containers->len; i++)
        write_container(&out, file->containers->pdata[i]);
    write_each(&out, file, IDL_TYPEDEF, write_typedef);
    for (guint i = 0; i < file->structs->len; i++)
        write_struct(&out, file->structs->pdata[i]);
    for (guint i = 0; i < file->containers->len; i++)
        if (entry_holds_struct(file->containers->pdata[i]))
            write_late_entry(&out, file->containers->pdata[i]);
    for (guint i = 0; i < file->containers->len; i++)
        write_container_functions(&out, file->containers->pdata[i]);
    for (guint i = 0; i < file->structs->len; i++)
        idl_write_storage(&out, file->structs->pdata[i], false);
    write_each(&out, file, IDL_CONST, write_constant);
    write_each(&out, file, IDL_SERVICE, write_service);
    if (!bundle_header)
        idl_declare_source(&out, file);
    idl_write(&out, "\nG_END_DECLS\n\n#endif\n");
    return idl_writer_finish(&out);
}
