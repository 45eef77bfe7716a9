/* Finds the end of a message that has no frame. Included once by each binary protocol, after wire/decoder.h and its
 * read_header. It skips as the decoder does, but with a stack of its own, so that it can stop where the input runs out
 * and resume there. */

/* Passes one scalar, or the start or end of a struct or container. Changes `extent` only on success. */
static bool measure_step(SpryReader *in, SpryExtent *extent) {
    SpryLevel *level = &extent->levels[extent->depth - 1];
    SpryWireType wire_type = level->types[level->left % 2];
    if (level->is_struct && !read_field(in, &(int16_t){ 0 }, &wire_type))
        return false;
    if (level->is_struct ? wire_type == SPRY_WIRE_STOP : level->left == 0) {
        extent->depth--;
        return true;
    }

    in->depth = extent->depth;
    bool is_map = wire_type == SPRY_WIRE_MAP;
    SpryShape shape;
    if (wire_type == SPRY_WIRE_STRUCT) {
        if (!descend(in))
            return false;
        extent->levels[extent->depth++] = (SpryLevel){ .is_struct = true };
    } else if (is_map || wire_type == SPRY_WIRE_LIST || wire_type == SPRY_WIRE_SET) {
        if (!open_container(in, is_map, &shape))
            return false;
        extent->levels[extent->depth++] = (SpryLevel){
            .left = shape.count << is_map,
            .types = { (uint8_t)shape.item, (uint8_t)(is_map ? shape.value : shape.item) },
        };
    } else if (!skip_value(in, wire_type)) {
        return false;
    }
    level->left--;
    return true;
}

static bool measure(SpryReader *in, SpryExtent *extent) {
    const uint8_t *start = in->at;
    if (extent->len == 0) {
        if (!read_header(in, &(SpryHeader){ 0 }))
            return false;
        extent->levels[extent->depth++] = (SpryLevel){ .is_struct = true };
        extent->len = (size_t)(in->at - start);
    }
    for (in->at = start + extent->len; extent->depth; extent->len = (size_t)(in->at - start))
        if (!measure_step(in, extent))
            return false;
    return true;
}
