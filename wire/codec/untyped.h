/* Reads and writes a struct as nodes, for `spry decode` and `spry encode`. Included once by each protocol, after
 * wire/codec/decoder.h and wire/codec/encoder.h.
 *
 * The tokens of unknown fields would not serve: they are flat, so that a server spends little on them, and lack JSON.
 */
#include "wire/codec/node.h"

/* `fields` is a stack of the fields of all structs that are open, since their number is known only at their end. */
static bool read_node(SpryReader *in, SpryBuffer *fields, SpryNode *node);

static bool read_node_fields(SpryReader *in, SpryBuffer *fields, SpryNode *node) {
    size_t start = fields->len;
    if (!read_struct(in))
        return false;
    for (int16_t id = 0;; node->len++) {
        SpryWireType wire_type;
        if (!read_field(in, &id, &wire_type))
            return false;
        if (wire_type == SPRY_WIRE_STOP)
            break;
        SpryNode field = { .id = id, .type = (uint8_t)wire_type };
        if (!read_node(in, fields, &field))
            return false;
        if (!spry_buffer_append(fields, &field, sizeof field))
            return spry_fault(&in->fault, SPRY_FAULT_NO_MEMORY);
    }
    if (node->len && (node->parts = allocate(in, fields->len - start)))
        memcpy(node->parts, fields->data + start, fields->len - start);
    fields->len = start;
    return node->parts || !node->len;
}

static bool read_node_contents(SpryReader *in, SpryBuffer *fields, SpryNode *node) {
    bool is_map = node->type == SPRY_WIRE_MAP;
    SpryShape shape;
    if (!open_container(in, is_map, &shape))
        return false;
    node->item = or_stop(shape.item);
    node->value = or_stop(shape.value);
    node->len = shape.count;
    size_t count = spry_node_part_count(node);
    if (count && !(node->parts = allocate(in, count * sizeof *node)))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_value = is_map && i % 2;
        node->parts[i] = (SpryNode){ .type = is_value ? node->value : node->item };
        if (!((is_value && read_mark(in, ':')) || (!is_value && next_item(in, is_map, i)))
            || !read_node(in, fields, &node->parts[i]))
            return false;
    }
    return close_container(in, is_map);
}

static bool read_node(SpryReader *in, SpryBuffer *fields, SpryNode *node) {
    const SpryType *table = spry_node_table(node);
    if (table && table->kind <= SPRY_KIND_UUID)
        return decode_value(in, table->kind, table, node);
    if (node->type == SPRY_WIRE_STRUCT)
        return descend(in) && read_node_fields(in, fields, node) && ascend(in);
    if (spry_wire_is_container(node->type))
        return descend(in) && read_node_contents(in, fields, node) && ascend(in);
    return spry_fault(&in->fault, SPRY_FAULT_BAD_TYPE);
}

static bool read_nodes(SpryReader *in, SpryNode *root) {
    SpryBuffer fields = { 0 };
    *root = (SpryNode){ .type = SPRY_WIRE_STRUCT };
    in->max_depth = SPRY_MAX_NODE_DEPTH;
    bool is_read = read_node(in, &fields, root);
    spry_buffer_clear(&fields);
    return is_read;
}

/* As encode_value, it counts on room for STEP bytes, less a field header. */
static uint8_t *write_node(SpryWriter *out, uint8_t *at, const SpryNode *node);

static uint8_t *write_node_fields(SpryWriter *out, uint8_t *at, const SpryNode *node) {
    at = put_struct(at);
    int16_t previous_id = 0;
    for (size_t i = 0; at && (at = make_room(out, at, STEP)); i++) {
        if (i == node->len) {
            *at++ = STRUCT_END;
            break;
        }
        const SpryNode *field = &node->parts[i];
        at = field->type == SPRY_WIRE_BOOL ? put_bool_field(at, previous_id, field->id, *(const bool *)field)
                                           : write_node(out, put_field(at, previous_id, field->id, field->type), field);
        at = encode_mark(out, at, '}');
        previous_id = field->id;
    }
    return at;
}

static uint8_t *write_node_part(SpryWriter *out, uint8_t *at, const SpryNode *part) {
    at = at ? make_room(out, at, STEP) : NULL;
    return at ? write_node(out, at, part) : NULL;
}

static uint8_t *write_node_key(SpryWriter *out, uint8_t *at, const SpryNode *key, bool is_first) {
    const SpryType *table = spry_node_table(key);
    if (table && table->kind <= SPRY_KIND_UUID)
        return encode_key(out, at, table->kind, table, key);
    if (!is_first)
        at = encode_mark(out, at, ',');
    return encode_mark(out, write_node_part(out, at, key), ':');
}

static uint8_t *write_node_contents(SpryWriter *out, uint8_t *at, const SpryNode *node) {
    SpryShape shape = { node->item, node->value, (uint32_t)node->len };
    if (node->type == SPRY_WIRE_MAP) {
        at = put_map(at, shape);
        for (size_t i = 0; at && i < node->len; i++)
            at = write_node_part(out, write_node_key(out, at, &node->parts[2 * i], i == 0), &node->parts[2 * i + 1]);
        return encode_mark(out, encode_mark(out, at, '}'), ']');
    }
    at = put_list(at, shape);
    for (size_t i = 0; at && i < node->len; i++)
        at = write_node_part(out, encode_mark(out, at, ','), &node->parts[i]);
    return encode_mark(out, at, ']');
}

static uint8_t *write_node(SpryWriter *out, uint8_t *at, const SpryNode *node) {
    const SpryType *table = spry_node_table(node);
    if (table && table->kind <= SPRY_KIND_UUID)
        return encode_value(out, at, table->kind, table, node);
    if (!enter(out))
        return NULL;
    return leave(out, node->type == SPRY_WIRE_STRUCT ? write_node_fields(out, at, node)
                                                     : write_node_contents(out, at, node));
}

static bool write_nodes(SpryWriter *out, const SpryNode *root) {
    out->max_depth = SPRY_MAX_NODE_DEPTH;
    return commit(out, write_node_part(out, extend(out, STEP), root));
}
