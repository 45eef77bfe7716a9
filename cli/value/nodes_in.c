/* From JSON to nodes. */
#include "cli/report.h"
#include "cli/value/nodes.h"
#include "cli/value/reader.h"
#include "cli/value/tables.h"

#include <stdlib.h>

static bool read_node(CliReader *in, const IdlType *type, json_t *json, void *value);

static void set_types(SpryNode *node, const IdlType *type) {
    node->type = (uint8_t)cli_wire_type(type);
    node->item = (uint8_t)cli_wire_type(type->item);
    node->value = (uint8_t)cli_wire_type(type->value);
    node->is_binary = type->kind == IDL_BINARY;
}

/* Takes a type's keyword and the `mark` after it, with any spaces. NULL if they are not next. */
static IdlType *take_keyword(const char **text, char mark) {
    const char *word = *text + strspn(*text, " ");
    size_t len = strcspn(word, " <,>");
    const char *after = word + len + strspn(word + len, " ");
    for (unsigned wire_type = 0; *after == mark && wire_type <= SPRY_WIRE_UUID; wire_type++) {
        const IdlType *type = cli_bare_type(wire_type);
        const char *keyword = type ? idl_keyword(type->kind) : "";
        if (type && strlen(keyword) == len && strncmp(keyword, word, len) == 0) {
            *text = after + (mark != '\0');
            return (IdlType *)type;
        }
    }
    return NULL;
}

/* Such as "i32", "list" or "map<string, list>". */
static bool parse_type(const char *text, IdlType *type) {
    const IdlType *outer = take_keyword(&text, strchr(text, '<') ? '<' : '\0');
    if (!outer)
        return false;
    *type = *outer;
    if (!*text)
        return text[-1] != '<';
    bool is_map = type->kind == IDL_MAP;
    return idl_is_container(type->kind) && (type->item = take_keyword(&text, is_map ? ',' : '>'))
           && (!is_map || (type->value = take_keyword(&text, '>'))) && !*text;
}

/* Reads {"TYPE": value}. `expected` is the bare type that its container names, or NULL. */
static bool read_with_type(CliReader *in, const IdlType *expected, json_t *json, SpryNode *node) {
    void *member = json_object_size(json) == 1 ? json_object_iter(json) : NULL;
    IdlType type;
    if (!member || !parse_type(json_object_iter_key(member), &type))
        return cli_refuse(in, "expected a value under its type, such as {\"i32\": 7}, {\"string\": \"a\"}, "
                              "{\"struct\": {}} or {\"map<string, list>\": {\"a\": {\"list<i64>\": [7]}}}");
    if (expected && type.kind != expected->kind)
        return cli_refuse(in, "expected a %s, but found the type %s", idl_keyword(expected->kind),
                          idl_keyword(type.kind));
    json = json_object_iter_value(member);
    if (!idl_is_container(type.kind) || type.item)
        return read_node(in, &type, json, node);
    set_types(node, &type);
    return (json_is_array(json) && !json_array_size(json))
           || cli_refuse(in, "a %s that is not [] must name what it holds, as in list<i32>", idl_keyword(type.kind));
}

static int compare_ids(const void *left, const void *right) {
    return ((const SpryNode *)left)->id - ((const SpryNode *)right)->id;
}

static void set_constant(IdlProgram *scratch, const IdlValue *constant, SpryNode *node) {
    const IdlType *type = constant->type;
    set_types(node, type);
    if (spry_node_table(node)) {
        cli_set_constant(scratch, constant, node);
        return;
    }
    node->parts = cli_allocate(scratch, constant->count, sizeof *node);
    if (idl_is_container(type->kind)) {
        node->len = constant->count / (type->kind == IDL_MAP ? 2 : 1);
        for (size_t i = 0; i < constant->count; i++)
            set_constant(scratch, constant->parts[i], &node->parts[i]);
        return;
    }
    for (const IdlField *field = type->definition->fields; field; field = field->next) {
        if (constant->parts[field->index]) {
            node->parts[node->len].id = field->id;
            set_constant(scratch, constant->parts[field->index], &node->parts[node->len++]);
        }
    }
    qsort(node->parts, node->len, sizeof *node, compare_ids);
}

static bool read_member(CliReader *in, const IdlDefinition *owner, const char *key, json_t *json, SpryNode *node) {
    const IdlField *field = owner ? g_hash_table_lookup(owner->members, key) : NULL;
    gint64 id = field ? field->id : 0;
    if (!field && !g_ascii_string_to_signed(key, 10, INT16_MIN, INT16_MAX, &id, NULL)) {
        g_autofree char *name = cli_printable(spry_str(key), "");
        return owner ? cli_refuse_name(in, owner, key)
                     : cli_refuse(in, "\"%s\" is no field id, and no --idl gives this struct's names", name);
    }
    if (field && json_is_null(json) && field->presence != IDL_FIELD_REQUIRED && owner->kind != IDL_UNION)
        return true;

    size_t mark = in->path->len;
    g_string_append(g_string_append_c(in->path, '.'), key);
    SpryNode *part = &node->parts[node->len++];
    part->id = (int16_t)id;
    if (!(field ? read_node(in, field->use->type, json, part) : read_with_type(in, NULL, json, part)))
        return false;
    g_string_truncate(in->path, mark);
    return true;
}

/* The fields stay in the order of the JSON, unless a default joins them. */
static bool add_defaults(CliReader *in, const IdlDefinition *owner, const json_t *json, SpryNode *node) {
    size_t given = node->len;
    for (const IdlField *field = owner->fields; field; field = field->next) {
        bool is_required = field->presence == IDL_FIELD_REQUIRED && owner->kind != IDL_UNION;
        if ((!field->value && !is_required) || json_object_get(json, field->name.text)
            || cli_find_part(node, field->id))
            continue;
        if (!field->value) {
            g_string_append_printf(in->path, ".%s", field->name.text);
            return cli_refuse_missing(in, field);
        }
        node->parts[node->len].id = field->id;
        set_constant(in->program, field->value, &node->parts[node->len++]);
    }
    if (node->len > given)
        qsort(node->parts, node->len, sizeof *node, compare_ids);
    return true;
}

/* Apache's Python writes a union's default beside the member that was chosen. */
static bool has_one_member(const IdlDefinition *owner, const SpryNode *node) {
    for (size_t i = 0; node->len == 2 && i < 2; i++) {
        const IdlField *field = cli_field_of(owner, &node->parts[i]);
        if (field && field->value)
            return true;
    }
    return node->len == 1;
}

static bool read_fields(CliReader *in, const IdlType *type, json_t *json, SpryNode *node) {
    const IdlDefinition *owner = type->definition;
    if (!json_is_object(json))
        return cli_refuse_value(in, type, json);
    size_t most = json_object_size(json);
    for (const IdlField *field = owner ? owner->fields : NULL; field; field = field->next)
        most += field->value != NULL;
    node->parts = cli_allocate(in->program, most, sizeof *node);
    for (void *each = json_object_iter(json); each; each = json_object_iter_next(json, each))
        if (!read_member(in, owner, json_object_iter_key(each), json_object_iter_value(each), node))
            return false;
    if (!owner)
        return true;
    if (owner->kind != IDL_UNION)
        return add_defaults(in, owner, json, node);
    return (node->len || add_defaults(in, owner, json, node))
           && (has_one_member(owner, node) || cli_refuse_value(in, type, json));
}

static bool read_node(CliReader *in, const IdlType *type, json_t *json, void *value) {
    if (idl_is_container(type->kind) && !type->item)
        return read_with_type(in, type, json, value);
    set_types(value, type);
    return idl_has_fields(type->kind) ? read_fields(in, type, json, value) : cli_read_value(in, type, json, value);
}

bool cli_read_node(IdlProgram *scratch, const char *name, const IdlType *type, json_t *json, SpryNode *node,
                   GError **error) {
    g_autoptr(GString) path = g_string_new(NULL);
    if (name)
        g_string_printf(path, ".%s", name);
    CliReader in = { scratch, .path = path, .error = error, .read_part = read_node, .part_size = sizeof *node };
    *node = (SpryNode){ 0 };
    return read_node(&in, type, json, node);
}
