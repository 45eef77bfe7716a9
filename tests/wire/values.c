#include "tests/wire/values.h"

#include "wire/value/type.h"

#include <math.h>

enum {
    DEEPEST = 6, /* Below it, containers are empty and pointers NULL. */
};

static size_t stride_of(const SpryType *container) {
    return container->kind == SPRY_KIND_MAP ? container->entry_size : container->item->size;
}

static const void *value_in(const SpryField *field, const uint8_t *base) {
    return field->flags & SPRY_FIELD_POINTER ? *(const SpryPointer *)(base + field->offset) : base + field->offset;
}

static bool is_set_in(const SpryType *type, const SpryField *field, const uint8_t *base) {
    if (type->kind == SPRY_KIND_UNION)
        return *(const int32_t *)base == SPRY_TAG(field->id);
    if (field->flags & SPRY_FIELD_POINTER)
        return value_in(field, base) != NULL;
    return !(field->flags & SPRY_FIELD_OPTIONAL) || base[field->has_offset];
}

static bool fields_equal(const SpryType *type, const void *a, const void *b) {
    for (uint32_t i = 0; i < type->count; i++) {
        const SpryField *field = &type->fields[i];
        bool is_set = is_set_in(type, field, a);
        if (is_set != is_set_in(type, field, b)
            || (is_set && !values_equal(field->type, value_in(field, a), value_in(field, b))))
            return false;
    }
    return true;
}

static bool spans_equal(const SpryType *type, const SprySpan *a, const SprySpan *b) {
    if (a->len != b->len)
        return false;
    if (!type->item)
        return a->len == 0 || memcmp(a->data, b->data, a->len) == 0;
    for (size_t at = 0; at < a->len * stride_of(type); at += stride_of(type)) {
        size_t value_at = at + type->value_offset;
        if (!values_equal(type->item, a->data + at, b->data + at)
            || (type->value && !values_equal(type->value, a->data + value_at, b->data + value_at)))
            return false;
    }
    return true;
}

bool values_equal(const SpryType *type, const void *a, const void *b) {
    if (spry_wire_type(type) == SPRY_WIRE_STRUCT)
        return fields_equal(type, a, b);
    return spry_type_has_pointers(type) ? spans_equal(type, a, b) : memcmp(a, b, type->size) == 0;
}

typedef struct {
    GRand *random;
    SpryArena *memory;
    bool is_portable;
} Source;

static void fill(Source from, const SpryType *type, uint8_t *value, int depth);

static uint32_t below(Source from, uint32_t limit) {
    return g_rand_int(from.random) % limit;
}

/* Runs of 00 and ff give numbers of every length and sign. */
static void fill_bytes(Source from, uint8_t *bytes, size_t len) {
    size_t noisy = below(from, (uint32_t)len + 1);
    uint8_t rest = below(from, 2) ? 0xff : 0;
    for (size_t i = 0; i < len; i++)
        bytes[i] = i < noisy ? (uint8_t)below(from, 256) : rest;
}

static void fill_field(Source from, const SpryField *field, uint8_t *base, int depth) {
    uint8_t *value = base + field->offset;
    if (field->flags & SPRY_FIELD_POINTER)
        value = *(SpryPointer *)value = spry_arena_alloc(from.memory, 1, field->type->size);
    if (field->flags & SPRY_FIELD_OPTIONAL)
        base[field->has_offset] = true;
    fill(from, field->type, value, depth);
}

static void fill_struct(Source from, const SpryType *type, uint8_t *base, int depth) {
    spry_value_init(type, base);
    for (uint32_t i = 0; i < type->count; i++) {
        bool may_be_unset = type->fields[i].flags & (SPRY_FIELD_OPTIONAL | SPRY_FIELD_POINTER);
        if (!may_be_unset || (depth < DEEPEST && below(from, 2)))
            fill_field(from, &type->fields[i], base, depth);
    }
}

static void fill_union(Source from, const SpryType *type, uint8_t *base, int depth) {
    if (!type->count || depth > 4 * DEEPEST) /* It may hold nothing but itself. */
        return;
    const SpryField *member = &type->fields[below(from, type->count)];
    *(int32_t *)base = SPRY_TAG(member->id);
    fill_field(from, member, base, depth);
}

static SprySpan random_string(Source from) {
    size_t len = below(from, below(from, 4) ? 10 : below(from, 5) ? 40 : 3000);
    uint8_t *bytes = spry_arena_alloc(from.memory, len, 1);
    fill_bytes(from, bytes, len);
    return (SprySpan){ bytes, len };
}

static SprySpan random_text(Source from) {
    static const gunichar limits[] = { 0x80, 0x80, 0x800, 0xd800, 0x110000 };
    size_t count = below(from, below(from, 20) ? 10 : 300), len = 0;
    char *text = spry_arena_alloc(from.memory, count, 4);
    while (count--) {
        gunichar c = below(from, limits[below(from, G_N_ELEMENTS(limits))]);
        len += (size_t)g_unichar_to_utf8(g_unichar_validate(c) ? c : 0, text + len);
    }
    return (SprySpan){ (const uint8_t *)text, len };
}

static SprySpan random_container(Source from, const SpryType *type, int depth) {
    size_t count = depth < DEEPEST ? below(from, below(from, 8) ? 3 : 20) : 0;
    uint8_t *items = spry_arena_alloc(from.memory, count, stride_of(type));
    for (size_t i = 0; i < count; i++) {
        fill(from, type->item, items + i * stride_of(type), depth);
        if (type->value)
            fill(from, type->value, items + i * stride_of(type) + type->value_offset, depth);
    }
    return (SprySpan){ items, count };
}

static void fill(Source from, const SpryType *type, uint8_t *value, int depth) {
    if (type->kind == SPRY_KIND_STRUCT)
        fill_struct(from, type, value, depth + 1);
    else if (type->kind == SPRY_KIND_UNION)
        fill_union(from, type, value, depth + 1);
    else if (type->kind == SPRY_KIND_STRING && from.is_portable)
        *(SprySpan *)value = random_text(from);
    else if (spry_type_has_pointers(type))
        *(SprySpan *)value = type->item ? random_container(from, type, depth + 1) : random_string(from);
    else if (type->kind == SPRY_KIND_BOOL)
        *value = (uint8_t)below(from, 2);
    else
        fill_bytes(from, value, type->size);
    if (type->kind == SPRY_KIND_DOUBLE && isnan(*(double *)value))
        *(double *)value = NAN; /* JSON has only the one. */
}

static const void *new_value(Source from, const SpryType *type) {
    uint8_t *value = spry_arena_alloc(from.memory, 1, type->size);
    fill(from, type, value, 0);
    return value;
}

const void *random_value(const SpryType *type, GRand *random, SpryArena *memory) {
    return new_value((Source){ random, memory, .is_portable = false }, type);
}

const void *random_portable_value(const SpryType *type, GRand *random, SpryArena *memory) {
    return new_value((Source){ random, memory, .is_portable = true }, type);
}
