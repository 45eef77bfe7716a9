/* Static names end in _layout, _members, _methods, _structs or _ready, so none is a stock _get_type or a public
 * _spry_table. The source file includes no stock header, whose macros and types could clash with any of them. */
#include "idl/stock/cglib.h"

#include "idl/emit/source.h"
#include "idl/emit/tables.h"
#include "idl/stock/apache.h"
#include "idl/stock/members.h"

static const char *claim_static(IdlWriter *out, const char *stock_name, const char *suffix) {
    return idl_claim(&out->names, idl_format(out->program, "%s_%s", stock_name, suffix));
}

static void write_members(IdlTables *tables, const IdlDefinition *owner, const char *stock_name) {
    tables->members = claim_static(tables->out, stock_name, "members");
    idl_write_stock_members(tables->out, owner, stock_name, tables->members);
}

/* Structs can refer to each other, so all are declared before any is defined. */
static void write_struct_tables(IdlTables *tables, const GPtrArray *structs) {
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (guint i = 0; i < structs->len; i++) {
        IdlDefinition *owner = structs->pdata[i];
        if (g_hash_table_contains(tables->statics, owner->type))
            continue;
        const char *name = claim_static(tables->out, idl_stock_name(owner), "layout");
        g_hash_table_insert(tables->statics, owner->type, (char *)name);
        idl_write(tables->out, "%sstatic const SpryType %s;\n", missing->len ? "" : "\n", name);
        g_ptr_array_add(missing, owner);
    }
    for (guint i = 0; i < missing->len; i++) {
        write_members(tables, missing->pdata[i], idl_stock_name(missing->pdata[i]));
        idl_write_table(tables, missing->pdata[i]);
    }
}

/* Returns the name of the array, or "NULL" if there are no methods. */
static const char *write_methods(IdlTables *tables, const IdlDefinition *service) {
    IdlWriter *out = tables->out;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(IdlMethodRow));
    for (const IdlMethod *method = service->methods; method; method = method->next) {
        IdlMethodRow row = {
            .method = method,
            .args_table = claim_static(out, idl_stock_helper_name(service, method, "Args"), "layout"),
        };
        write_members(tables, method->args, idl_stock_helper_name(service, method, "Args"));
        idl_write_args_table(tables, method, row.args_table, NULL);
        if (!method->is_oneway) {
            row.outcome_table = claim_static(out, idl_stock_helper_name(service, method, "Result"), "layout");
            idl_write_outcome_table(tables, method, row.outcome_table);
        }
        g_array_append_val(rows, row);
    }
    if (!rows->len)
        return "NULL";

    const char *name = claim_static(out, idl_stock_name(service), "methods");
    idl_write(out, "\nstatic const SpryMethod %s[] = {\n", name);
    for (guint i = 0; i < rows->len; i++)
        idl_write_method_row(out, service, &g_array_index(rows, IdlMethodRow, i));
    idl_write(out, "};\n");
    return name;
}

/* Returns the name of the array. */
static const char *write_get_types(IdlWriter *out, const IdlDefinition *service, const GPtrArray *structs) {
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    for (const IdlMethod *method = service->methods; method; method = method->next) {
        g_ptr_array_add(types, (char *)idl_stock_helper_name(service, method, "Args"));
        if (!method->is_oneway)
            g_ptr_array_add(types, (char *)idl_stock_helper_name(service, method, "Result"));
    }
    for (guint i = 0; i < structs->len; i++)
        g_ptr_array_add(types, (char *)idl_stock_name(structs->pdata[i]));
    for (guint i = 0; i < types->len; i++)
        idl_write(out, "%sGType %s_get_type(void);\n", i ? "" : "\n", (const char *)types->pdata[i]);

    const char *name = claim_static(out, idl_stock_name(service), "structs");
    idl_write(out, "\nstatic const SpryCglibGetType %s[] = {\n", name);
    for (guint i = 0; i < types->len; i++)
        idl_write(out, "    %s_get_type,\n", (const char *)types->pdata[i]);
    idl_write(out, "    NULL,\n};\n");
    return name;
}

/* Stubs build a struct or container constant at its first use, without a lock. Their functions are declared weak, as a
 * program need not link the types of a file that it only includes. Returns the name of the table's `client`. */
static const char *write_constants(IdlWriter *out, const IdlDefinition *service) {
    const GPtrArray *builders = idl_stock_constants(service->name.place.file);
    const char *client = idl_format(out->program, "%s_client_get_type", idl_stock_name(service));
    if (!builders->len)
        return client;
    for (guint i = 0; i < builders->len; i++)
        idl_write(out, "__attribute__((weak)) void *%s(void);\n", (const char *)builders->pdata[i]);
    const char *name = claim_static(out, idl_stock_name(service), "ready");
    idl_write(out, "\nstatic GType %s(void) {\n", name);
    for (guint i = 0; i < builders->len; i++)
        idl_write(out, "    if (%s)\n        %s();\n", (const char *)builders->pdata[i],
                  (const char *)builders->pdata[i]);
    idl_write(out, "    return %s();\n}\n", client);
    return name;
}

static void declare_table(IdlWriter *out, const IdlDefinition *service) {
    idl_write(out, "extern const SpryCglibTable %s_spry_table;\n", idl_stock_name(service));
}

static void write_service(IdlTables *tables, const IdlDefinition *service) {
    static const char *const roles[] = { "handler", "processor", "client" };
    IdlWriter *out = tables->out;
    g_autoptr(GPtrArray) structs = idl_stock_structs(service);
    write_struct_tables(tables, structs);
    const char *methods = write_methods(tables, service), *get_types = write_get_types(out, service, structs);

    const char *name = idl_stock_name(service), *base = "NULL";
    idl_write(out, "\n");
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        idl_write(out, "GType %s_%s_get_type(void);\n", name, roles[i]);
    const char *client = write_constants(out, service);
    if (service->base) {
        declare_table(out, service->base);
        base = idl_format(out->program, "&%s_spry_table.service", idl_stock_name(service->base));
    }
    idl_write(out,
              "\nconst SpryCglibTable %s_spry_table = {\n    .service = { .name = \"%s\", .base = %s, .methods = %s, "
              ".count = %zu,\n                 .source = &%s },\n",
              name, service->name.text, base, methods, service->count, service->name.place.file->c_source);
    idl_write(out, "    .handler = %s_handler_get_type,\n    .processor = %s_processor_get_type,\n", name, name);
    idl_write(out, "    .client = %s,\n    .structs = %s,\n};\n", client, get_types);
}

const char *idl_cglib_source(IdlProgram *program, IdlFile *const *files, size_t count) {
    IdlWriter out = idl_writer_new(program, NULL);
    g_autoptr(GHashTable) statics = g_hash_table_new(NULL, NULL);
    IdlTables tables = { &out, statics, .is_stock = true };
    for (size_t i = 0; i < count; i++)
        idl_write_banner(&out, files[i]);
    idl_write(&out, "#include <spry/cglib.h>\n");
    idl_write_version_check(&out);
    idl_write_static_sources(&out, files, count);
    for (size_t i = 0; i < count; i++)
        for (const IdlDefinition *definition = files[i]->definitions; definition; definition = definition->next)
            if (definition->kind == IDL_SERVICE)
                write_service(&tables, definition);
    return idl_writer_finish(&out);
}

/* A service's table is of no use without its base's, so the header that declares that one can be counted on. */
static void include_bases(IdlWriter *out, const IdlFile *file) {
    g_autoptr(GHashTable) included = g_hash_table_new(NULL, NULL);
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next) {
        IdlFile *home = definition->base ? definition->base->name.place.file : NULL;
        if (home && home != file && g_hash_table_add(included, home))
            idl_write(out, "#include \"%s.h\"\n", home->c_stem);
    }
}

const char *idl_cglib_header(const IdlFile *file, const char *extra_include) {
    IdlWriter out = idl_writer_new(file->program, file);
    idl_write_banner(&out, file);
    idl_write(&out, "#ifndef %s\n#define %s\n\n#include <spry/cglib.h>\n\n", file->c_guard, file->c_guard);
    if (extra_include)
        idl_write(&out, "#include \"%s\"\n", extra_include);
    include_bases(&out, file);

    idl_write(&out, "\nG_BEGIN_DECLS\n\n");
    const GPtrArray *stock_files = idl_stock_files(file);
    for (guint i = 0; i < stock_files->len; i++)
        idl_write(&out, "#include \"%s.h\"\n", (const char *)stock_files->pdata[i]);
    idl_write(&out, "\n");
    for (const IdlDefinition *definition = file->definitions; definition; definition = definition->next)
        if (definition->kind == IDL_SERVICE)
            declare_table(&out, definition);
    idl_write(&out, "\nG_END_DECLS\n\n#endif\n");
    return idl_writer_finish(&out);
}

const char *idl_cglib_stock_bundle(IdlProgram *program) {
    IdlWriter out = idl_writer_new(program, NULL);
    idl_write(&out, IDL_BANNER ". It gathers what `thrift -r --gen c_glib` writes to this folder.\n"
                               " * Of the private names in those files, only PROP_0 has no prefix. */\n");
    unsigned count = 0;
    for (guint i = 0; i < program->files->len; i++) {
        const GPtrArray *names = idl_stock_files(program->files->pdata[i]);
        for (guint j = 0; j < names->len; j++)
            idl_write(&out, "\n#define PROP_0 SPRY_PROP_0_%u\n#include \"%s.c\"\n#undef PROP_0\n", count++,
                      (const char *)names->pdata[j]);
    }
    return idl_writer_finish(&out);
}
