/* Matches nodes with the IDL's types. */
#include "cli/value/nodes.h"

#include "cli/report.h"
#include "wire/codec/json_text.h"

SpryWireType cli_wire_type(const IdlType *type) {
    static const uint8_t by_kind[] = {
        [IDL_BOOL] = SPRY_WIRE_BOOL,        [IDL_I8] = SPRY_WIRE_I8,         [IDL_I16] = SPRY_WIRE_I16,
        [IDL_I32] = SPRY_WIRE_I32,          [IDL_I64] = SPRY_WIRE_I64,       [IDL_DOUBLE] = SPRY_WIRE_DOUBLE,
        [IDL_STRING] = SPRY_WIRE_BYTES,     [IDL_BINARY] = SPRY_WIRE_BYTES,  [IDL_UUID] = SPRY_WIRE_UUID,
        [IDL_LIST] = SPRY_WIRE_LIST,        [IDL_SET] = SPRY_WIRE_SET,       [IDL_MAP] = SPRY_WIRE_MAP,
        [IDL_ENUM] = SPRY_WIRE_I32,         [IDL_STRUCT] = SPRY_WIRE_STRUCT, [IDL_UNION] = SPRY_WIRE_STRUCT,
        [IDL_EXCEPTION] = SPRY_WIRE_STRUCT,
    };
    return type ? by_kind[type->kind] : SPRY_WIRE_STOP;
}

const IdlType *cli_bare_type(unsigned wire_type) {
    static const IdlType types[] = {
        [SPRY_WIRE_BOOL] = { .kind = IDL_BOOL },    [SPRY_WIRE_I8] = { .kind = IDL_I8 },
        [SPRY_WIRE_I16] = { .kind = IDL_I16 },      [SPRY_WIRE_I32] = { .kind = IDL_I32 },
        [SPRY_WIRE_I64] = { .kind = IDL_I64 },      [SPRY_WIRE_DOUBLE] = { .kind = IDL_DOUBLE },
        [SPRY_WIRE_BYTES] = { .kind = IDL_STRING }, [SPRY_WIRE_UUID] = { .kind = IDL_UUID },
        [SPRY_WIRE_LIST] = { .kind = IDL_LIST },    [SPRY_WIRE_SET] = { .kind = IDL_SET },
        [SPRY_WIRE_MAP] = { .kind = IDL_MAP },      [SPRY_WIRE_STRUCT] = { .kind = IDL_STRUCT },
    };
    return wire_type < G_N_ELEMENTS(types) && cli_wire_type(&types[wire_type]) == wire_type ? &types[wire_type] : NULL;
}

static const IdlType *type_of_part(const IdlType *container, size_t index) {
    return container->kind == IDL_MAP && index % 2 ? container->value : container->item;
}

/* Any struct fits any other: its own fields are matched one by one. */
static bool fits(const IdlType *type, const SpryNode *node) {
    if (cli_wire_type(type) != node->type)
        return false;
    for (size_t i = 0; idl_is_container(type->kind) && i < spry_node_part_count(node); i++)
        if (!fits(type_of_part(type, i), &node->parts[i]))
            return false;
    return true;
}

const IdlField *cli_field_of(const IdlDefinition *owner, const SpryNode *node) {
    for (const IdlField *field = owner ? owner->fields : NULL; field; field = field->next)
        if (field->id == node->id)
            return fits(field->use->type, node) ? field : NULL;
    return NULL;
}

SpryNode *cli_find_part(const SpryNode *node, int id) {
    for (size_t i = 0; i < node->len; i++)
        if (node->parts[i].id == id)
            return &node->parts[i];
    return NULL;
}

typedef struct {
    SpryProtocol protocol;
    SpryArena *arena;
    GError **error;
} Checker;

static bool check(const Checker *checker, const IdlType *type, SpryNode *node);

static bool check_fields(const Checker *checker, const IdlDefinition *owner, SpryNode *node) {
    for (const IdlField *field = owner->fields; field && owner->kind != IDL_UNION; field = field->next) {
        if (field->presence != IDL_FIELD_REQUIRED)
            continue;
        const SpryNode *part = cli_find_part(node, field->id);
        if (!part || !fits(field->use->type, part))
            return cli_fail(checker->error, CLI_EXIT_FAILURE, "the required field %s.%s %s; see it without --idl",
                            owner->name.text, field->name.text, part ? "has another type" : "is missing");
    }
    for (size_t i = 0; i < node->len; i++) {
        const IdlField *field = cli_field_of(owner, &node->parts[i]);
        if (field && !check(checker, field->use->type, &node->parts[i]))
            return false;
    }
    return true;
}

static bool unpack_base64(const Checker *checker, SprySpan *text) {
    uint8_t *bytes = spry_arena_alloc(checker->arena, SPRY_BASE64_DECODED_ROOM(text->len), 1);
    const uint8_t *end = bytes ? spry_json_parse_base64(bytes, *text) : NULL;
    if (!end)
        return cli_fail(checker->error, CLI_EXIT_FAILURE, bytes ? "a binary is not in base64" : "memory has run out");
    *text = (SprySpan){ bytes, (size_t)(end - bytes) };
    return true;
}

static bool check(const Checker *checker, const IdlType *type, SpryNode *node) {
    if (idl_has_fields(type->kind))
        return !type->definition || check_fields(checker, type->definition, node);
    if (type->kind == IDL_BINARY && checker->protocol == SPRY_PROTOCOL_JSON)
        return unpack_base64(checker, &node->bytes);
    for (size_t i = 0; i < spry_node_part_count(node); i++)
        if (!check(checker, type_of_part(type, i), &node->parts[i]))
            return false;
    return true;
}

bool cli_check_node(const IdlType *type, SpryNode *node, SpryProtocol protocol, SpryArena *arena, GError **error) {
    return check(&(Checker){ protocol, arena, error }, type, node);
}
