#include "idl/stock/members.h"

#include <string.h>

/* The binary protocol's. */
static const uint8_t wire_types[] = {
    [IDL_BOOL] = 2,   [IDL_I8] = 3,      [IDL_I16] = 6,     [IDL_I32] = 8,    [IDL_I64] = 10,
    [IDL_DOUBLE] = 4, [IDL_STRING] = 11, [IDL_BINARY] = 11, [IDL_LIST] = 15,  [IDL_SET] = 14,
    [IDL_MAP] = 13,   [IDL_ENUM] = 8,    [IDL_STRUCT] = 12, [IDL_UNION] = 12, [IDL_EXCEPTION] = 12,
};

static void put_value(GByteArray *out, const IdlValue *value);

static void put_number(GByteArray *out, uint64_t number, unsigned size) {
    while (size--)
        g_byte_array_append(out, &(uint8_t){ (uint8_t)(number >> 8 * size) }, 1);
}

static void put_field(GByteArray *out, const IdlField *field, const IdlValue *value) {
    put_number(out, wire_types[value->type->kind], 1);
    put_number(out, (uint16_t)field->id, 2);
    put_value(out, value);
}

static void put_container(GByteArray *out, const IdlValue *value) {
    const IdlType *type = value->type;
    put_number(out, wire_types[type->item->kind], 1);
    if (type->value)
        put_number(out, wire_types[type->value->kind], 1);
    put_number(out, type->value ? value->count / 2 : value->count, 4);
    for (size_t i = 0; i < value->count; i++)
        put_value(out, value->parts[i]);
}

static void put_value(GByteArray *out, const IdlValue *value) {
    static const unsigned sizes[] = { [IDL_BOOL] = 1, [IDL_I8] = 1, [IDL_I16] = 2, [IDL_I32] = 4, [IDL_I64] = 8 };
    IdlKind kind = value->type->kind;
    if (kind <= IDL_I64) {
        put_number(out, (uint64_t)value->integer, sizes[kind]);
    } else if (kind == IDL_DOUBLE) {
        uint64_t bits;
        memcpy(&bits, &value->real, sizeof bits);
        put_number(out, bits, sizeof bits);
    } else if (kind == IDL_ENUM) {
        put_number(out, (uint64_t)value->enumerator->number, 4);
    } else if (idl_is_container(kind)) {
        put_container(out, value);
    } else if (idl_has_fields(kind)) {
        for (const IdlField *field = value->type->definition->fields; field; field = field->next)
            if (value->parts[field->index])
                put_field(out, field, value->parts[field->index]);
        put_number(out, 0, 1);
    } else {
        put_number(out, strlen(value->text), 4);
        g_byte_array_append(out, (const uint8_t *)value->text, (guint)strlen(value->text));
    }
}

static void write_member(IdlWriter *out, const IdlField *field) {
    if (!field->value) {
        idl_write(out, "        { .id = %d },\n", field->id);
        return;
    }
    g_autoptr(GByteArray) preset = g_byte_array_new();
    put_field(preset, field, field->value);
    put_number(preset, 0, 1);
    idl_write(out, "        { .id = %d, .preset = { (const uint8_t[]){", field->id);
    for (guint i = 0; i < preset->len; i++)
        idl_write(out, "%s%u,", i % 20 ? " " : "\n            ", preset->data[i]);
    idl_write(out, "\n        }, %u } },\n", preset->len);
}

void idl_write_stock_members(IdlWriter *out, const IdlDefinition *owner, const char *stock_name, const char *name) {
    idl_write(out, "\nGType %s_get_type(void);\nstatic const SpryCglibStruct %s = {\n    .get_type = %s_get_type,\n",
              stock_name, name, stock_name);
    if (owner->kind == IDL_UNION)
        idl_write(out, "    .is_union = true,\n");
    if (owner->fields) {
        idl_write(out, "    .members = (const SpryCglibMember[]){\n");
        for (const IdlField *field = owner->fields; field; field = field->next)
            write_member(out, field);
        idl_write(out, "    },\n");
    }
    idl_write(out, "};\n");
}
