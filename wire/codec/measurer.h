/* Finds the end of a message that has no frame. Included once by each binary protocol, after wire/codec/decoder.h and
 * its read_header. It skips as the decoder does, but with a stack of its own, so that it can stop where the input runs
 * out and resume there. */

static bool push_level(SpryReader *in, SpryExtent *extent, SpryLevel level) {
    if (level.structs > SPRY_MAX_DEPTH || level.containers > SPRY_MAX_CONTAINERS)
        return spry_fault(&in->fault, SPRY_FAULT_TOO_DEEP);
    return spry_buffer_append(&extent->levels, &level, sizeof level) || spry_fault(&in->fault, SPRY_FAULT_NO_MEMORY);
}

/* A push may move the levels. */
static SpryLevel *level_at(const SpryExtent *extent, size_t offset) {
    return (SpryLevel *)(void *)(extent->levels.data + offset);
}

/* Passes a scalar, or the start of a struct or container, that lies in `outer`. */
static bool measure_value(SpryReader *in, SpryExtent *extent, SpryLevel outer, SpryWireType wire_type) {
    if (wire_type == SPRY_WIRE_STRUCT)
        return push_level(in, extent, (SpryLevel){ .structs = outer.structs + 1 });
    if (!spry_wire_is_container(wire_type))
        return skip_value(in, wire_type, NULL);

    bool is_map = wire_type == SPRY_WIRE_MAP;
    SpryShape shape;
    if (!open_container(in, is_map, &shape))
        return false;
    SpryLevel level = {
        .left = shape.count << is_map,
        .types = { (uint8_t)shape.item, (uint8_t)(is_map ? shape.value : shape.item) },
        .structs = outer.structs,
        .containers = outer.containers + 1,
    };
    return push_level(in, extent, level);
}

/* Passes one scalar, or the start or end of a struct or container. Changes `extent` only on success. */
static bool measure_step(SpryReader *in, SpryExtent *extent) {
    size_t top = extent->levels.len - sizeof(SpryLevel);
    SpryLevel level = *level_at(extent, top);
    SpryWireType wire_type = level.types[level.left % 2];
    if (!level.containers && !read_field(in, &(int16_t){ 0 }, &wire_type))
        return false;
    if (level.containers ? level.left == 0 : wire_type == SPRY_WIRE_STOP) {
        extent->levels.len = top;
        return true;
    }
    if (!measure_value(in, extent, level, wire_type))
        return false;
    level_at(extent, top)->left--;
    return true;
}

static bool measure(SpryReader *in, SpryExtent *extent) {
    const uint8_t *start = in->at;
    if (extent->len == 0) {
        if (!read_header(in, &(SpryMessageHeader){ 0 }))
            return false;
        extent->few[0] = (SpryLevel){ .structs = 1 };
        extent->levels = (SpryBuffer){ (uint8_t *)extent->few, sizeof *extent->few, sizeof extent->few, NULL };
        extent->len = (size_t)(in->at - start);
    }
    size_t rest_at = extent->rest_at ? extent->rest_at : SIZE_MAX;
    for (in->at = start + extent->len; extent->levels.len && extent->len < rest_at;
         extent->len = (size_t)(in->at - start))
        if (!measure_step(in, extent))
            return false;
    return true;
}
