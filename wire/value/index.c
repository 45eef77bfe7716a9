/* Open addressing, at most three quarters full. It grows with the distinct keys, so repeats of one take no memory. */
#include "wire/value/index.h"

#include "wire/value/equal.h"

enum {
    LEAST_SLOTS = 64,
};

typedef struct {
    uint32_t hash;
    uint32_t place; /* From 1. In a free slot, 0. */
} Slot;

struct SpryIndex {
    size_t used, size;
    Slot slots[];
};

static SpryIndex *allocate(size_t size) {
    SpryIndex *index = g_try_malloc0_n(size + sizeof *index / sizeof(Slot), sizeof(Slot));
    if (index)
        index->size = size;
    return index;
}

size_t spry_index_size(const SpryIndex *index) {
    return index ? sizeof *index + index->size * sizeof(Slot) : 0;
}

/* Frees `old`. */
static SpryIndex *doubled(SpryIndex *old) {
    SpryIndex *index = allocate(2 * old->size);
    for (size_t i = 0; index && i < old->size; i++) {
        if (!old->slots[i].place)
            continue;
        size_t at = old->slots[i].hash & (index->size - 1);
        while (index->slots[at].place)
            at = (at + 1) & (index->size - 1);
        index->slots[at] = old->slots[i];
        index->used++;
    }
    g_free(old);
    return index;
}

static const uint8_t *item_at(const SpryType *type, SprySpan items, size_t place) {
    return items.data + (place - 1) * spry_stride(type);
}

static uint32_t hash_of(const SpryType *type, const void *key) {
    return (uint32_t)spry_value_hash(type->item, key);
}

/* The key's slot, or else the free one where it belongs. */
static size_t probe(const SpryIndex *index, const SpryType *type, SprySpan items, const void *key, uint32_t hash) {
    for (size_t at = hash & (index->size - 1);; at = (at + 1) & (index->size - 1)) {
        Slot slot = index->slots[at];
        if (!slot.place || (slot.hash == hash && spry_known_equal(type->item, item_at(type, items, slot.place), key)))
            return at;
    }
}

SpryIndex *spry_index_extend(SpryIndex *index, const SpryType *type, SprySpan items) {
    if (items.len > UINT32_MAX) {
        g_free(index);
        return NULL;
    }
    const void *key = item_at(type, items, items.len);
    uint32_t hash = hash_of(type, key);
    Slot *slot = &index->slots[probe(index, type, items, key, hash)];
    index->used += !slot->place;
    *slot = (Slot){ hash, (uint32_t)items.len };
    return index->used > index->size / 4 * 3 ? doubled(index) : index;
}

SpryIndex *spry_index_new(const SpryType *type, SprySpan items) {
    SpryIndex *index = allocate(LEAST_SLOTS);
    for (size_t len = 1; index && len <= items.len; len++)
        index = spry_index_extend(index, type, (SprySpan){ items.data, len });
    return index;
}

/* A program may have sorted the items in spite of their `const`. A slot then names an item that has another hash. */
const uint8_t *spry_index_find(const SpryIndex *index, const SpryType *type, SprySpan items, const void *key) {
    uint32_t hash = hash_of(type, key);
    for (size_t at = hash & (index->size - 1); index->slots[at].place; at = (at + 1) & (index->size - 1)) {
        if (index->slots[at].hash != hash)
            continue;
        const uint8_t *item = item_at(type, items, index->slots[at].place);
        if (spry_known_equal(type->item, item, key))
            return item;
        if (hash_of(type, item) != hash)
            return spry_scan(type, items, key);
    }
    return NULL;
}
