/* Reaches the parts of a value by its table, for all that copies, compares or prints one. */
#ifndef SPRY_WIRE_VALUE_WALK_H
#define SPRY_WIRE_VALUE_WALK_H

#include "wire/value/unknown.h"

enum {
    /* Of structs; the tables bound the containers between them. It is above what the decoder accepts with defaults
     * added, and so is reached only by a value that holds itself or that could never be sent. */
    SPRY_MAX_WALK_DEPTH = 256,
};

/* The value of `field` in `*base`, a struct or union of `type`, or NULL if it is unset. As on the wire, a union with no
 * member counts as unset. */
static inline const void *spry_field_get(const SpryType *type, const SpryField *field, const void *base) {
    const uint8_t *bytes = base;
    const void *value = bytes + field->offset;
    if (type->kind == SPRY_KIND_UNION && *(const int32_t *)base != SPRY_TAG(field->id))
        return NULL;
    if (field->flags & SPRY_FIELD_POINTER)
        value = *(const SpryPointer *)value;
    else if ((field->flags & SPRY_FIELD_OPTIONAL) && !bytes[field->has_offset])
        return NULL;
    return field->type->kind == SPRY_KIND_UNION && value && !spry_union_is_set(field->type, value) ? NULL : value;
}

typedef struct {
    const SpryField *first;
    uint32_t count;
} SpryFields;

/* Those that may be set: all of a struct's, and the one that a union's tag names. */
static inline SpryFields spry_live_fields(const SpryType *type, const void *base) {
    if (type->kind != SPRY_KIND_UNION)
        return (SpryFields){ type->fields, type->count };
    const SpryField *member = spry_field_by_tag(type, *(const int32_t *)base);
    return (SpryFields){ member, member != NULL };
}

/* From one item of a list or set, or one entry of a map, to the next. */
static inline size_t spry_stride(const SpryType *container) {
    return container->kind == SPRY_KIND_MAP ? container->entry_size : container->item->size;
}

#endif
