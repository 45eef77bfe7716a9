/* Equality, and the scan and the hash that rest on it.
 *
 * Two values are walked side by side. Where an outermost set or map differs in that order, each side is written in a
 * canonical form, with every set and map in it sorted, and the bytes are compared. Sorting, unlike hashing, is as fast
 * on the keys that a peer may choose as on any others. */
#include "wire/value/equal.h"

#include "base/siphash.h"

#include <math.h>
#include <pthread.h>

static bool doubles_equal(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static double canonical_double(double number) {
    return isnan(number) ? (double)NAN : number == 0 ? 0.0 : number;
}

typedef struct {
    unsigned depth;
    bool in_unordered;  /* A set or map further out will sort all of this if need be. */
    bool is_known_only; /* Unknown fields do not count. */
} Place;

/* A program can name only the fields that it knows, and must find its keys among those of a newer peer. */
static const Place in_key = { .is_known_only = true };

static const void *field_value(Place place, const SpryType *type, const SpryField *field, const void *base) {
    const void *value = spry_field_get(type, field, base);
    return place.is_known_only && field->type->kind == SPRY_KIND_UNION && value && !*(const int32_t *)value ? NULL
                                                                                                            : value;
}

/* Canonical forms. None is the start of another of its type, so they can be joined without separators. */

static bool append_value(GString *out, const SpryType *type, const void *value, Place place);

static void append(GString *out, const void *bytes, size_t len) {
    if (len)
        g_string_append_len(out, bytes, (gssize)len);
}

/* Where an item or entry lies in a canonical form. */
typedef struct {
    size_t start, key_len, len;
} Piece;

static int compare_keys(const void *left, const void *right, void *text) {
    const Piece *a = left, *b = right;
    return memcmp((const char *)text + a->start, (const char *)text + b->start, MIN(a->key_len, b->key_len));
}

/* Replaces what follows `start` with its `pieces` in order. The sort is stable, so of equal keys the last stays. */
static void sort_pieces(GString *out, size_t start, GArray *pieces) {
    g_array_sort_with_data(pieces, compare_keys, out->str);
    g_autoptr(GString) sorted = g_string_sized_new(out->len - start + pieces->len);
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (i + 1 == pieces->len || compare_keys(piece, piece + 1, out->str) != 0)
            append(g_string_append_c(sorted, 1), out->str + piece->start, piece->len);
    }
    append(g_string_truncate(out, start), sorted->str, sorted->len);
    g_string_append_c(out, 0);
}

static bool append_unordered(GString *out, const SpryType *type, const SprySpan *span, Place place) {
    g_autoptr(GArray) pieces = g_array_sized_new(false, false, sizeof(Piece), (guint)span->len);
    size_t start = out->len;
    for (size_t i = 0; i < span->len; i++) {
        const uint8_t *item = span->data + i * spry_stride(type);
        Piece piece = { .start = out->len };
        if (!append_value(out, type->item, item, place))
            return false;
        piece.key_len = out->len - piece.start;
        if (type->value && !append_value(out, type->value, item + type->value_offset, place))
            return false;
        piece.len = out->len - piece.start;
        g_array_append_val(pieces, piece);
    }
    sort_pieces(out, start, pieces);
    return true;
}

static bool append_list(GString *out, const SpryType *type, const SprySpan *list, Place place) {
    append(out, &list->len, sizeof list->len);
    for (size_t i = 0; i < list->len; i++)
        if (!append_value(out, type->item, list->data + i * spry_stride(type), place))
            return false;
    return true;
}

static bool append_fields(GString *out, const SpryType *type, const void *base, Place place) {
    SpryFields fields = spry_live_fields(type, base);
    if (type->kind == SPRY_KIND_UNION)
        append(out, base, sizeof(int32_t));
    for (uint32_t i = 0; i < fields.count; i++) {
        const void *value = field_value(place, type, &fields.first[i], base);
        g_string_append_c(out, value ? 1 : 0);
        if (value && !append_value(out, fields.first[i].type, value, place))
            return false;
    }
    if (!place.is_known_only)
        spry_unknown_append_form(out, type, base);
    return true;
}

/* Fails if the value is too deep. */
static bool append_value(GString *out, const SpryType *type, const void *value, Place place) {
    const SprySpan *span = value;
    if (type->kind == SPRY_KIND_DOUBLE) {
        append(out, &(double){ canonical_double(*(const double *)value) }, sizeof(double));
    } else if (!spry_type_has_pointers(type)) {
        append(out, value, type->size);
    } else if (spry_wire_type(type) == SPRY_WIRE_BYTES) {
        append(out, &span->len, sizeof span->len);
        append(out, span->data, span->len);
    } else if (type->item) {
        return (type->kind == SPRY_KIND_LIST ? append_list : append_unordered)(out, type, span, place);
    } else {
        return place.depth++ < SPRY_MAX_WALK_DEPTH && append_fields(out, type, value, place);
    }
    return true;
}

static bool same_canonical_form(const SpryType *type, const void *a, const void *b, Place place) {
    g_autoptr(GString) left = g_string_new(NULL), right = g_string_new(NULL);
    return append_value(left, type, a, place) && append_value(right, type, b, place) && g_string_equal(left, right);
}

/* The walk. */

static bool equal(Place place, const SpryType *type, const void *a, const void *b);

static bool equal_in_order(Place place, const SpryType *type, const SprySpan *a, const SprySpan *b) {
    if (a->len != b->len)
        return false;
    for (size_t stride = spry_stride(type), at = 0; at < a->len * stride; at += stride) {
        size_t value_at = at + type->value_offset;
        if (!equal(place, type->item, a->data + at, b->data + at)
            || (type->value && !equal(place, type->value, a->data + value_at, b->data + value_at)))
            return false;
    }
    return true;
}

static bool unknown_equal(const SpryType *type, const void *a, const void *b) {
    if (!spry_has_ticket(type, a) && !spry_has_ticket(type, b))
        return true;
    g_autoptr(GString) left = g_string_new(NULL), right = g_string_new(NULL);
    spry_unknown_append_form(left, type, a);
    spry_unknown_append_form(right, type, b);
    return g_string_equal(left, right);
}

static bool fields_equal(Place place, const SpryType *type, const void *a, const void *b) {
    if (type->kind == SPRY_KIND_UNION && *(const int32_t *)a != *(const int32_t *)b)
        return false;
    SpryFields fields = spry_live_fields(type, a);
    for (uint32_t i = 0; i < fields.count; i++) {
        const SpryField *field = &fields.first[i];
        const void *left = field_value(place, type, field, a), *right = field_value(place, type, field, b);
        if (left && right ? !equal(place, field->type, left, right) : left != right)
            return false;
    }
    return place.is_known_only || unknown_equal(type, a, b);
}

static bool equal(Place place, const SpryType *type, const void *a, const void *b) {
    if (type->kind == SPRY_KIND_DOUBLE)
        return doubles_equal(*(const double *)a, *(const double *)b);
    if (!spry_type_has_pointers(type))
        return memcmp(a, b, type->size) == 0;
    if (spry_wire_type(type) == SPRY_WIRE_BYTES) {
        const SprySpan *left = a, *right = b;
        return left->len == right->len && (!left->len || memcmp(left->data, right->data, left->len) == 0);
    }
    if (!type->item)
        return place.depth++ < SPRY_MAX_WALK_DEPTH && fields_equal(place, type, a, b);

    bool is_unordered = type->kind != SPRY_KIND_LIST;
    Place inner = { place.depth, place.in_unordered || is_unordered, place.is_known_only };
    return equal_in_order(inner, type, a, b)
           || (is_unordered && !place.in_unordered && same_canonical_form(type, a, b, place));
}

bool spry_value_equal(const SpryType *type, const void *a, const void *b) {
    g_return_val_if_fail(type, false);
    return a && b ? equal((Place){ 0 }, type, a, b) : a == b;
}

bool spry_known_equal(const SpryType *type, const void *a, const void *b) {
    return equal(in_key, type, a, b);
}

/* A key that may hold a set would be sorted anew for each entry, so its canonical form is made once. */
static const uint8_t *find_compound(const SpryType *type, const SprySpan *span, const void *key) {
    g_autoptr(GString) wanted = g_string_new(NULL), each = g_string_new(NULL);
    if (!append_value(wanted, type->item, key, in_key))
        return NULL;
    for (size_t i = span->len; i > 0; i--) {
        const uint8_t *item = span->data + (i - 1) * spry_stride(type);
        if (append_value(g_string_truncate(each, 0), type->item, item, in_key) && g_string_equal(each, wanted))
            return item;
    }
    return NULL;
}

static const uint8_t *find_simple(const SpryType *type, const SprySpan *span, const void *key) {
    for (size_t stride = spry_stride(type), i = span->len; i > 0; i--)
        if (equal((Place){ 0 }, type->item, span->data + (i - 1) * stride, key))
            return span->data + (i - 1) * stride;
    return NULL;
}

static bool is_compound(const SpryType *type) {
    return type->item || spry_wire_type(type) == SPRY_WIRE_STRUCT;
}

const uint8_t *spry_scan(const SpryType *type, SprySpan items, const void *key) {
    return is_compound(type->item) ? find_compound(type, &items, key) : find_simple(type, &items, key);
}

static uint64_t secret[2];

/* The program may have seeded GLib's shared generator. */
static void choose_secret(void) {
    g_autoptr(GRand) random = g_rand_new();
    for (size_t i = 0; i < 4; i++)
        secret[i / 2] = secret[i / 2] << 32 | g_rand_int(random);
}

static uint64_t hash_bytes(const void *data, size_t len) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_secret);
    return spry_siphash(secret, (SpryBytes){ data, len });
}

uint64_t spry_value_hash(const SpryType *type, const void *value) {
    if (is_compound(type)) {
        g_autoptr(GString) form = g_string_new(NULL);
        append_value(form, type, value, in_key); /* What is too deep equals nothing, so any hash will do. */
        return hash_bytes(form->str, form->len);
    }
    if (type->kind == SPRY_KIND_DOUBLE)
        return hash_bytes(&(double){ canonical_double(*(const double *)value) }, sizeof(double));
    const SprySpan *span = value;
    return spry_type_has_pointers(type) ? hash_bytes(span->data, span->len) : hash_bytes(value, type->size);
}
