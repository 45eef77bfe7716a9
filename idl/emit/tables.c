#include "idl/emit/tables.h"

#include "idl/emit/codecs.h"
#include "idl/emit/initializer.h"

static const char *table_of(const IdlTables *tables, const IdlType *type) {
    if (!tables->is_stock)
        return type->c_table;
    if (type->kind == IDL_ENUM)
        return "spry_cglib_enum_type";
    if (type->kind >= IDL_LIST)
        return g_hash_table_lookup(tables->statics, type);
    return idl_format(tables->out->program, "spry_%s_type", idl_keyword(type->kind));
}

static void open_table(IdlWriter *out, const char *storage, const char *name, IdlKind kind, const char *c_type) {
    idl_write(out, "\n%sconst SpryType %s = {\n    .kind = SPRY_KIND_%s,\n", storage, name,
              idl_upper_case(out->program, idl_keyword(kind == IDL_EXCEPTION ? IDL_STRUCT : kind)));
    if (c_type)
        idl_write(out, "    .size = sizeof(%s),\n", c_type);
}

/* The room that a value has in a stock table: about what stock stubs allocate for it when it is empty. */
static size_t stock_room(const IdlType *type) {
    if (idl_has_fields(type->kind))
        return type->definition->stock_size;
    if (type->kind == IDL_MAP || type->kind == IDL_SET)
        return 240;
    if (type->kind == IDL_LIST)
        return 48;
    return type->kind <= IDL_DOUBLE || type->kind == IDL_ENUM ? 8 : 16;
}

/* A stock container's table is written just before the first that refers to it. Native ones are in the header. */
static void need_table(IdlTables *tables, const IdlType *type) {
    if (!type || table_of(tables, type))
        return;
    need_table(tables, type->item);
    need_table(tables, type->value);

    IdlWriter *out = tables->out;
    const char *name = idl_claim(&out->names, idl_format(out->program, "%s_%u_layout", idl_keyword(type->kind),
                                                         g_hash_table_size(tables->statics)));
    g_hash_table_insert(tables->statics, (IdlType *)type, (char *)name);
    open_table(out, "static ", name, type->kind, NULL);
    idl_write(out, "    .size = %zu,\n    .item = &%s,\n", stock_room(type), table_of(tables, type->item));
    if (type->value) {
        idl_write(out, "    .value = &%s,\n", table_of(tables, type->value));
        idl_write(out, "    .entry_size = %zu,\n", stock_room(type->item) + stock_room(type->value));
        idl_write(out, "    .value_offset = %zu,\n", stock_room(type->item));
    }
    idl_write(out, "};\n");
}

static int compare_ids(const void *left, const void *right) {
    return (*(const IdlField *const *)left)->id - (*(const IdlField *const *)right)->id;
}

/* Returns `first` and the fields that follow it by ascending id, having written the tables that they need. */
static GPtrArray *prepare_fields(IdlTables *tables, IdlField *first) {
    GPtrArray *fields = idl_array(tables->out->program);
    for (IdlField *field = first; field; field = field->next) {
        need_table(tables, field->use->type);
        g_ptr_array_add(fields, field);
    }
    g_ptr_array_sort(fields, compare_ids);
    return fields;
}

static void write_field(IdlTables *tables, const char *c_type, const IdlField *field, guint position) {
    IdlProgram *program = tables->out->program;
    bool by_pointer = field->by_pointer || tables->is_stock;
    const char *flags = field->c_flag ? "SPRY_FIELD_OPTIONAL" : by_pointer ? "SPRY_FIELD_POINTER" : NULL;
    if (field->presence == IDL_FIELD_REQUIRED)
        flags = by_pointer ? "SPRY_FIELD_REQUIRED | SPRY_FIELD_POINTER" : "SPRY_FIELD_REQUIRED";

    g_autoptr(GPtrArray) row = g_ptr_array_new();
    g_ptr_array_add(row, idl_format(program, "\"%s\"", field->name.text));
    g_ptr_array_add(row, idl_format(program, "&%s", table_of(tables, field->use->type)));
    g_ptr_array_add(row, tables->is_stock ? idl_format(program, "%u * sizeof(void *)", position)
                                          : idl_format(program, "offsetof(%s, %s)", c_type, field->c_name));
    if (field->c_flag)
        g_ptr_array_add(row, idl_format(program, "offsetof(%s, %s)", c_type, field->c_flag));
    g_ptr_array_add(row, idl_format(program, ".id = %d", field->id));
    if (flags)
        g_ptr_array_add(row, idl_format(program, ".flags = %s", flags));
    idl_write_list(tables->out, "        { ", row, " },\n");
}

static void write_struct_table(IdlTables *tables, const IdlDefinition *owner, const char *storage, const char *name,
                               const char *c_type) {
    IdlWriter *out = tables->out;
    const GPtrArray *fields = prepare_fields(tables, owner->fields);
    unsigned required = 0;
    for (const IdlField *field = owner->fields; field; field = field->next)
        required += field->presence == IDL_FIELD_REQUIRED;
    bool is_compiled = !tables->is_stock && g_hash_table_contains(tables->compiled, owner);
    const char *codec = is_compiled ? idl_write_codec(out, owner, fields) : NULL;

    open_table(out, storage, name, tables->is_stock ? IDL_STRUCT : owner->kind, c_type);
    if (tables->is_stock)
        idl_write(out, "    .size = %zu,\n    .stock = &%s,\n", owner->stock_size, tables->members);
    idl_write(out, "    .name = \"%s\",\n", owner->name.text);
    if (required)
        idl_write(out, "    .required = %u,\n", required);
    if (fields->len) {
        idl_write(out, "    .count = %u,\n    .fields = (const SpryField[]){\n", fields->len);
        for (guint i = 0; i < fields->len; i++)
            write_field(tables, c_type, fields->pdata[i], i);
        idl_write(out, "    },\n");
    }
    if (owner->has_defaults && !tables->is_stock) {
        idl_write(out, "    .defaults = &(const %s)", c_type);
        if (owner->c_init)
            idl_write(out, "%s", owner->c_init);
        else
            idl_write_defaults(out, (IdlMargin){ .indent = 4 }, owner);
        idl_write(out, ",\n");
    }
    if (owner->c_init && !tables->is_stock && !out->program->drops_unknown) /* Not a method's arguments. */
        idl_write(out, "    .unknown_offset = offsetof(%s, _unknown),\n", c_type);
    if (codec)
        idl_write(out, IDL_IF_CODECS "    .codec = &%s,\n#endif\n", codec);
    idl_write(out, "};\n");
}

static void write_enum_table(IdlWriter *out, const IdlDefinition *definition) {
    open_table(out, "", definition->c_table, IDL_ENUM, definition->c_name);
    idl_write(out, "    .name = \"%s\",\n", definition->name.text);
    if (definition->count) {
        idl_write(out, "    .count = %zu,\n    .values = (const SpryEnumValue[]){\n", definition->count);
        for (const IdlEnumerator *each = definition->enumerators; each; each = each->next)
            idl_write(out, "        { \"%s\", %s },\n", each->name.text, each->c_name);
        idl_write(out, "    },\n");
    }
    idl_write(out, "};\n");
}

void idl_write_table(IdlTables *tables, const IdlDefinition *definition) {
    if (definition->kind == IDL_ENUM)
        write_enum_table(tables->out, definition);
    else
        write_struct_table(tables, definition, tables->is_stock ? "static " : "", table_of(tables, definition->type),
                           definition->c_name);
}

void idl_write_args_table(IdlTables *tables, const IdlMethod *method, const char *name, const char *c_type) {
    write_struct_table(tables, method->args, "static ", name, c_type);
}

void idl_write_outcome_table(IdlTables *tables, const IdlMethod *method, const char *name) {
    IdlWriter *out = tables->out;
    IdlField success = { .name.text = "success", .use = method->result, .next = method->throws->fields };
    const GPtrArray *fields = prepare_fields(tables, method->result ? &success : success.next);
    open_table(out, "static ", name, IDL_UNION, "SpryOutcome");
    idl_write(out, "    .name = \"%s_result\",\n", method->name.text);
    if (fields->len) {
        idl_write(out, "    .count = %u,\n    .fields = (const SpryField[]){\n", fields->len);
        for (guint i = 0; i < fields->len; i++) {
            const IdlField *field = fields->pdata[i];
            idl_write(out, "        SPRY_OUTCOME_FIELD(%d, \"%s\", &%s),\n", field->id, field->name.text,
                      table_of(tables, field->use->type));
        }
        idl_write(out, "    },\n");
    }
    idl_write(out, "};\n");
}

void idl_write_method_row(IdlWriter *out, const IdlDefinition *service, const IdlMethodRow *row) {
    IdlProgram *program = out->program;
    const IdlMethod *method = row->method;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_ptr_array_add(items, idl_format(program, ".name = \"%s\"", method->name.text));
    if (method->is_oneway || method->is_idempotent)
        g_ptr_array_add(items, idl_format(program, ".flags = %s%s%s", method->is_oneway ? "SPRY_METHOD_ONEWAY" : "",
                                          method->is_oneway && method->is_idempotent ? " | " : "",
                                          method->is_idempotent ? "SPRY_METHOD_IDEMPOTENT" : ""));
    g_ptr_array_add(items, idl_format(program, ".args = &%s", row->args_table));
    if (row->outcome_table)
        g_ptr_array_add(items, idl_format(program, ".outcome = &%s", row->outcome_table));
    if (row->invoke) {
        g_ptr_array_add(items, idl_format(program, ".invoke = %s", row->invoke));
        g_ptr_array_add(items, idl_format(program, ".complete = %s", row->complete));
    }
    g_ptr_array_add(items, idl_format(program, ".service = \"%s\"", service->name.text));
    idl_write_list(out, "    { ", items, " },\n");
}
