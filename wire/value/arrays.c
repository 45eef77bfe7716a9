#include "wire/value/arrays.h"

#include "wire/value/arena.h"
#include "wire/value/equal.h"
#include "wire/value/index.h"

enum {
    LEAST_CAPACITY = 4,
    LEAST_INDEXED = 16,
    SCANS_FOR_AN_INDEX = 8, /* These cost about as much as making one. */
};

/* Searches share it, and change only what is atomic. Growing has it alone. */
typedef struct {
    SpryListing listing; /* Its attachment is the SpryIndex. */
    SprySpan items;
    SpryMeter *meter;          /* Its arena's. */
    const SpryArena *grows_in; /* NULL if it is constant. */
    size_t capacity;
    atomic_size_t scans;
} Array;

static Array *new_array(SpryArena *arena, SprySpan items) {
    Array *array = spry_arena_list(arena, sizeof *array, (uintptr_t)items.data);
    if (array) {
        array->items = items;
        array->meter = arena->meter;
    }
    return array;
}

bool spry_arrays_list(SpryArena *arena, SprySpan items) {
    return new_array(arena, items) != NULL;
}

/* NULL also for a part of an array, such as a container that was assigned from one that has grown since. */
static Array *array_of(SprySpan items) {
    Array *array = items.len ? (Array *)spry_registry_find((uintptr_t)items.data) : NULL;
    return array && array->items.len == items.len ? array : NULL;
}

/* NULL means that memory ran out, and then a later search tries again. The meter cannot refuse an index, since scanning
 * instead would let a peer make a handler's searches quadratic. */
static void set_index(Array *array, SpryIndex *index, size_t old_size) {
    SpryMeter *meter = array->meter;
    if (meter && meter->note_index && spry_index_size(index) != old_size)
        meter->note_index(meter, (long long)spry_index_size(index) - (long long)old_size);
    array->listing.attachment = index;
    if (!index)
        array->scans = 0;
}

/* One thread makes the index, and the others scan meanwhile. */
static const uint8_t *search(Array *array, const SpryType *type, const void *key) {
    SpryIndex *index = atomic_load_explicit(&array->listing.attachment, memory_order_acquire);
    if (!index && array->items.len >= LEAST_INDEXED && array->scans++ == SCANS_FOR_AN_INDEX)
        set_index(array, spry_index_new(type, array->items), 0);
    return index ? spry_index_find(index, type, array->items, key) : spry_scan(type, array->items, key);
}

const void *spry_value_find(const SpryType *type, const void *container, const void *key) {
    g_return_val_if_fail(type && type->item && container && key, NULL);
    SprySpan items = *(const SprySpan *)container;
    Array *array = items.len >= SPRY_LARGE_ARRAY && type->kind != SPRY_KIND_LIST ? array_of(items) : NULL;
    const uint8_t *item = array ? search(array, type, key) : spry_scan(type, items, key);
    return item ? item + type->value_offset : NULL;
}

static size_t capacity_after(size_t len) {
    return MAX(2 * len, (size_t)LEAST_CAPACITY);
}

/* A copy with room for as many again. The old items stay, since other values may point to them. */
static const uint8_t *roomy_copy(SpryArena *arena, SprySpan items, size_t stride) {
    if (items.len >= SIZE_MAX / 4 / stride)
        return NULL;
    uint8_t *copy = spry_arena_take(arena, capacity_after(items.len) * stride);
    return copy && items.len ? memcpy(copy, items.data, items.len * stride) : copy;
}

/* The array that holds `items` and may be changed, or else a new one with a copy of them. */
static Array *growing_array(SpryArena *arena, SprySpan items, size_t stride) {
    Array *array = array_of(items);
    if (array && array->grows_in == arena)
        return array;
    items.data = roomy_copy(arena, items, stride);
    array = items.data ? new_array(arena, items) : NULL;
    if (array) {
        array->grows_in = arena;
        array->capacity = capacity_after(items.len);
    }
    return array;
}

/* Returns the new last item, for the caller to fill. */
static uint8_t *lengthen(Array *array, SpryArena *arena, size_t stride) {
    if (array->items.len == array->capacity) {
        const uint8_t *data = roomy_copy(arena, array->items, stride);
        if (!data)
            return NULL;
        spry_registry_remove(&array->listing);
        array->items.data = data;
        array->listing.key = (uintptr_t)data;
        spry_registry_add(&array->listing);
        array->capacity = capacity_after(array->items.len);
    }
    return (uint8_t *)array->items.data + array->items.len++ * stride;
}

static uint8_t *add_item(Array *array, const SpryType *type, const void *item, SpryArena *arena) {
    uint8_t *place = lengthen(array, arena, spry_stride(type));
    if (!place)
        return NULL;
    memcpy(place, item, type->item->size);
    SpryIndex *index = array->listing.attachment;
    if (index) {
        size_t old_size = spry_index_size(index);
        set_index(array, spry_index_extend(index, type, array->items), old_size);
    }
    return place;
}

bool spry_value_add(const SpryType *type, void *container, const void *item, const void *value, SpryArena *arena) {
    g_return_val_if_fail(type && type->item && container && item && !type->value == !value && arena, false);
    SprySpan *items = container;
    Array *array = growing_array(arena, *items, spry_stride(type));
    if (!array)
        return false;
    uint8_t *place = type->kind == SPRY_KIND_LIST ? NULL : (uint8_t *)search(array, type, item);
    if (!place && !(place = add_item(array, type, item, arena)))
        return false;
    if (value)
        memmove(place + type->value_offset, value, type->value->size);
    *items = array->items;
    return true;
}
