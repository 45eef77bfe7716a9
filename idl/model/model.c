#include "idl/model/model.h"

static guint hash_container(const void *key) {
    const IdlType *type = key;
    return (g_direct_hash(type->item) * 31 + g_direct_hash(type->value)) * 31 + type->kind;
}

static gboolean same_container(const void *left, const void *right) {
    const IdlType *a = left, *b = right;
    return a->kind == b->kind && a->item == b->item && a->value == b->value;
}

guint idl_hash_name(const void *key) {
    guint hash = 2166136261U;
    for (const guchar *at = key; *at; at++)
        hash = (hash ^ *at) * 16777619U;
    return hash;
}

IdlProgram *idl_program_new(void) {
    IdlProgram *program = g_new0(IdlProgram, 1);
    program->blocks = g_ptr_array_new_with_free_func(g_free);
    program->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    program->tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    program->files = idl_array(program);
    program->renumbered = idl_array(program);
    program->containers = idl_table(program, hash_container, same_container);
    for (IdlKind kind = IDL_BOOL; kind <= IDL_UUID; kind++)
        program->base_types[kind] = (IdlType){ .kind = kind, .is_builtin = true };
    return program;
}

void idl_program_free(IdlProgram *program) {
    g_ptr_array_unref(program->tables);
    g_ptr_array_unref(program->arrays);
    g_ptr_array_unref(program->blocks);
    g_free(program);
}

void *idl_keep(IdlProgram *program, void *block) {
    g_ptr_array_add(program->blocks, block);
    return block;
}

char *idl_format(IdlProgram *program, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return idl_keep(program, text);
}

GPtrArray *idl_array(IdlProgram *program) {
    GPtrArray *array = g_ptr_array_new();
    g_ptr_array_add(program->arrays, array);
    return array;
}

GHashTable *idl_table(IdlProgram *program, GHashFunc hash, GEqualFunc equal) {
    GHashTable *table = g_hash_table_new(hash, equal);
    g_ptr_array_add(program->tables, table);
    return table;
}

GHashTable *idl_name_table(IdlProgram *program) {
    return idl_table(program, idl_hash_name, g_str_equal);
}

IdlType *idl_container(IdlProgram *program, IdlKind kind, IdlType *item, IdlType *value) {
    IdlType wanted = { .kind = kind, .item = item, .value = value };
    IdlType *type = g_hash_table_lookup(program->containers, &wanted);
    if (type)
        return type;
    wanted.depth = 1 + MAX(item->depth, value ? value->depth : 0);
    wanted.is_builtin = item->is_builtin && (!value || value->is_builtin);
    type = idl_keep(program, g_memdup2(&wanted, sizeof wanted));
    g_hash_table_add(program->containers, type);
    return type;
}

const char *idl_keyword(IdlKind kind) {
    static const char *const keywords[] = {
        "bool", "i8",  "i16",  "i32",    "i64",   "double",    "string",  "binary", "uuid",    "list",
        "set",  "map", "enum", "struct", "union", "exception", "typedef", "const",  "service",
    };
    G_STATIC_ASSERT(G_N_ELEMENTS(keywords) == IDL_NAMED);
    return keywords[kind];
}

bool idl_field_has_default(const IdlDefinition *owner, const IdlField *field) {
    if (field->value || owner->kind == IDL_UNION || field->by_pointer)
        return field->value != NULL;
    const IdlDefinition *held = idl_field_struct(field);
    return held ? held->has_defaults : field->use->type->kind == IDL_STRING;
}
