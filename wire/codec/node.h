/* A value as the wire describes it, with no table: the ids and types of its fields, in the order that they came. */
#ifndef SPRY_WIRE_CODEC_NODE_H
#define SPRY_WIRE_CODEC_NODE_H

#include "wire/codec/codec.h"

enum {
    SPRY_MAX_NODE_DEPTH = 512, /* Of structs and containers together. */
};

typedef struct SpryNode SpryNode;
struct SpryNode {
    /* A scalar lies at the node's start, as it would in a generated struct. */
    union {
        int64_t number;
        SprySpan bytes;
        SpryUuid uuid;
        struct {
            SpryNode *parts; /* Fields, items, or a map's keys and values in turn. */
            size_t len;      /* Of fields, items or entries. */
        };
    };
    int16_t id;          /* Of a field. */
    uint8_t type;        /* A SpryWireType, as the next two are. */
    uint8_t item, value; /* What a container holds. An empty one may say SPRY_WIRE_STOP. */
    bool is_binary;      /* The JSON protocol writes it in base64. Reading cannot tell, and never sets it. */
};

static inline size_t spry_node_part_count(const SpryNode *node) {
    if (node->type == SPRY_WIRE_MAP)
        return 2 * node->len;
    return node->type == SPRY_WIRE_STRUCT || spry_wire_is_container(node->type) ? node->len : 0;
}

/* The table of a scalar, or else NULL. */
static inline const SpryType *spry_node_table(const SpryNode *node) {
    static const SpryType *const tables[] = {
        [SPRY_WIRE_BOOL] = &spry_bool_type,    [SPRY_WIRE_I8] = &spry_i8_type,
        [SPRY_WIRE_I16] = &spry_i16_type,      [SPRY_WIRE_I32] = &spry_i32_type,
        [SPRY_WIRE_I64] = &spry_i64_type,      [SPRY_WIRE_DOUBLE] = &spry_double_type,
        [SPRY_WIRE_BYTES] = &spry_string_type, [SPRY_WIRE_UUID] = &spry_uuid_type,
    };
    if (node->is_binary)
        return &spry_binary_type;
    return node->type < G_N_ELEMENTS(tables) ? tables[node->type] : NULL;
}

/* These take a struct, and fail as those of a SpryCodec do. In JSON they leave alone what surrounds it, such as a
 * message's closing bracket. */
typedef struct {
    bool (*read)(SpryReader *in, SpryNode *root);
    bool (*write)(SpryWriter *out, const SpryNode *root);
} SpryNodeCodec;

extern const SpryNodeCodec spry_binary_nodes, spry_compact_nodes, spry_json_nodes;

static inline const SpryNodeCodec *spry_node_codec(SpryProtocol protocol) {
    if (protocol == SPRY_PROTOCOL_JSON)
        return &spry_json_nodes;
    return protocol == SPRY_PROTOCOL_COMPACT ? &spry_compact_nodes : &spry_binary_nodes;
}

#endif
