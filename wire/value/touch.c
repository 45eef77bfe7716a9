/* Each piece of memory is touched before it is read, since what a freed one holds may lead anywhere. */
#include "wire/value/touch.h"

#include "base/checker.h"
#include "wire/value/walk.h"

static bool touch(const SpryType *type, const void *value, unsigned depth);

static bool touch_span(const SpryType *type, SprySpan span, unsigned depth) {
    if (!span.len)
        return true;
    if (!span.data || span.len > INT32_MAX / 2)
        return false;
    spry_checker_touch(span.data);
    if (!type->item || (!spry_type_has_pointers(type->item) && !type->value))
        return true;
    for (; span.len; span.len--, span.data += spry_stride(type))
        if (!touch(type->item, span.data, depth)
            || (type->value && !touch(type->value, span.data + type->value_offset, depth)))
            return false;
    return true;
}

static bool touch_field(const SpryType *type, const SpryField *field, const uint8_t *base, unsigned depth) {
    const void *pointer = field->flags & SPRY_FIELD_POINTER ? *(const SpryPointer *)(base + field->offset) : NULL;
    if (pointer)
        spry_checker_touch(pointer);
    const void *value = spry_field_get(type, field, base);
    return !value || touch(field->type, value, depth);
}

static bool touch(const SpryType *type, const void *value, unsigned depth) {
    if (!spry_type_has_pointers(type))
        return true;
    if (spry_wire_type(type) != SPRY_WIRE_STRUCT)
        return touch_span(type, *(const SprySpan *)value, depth);
    if (depth == SPRY_MAX_WALK_DEPTH)
        return false;
    SpryFields fields = spry_live_fields(type, value);
    for (uint32_t i = 0; i < fields.count; i++)
        if (!touch_field(type, &fields.first[i], value, depth + 1))
            return false;
    return true;
}

void spry_value_touch(const SpryType *type, const void *value) {
    if (type->count) /* Nothing is read of a struct without fields. */
        spry_checker_touch(value);
    touch(type, value, 0);
}
