/* Deep copies. Each value is first copied bit for bit; what it points to is then replaced, in place. */
#include "wire/value/arrays.h"
#include "wire/value/walk.h"

static bool detach(SpryArena *arena, const SpryType *type, void *value, unsigned depth);

static void *duplicate(SpryArena *arena, const void *from, size_t count, size_t size) {
    void *copy = spry_arena_alloc(arena, count, size);
    return copy ? memcpy(copy, from, count * size) : NULL;
}

static void *copy_value(SpryArena *arena, const SpryType *type, const void *value, unsigned depth) {
    void *copy = duplicate(arena, value, 1, type->size);
    return copy && detach(arena, type, copy, depth) ? copy : NULL;
}

static bool detach_bytes(SpryArena *arena, SprySpan *span) {
    uint8_t *copy = spry_arena_alloc(arena, span->len + 1, 1);
    if (copy && span->len)
        memcpy(copy, span->data, span->len);
    span->data = copy;
    return copy != NULL;
}

static bool detach_contents(SpryArena *arena, const SpryType *type, SprySpan *span, unsigned depth) {
    size_t stride = spry_stride(type);
    uint8_t *items = span->len ? duplicate(arena, span->data, span->len, stride) : NULL;
    span->data = items;
    if (!items)
        return span->len == 0;
    if (!spry_arrays_note(arena, type, *span))
        return false;
    if (!spry_type_has_pointers(type->item) && !type->value)
        return true;
    for (uint8_t *item = items; item != items + span->len * stride; item += stride)
        if (!detach(arena, type->item, item, depth)
            || (type->value && !detach(arena, type->value, item + type->value_offset, depth)))
            return false;
    return true;
}

static bool detach_field(SpryArena *arena, const SpryField *field, uint8_t *base, unsigned depth) {
    void *value = base + field->offset;
    if (field->flags & SPRY_FIELD_POINTER) {
        SpryPointer *pointer = value;
        return !*pointer || (*pointer = copy_value(arena, field->type, *pointer, depth)) != NULL;
    }
    if (!(field->flags & SPRY_FIELD_OPTIONAL) || base[field->has_offset])
        return detach(arena, field->type, value, depth);
    spry_value_reset(field->type, value); /* What an unset field points to may be long gone. */
    return true;
}

static bool detach(SpryArena *arena, const SpryType *type, void *value, unsigned depth) {
    if (!spry_type_has_pointers(type))
        return true;
    if (spry_wire_type(type) == SPRY_WIRE_BYTES)
        return detach_bytes(arena, value);
    if (type->item)
        return detach_contents(arena, type, value, depth);
    if (depth == SPRY_MAX_WALK_DEPTH)
        return false;
    SpryFields fields = spry_live_fields(type, value);
    for (uint32_t i = 0; i < fields.count; i++)
        if (!detach_field(arena, &fields.first[i], value, depth + 1))
            return false;
    return !spry_has_ticket(type, value) || spry_unknown_detach(arena, type, value);
}

void *spry_value_copy(const SpryType *type, const void *value, SpryArena *arena) {
    g_return_val_if_fail(type && arena, NULL);
    return value ? copy_value(arena, type, value, 0) : NULL;
}

void spry_value_reset(const SpryType *type, void *value) {
    g_return_if_fail(type && value);
    spry_value_init(type, value);
    if (type->kind == SPRY_KIND_STRING)
        ((SpryStr *)value)->data = "";
}
