#include "cli/value/tables.h"

#include "wire/value/type.h"

static const SpryType *const base_tables[] = {
    [IDL_BOOL] = &spry_bool_type,     [IDL_I8] = &spry_i8_type,         [IDL_I16] = &spry_i16_type,
    [IDL_I32] = &spry_i32_type,       [IDL_I64] = &spry_i64_type,       [IDL_DOUBLE] = &spry_double_type,
    [IDL_STRING] = &spry_string_type, [IDL_BINARY] = &spry_binary_type, [IDL_UUID] = &spry_uuid_type,
};

size_t cli_size_of_fields(const IdlDefinition *owner) {
    return owner->kind == IDL_UNION ? sizeof(SpryOutcome) : MAX(owner->count, 1) * sizeof(void *);
}

size_t cli_size_of(const IdlType *type) {
    if (type->kind <= IDL_UUID)
        return base_tables[type->kind]->size;
    if (type->kind == IDL_ENUM)
        return sizeof(int32_t);
    return idl_is_container(type->kind) ? sizeof(SprySpan) : cli_size_of_fields(type->definition);
}

static size_t padded_size(const IdlType *type) {
    return (cli_size_of(type) + 7) / 8 * 8;
}

size_t cli_value_offset(const IdlType *map) {
    return padded_size(map->item);
}

size_t cli_stride(const IdlType *container) {
    return container->kind == IDL_MAP ? padded_size(container->item) + padded_size(container->value)
                                      : cli_size_of(container->item);
}

const void *cli_get_field(const IdlDefinition *owner, const IdlField *field, const void *base) {
    const SpryOutcome *choice = base;
    if (owner->kind == IDL_UNION)
        return choice->tag == SPRY_TAG(field->id) ? choice->value : NULL;
    return ((const void *const *)base)[field->index];
}

void cli_set_field(const IdlDefinition *owner, const IdlField *field, void *base, const void *value) {
    if (owner->kind != IDL_UNION)
        ((const void **)base)[field->index] = value;
    else if (value)
        *(SpryOutcome *)base = (SpryOutcome){ SPRY_TAG(field->id), value };
}

void cli_set_integer(IdlKind kind, void *value, int64_t number) {
    if (kind == IDL_BOOL)
        *(bool *)value = number != 0;
    else if (kind == IDL_I8)
        *(int8_t *)value = (int8_t)number;
    else if (kind == IDL_I16)
        *(int16_t *)value = (int16_t)number;
    else if (kind == IDL_I64)
        *(int64_t *)value = number;
    else
        *(int32_t *)value = (int32_t)number;
}

int64_t cli_get_integer(IdlKind kind, const void *value) {
    if (kind == IDL_BOOL)
        return *(const bool *)value;
    if (kind == IDL_I8)
        return *(const int8_t *)value;
    if (kind == IDL_I16)
        return *(const int16_t *)value;
    return kind == IDL_I64 ? *(const int64_t *)value : *(const int32_t *)value;
}

void *cli_allocate(IdlProgram *program, size_t count, size_t size) {
    return idl_keep(program, g_malloc0_n(MAX(count, 1), size));
}

static const void *new_constant(IdlProgram *program, const IdlValue *constant);

void cli_set_constant(IdlProgram *program, const IdlValue *constant, void *value) {
    const IdlType *type = constant->type;
    if (type->kind <= IDL_I64 || type->kind == IDL_ENUM) {
        cli_set_integer(type->kind, value, type->kind == IDL_ENUM ? constant->enumerator->number : constant->integer);
    } else if (type->kind == IDL_DOUBLE) {
        *(double *)value = constant->real;
    } else if (type->kind == IDL_UUID) {
        for (size_t i = 0; i < sizeof(SpryUuid); i++)
            ((uint8_t *)value)[i] = (uint8_t)(g_ascii_xdigit_value(constant->text[2 * i]) * 16
                                              + g_ascii_xdigit_value(constant->text[2 * i + 1]));
    } else if (type->kind <= IDL_BINARY) {
        *(SprySpan *)value = (SprySpan){ (const uint8_t *)constant->text, strlen(constant->text) };
    } else if (idl_is_container(type->kind)) {
        size_t width = type->kind == IDL_MAP ? 2 : 1, stride = cli_stride(type);
        uint8_t *items = cli_allocate(program, constant->count / width, stride);
        for (size_t i = 0; i < constant->count; i++)
            cli_set_constant(program, constant->parts[i],
                             items + i / width * stride + (i % width ? cli_value_offset(type) : 0));
        *(SprySpan *)value = (SprySpan){ items, constant->count / width };
    } else {
        for (const IdlField *field = type->definition->fields; field; field = field->next)
            cli_set_field(type->definition, field, value, new_constant(program, constant->parts[field->index]));
    }
}

static const void *new_constant(IdlProgram *program, const IdlValue *constant) {
    void *value = constant ? cli_allocate(program, 1, cli_size_of(constant->type)) : NULL;
    if (constant)
        cli_set_constant(program, constant, value);
    return value;
}

const void *cli_default_of(IdlProgram *program, const IdlField *field) {
    return new_constant(program, field->value);
}

typedef struct {
    IdlProgram *program;
    GHashTable *tables; /* By IdlType. */
    GQueue unfilled;    /* Types whose tables lack their fields. Recursion would overflow on a long chain of structs. */
} Builder;

static const SpryType *table_of(Builder *builder, const IdlType *type) {
    if (type->kind <= IDL_UUID)
        return base_tables[type->kind];
    if (type->kind == IDL_ENUM) /* To a codec they are the same. */
        return &spry_i32_type;
    SpryType *table = g_hash_table_lookup(builder->tables, type);
    if (table)
        return table;

    table = IDL_NEW(builder->program, SpryType);
    g_hash_table_insert(builder->tables, (void *)type, table);
    if (idl_has_fields(type->kind)) {
        g_queue_push_tail(&builder->unfilled, (void *)type);
        return table;
    }
    table->kind = type->kind == IDL_MAP ? SPRY_KIND_MAP : type->kind == IDL_SET ? SPRY_KIND_SET : SPRY_KIND_LIST;
    table->size = sizeof(SprySpan);
    table->item = table_of(builder, type->item);
    if (type->kind == IDL_MAP) {
        table->value = table_of(builder, type->value);
        table->entry_size = (uint32_t)cli_stride(type);
        table->value_offset = (uint32_t)cli_value_offset(type);
    }
    return table;
}

static int compare_ids(const void *left, const void *right) {
    return ((const SpryField *)left)->id - ((const SpryField *)right)->id;
}

static void fill(Builder *builder, SpryType *table, const IdlDefinition *owner) {
    bool is_union = owner->kind == IDL_UNION;
    SpryField *rows = cli_allocate(builder->program, owner->count, sizeof *rows);
    void *defaults = cli_allocate(builder->program, 1, cli_size_of_fields(owner));
    *table = (SpryType){
        .kind = is_union ? SPRY_KIND_UNION : SPRY_KIND_STRUCT,
        .size = (uint32_t)cli_size_of_fields(owner),
        .name = owner->name.text,
        .fields = rows,
        .defaults = defaults,
    };
    for (const IdlField *field = owner->fields; field; field = field->next) {
        bool is_required = !is_union && field->presence == IDL_FIELD_REQUIRED;
        table->required += is_required;
        rows[table->count++] = (SpryField){
            .name = field->name.text,
            .type = table_of(builder, field->use->type),
            .offset = (uint32_t)(is_union ? offsetof(SpryOutcome, value) : field->index * sizeof(void *)),
            .id = field->id,
            .flags = SPRY_FIELD_POINTER | (is_required ? SPRY_FIELD_REQUIRED : 0),
        };
        cli_set_field(owner, field, defaults, cli_default_of(builder->program, field));
    }
    qsort(rows, table->count, sizeof *rows, compare_ids);
}

static SpryType *new_table(Builder *builder, const IdlDefinition *owner) {
    SpryType *table = IDL_NEW(builder->program, SpryType);
    fill(builder, table, owner);
    return table;
}

static const SpryType *outcome_table(Builder *builder, const IdlMethod *method) {
    IdlField success = { .name.text = "success", .use = method->result, .next = method->throws->fields };
    const IdlDefinition outcome = {
        .kind = IDL_UNION,
        .name.text = idl_format(builder->program, "%s_result", method->name.text),
        .fields = method->result ? &success : success.next,
        .count = method->throws->count + 1,
    };
    SpryType *table = new_table(builder, &outcome);
    table->defaults = NULL;
    return table;
}

SpryMethod *cli_method_table(IdlProgram *program, const IdlMethod *method) {
    g_autoptr(GHashTable) tables = g_hash_table_new(NULL, NULL);
    Builder builder = { program, tables, G_QUEUE_INIT };
    SpryMethod *table = IDL_NEW(program, SpryMethod);
    table->name = method->name.text;
    table->flags = method->is_oneway ? SPRY_METHOD_ONEWAY : 0;
    table->args = new_table(&builder, method->args);
    table->outcome = method->is_oneway ? NULL : outcome_table(&builder, method);
    for (const IdlType *type; (type = g_queue_pop_head(&builder.unfilled));)
        fill(&builder, g_hash_table_lookup(tables, type), type->definition);
    return table;
}
