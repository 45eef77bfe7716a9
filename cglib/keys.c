#include "cglib/keys.h"

#include "wire/value/walk.h"

#include <glib-object.h>
#include <pthread.h>

static uint64_t secret;

static void choose_secret(void) {
    secret = (uint64_t)g_random_int() << 32 | g_random_int();
}

/* Each bit of `word` and of the secret can change any bit of the result. */
static uint64_t mix(uint64_t word) {
    for (int round = 0; round < 3; round++) {
        word = (word ^ secret) * UINT64_C(0x9e3779b97f4a7c15);
        word ^= word >> 32;
    }
    return word;
}

static guint hash_i64(const void *key) {
    return (guint)mix(*(const uint64_t *)key);
}

static guint hash_double(const void *key) {
    uint64_t bits = 0;
    if (*(const double *)key != 0) /* -0.0 equals 0.0. */
        memcpy(&bits, key, sizeof bits);
    return (guint)mix(bits);
}

static guint hash_binary(const void *key) {
    const GByteArray *bytes = key;
    uint64_t hash = mix(bytes->len);
    for (size_t at = 0; at < bytes->len; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes->data + at, MIN(sizeof word, bytes->len - at));
        hash = mix(hash ^ word);
    }
    return (guint)hash;
}

static gboolean equal_binaries(const void *left, const void *right) {
    const GByteArray *a = left, *b = right;
    return a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len) == 0);
}

static void free_binary(void *bytes) {
    g_clear_pointer(&bytes, g_byte_array_unref);
}

static void free_table(void *table) {
    g_clear_pointer(&table, g_hash_table_unref);
}

static GDestroyNotify free_function(const SpryType *type) {
    switch (type->kind) {
    case SPRY_KIND_ENUM: /* The pointer is the number. */
        return NULL;
    case SPRY_KIND_BINARY:
        return free_binary;
    case SPRY_KIND_STRUCT:
        return g_object_unref;
    case SPRY_KIND_LIST:
        return spry_stock_is_flat_list(type) ? (GDestroyNotify)g_array_unref : (GDestroyNotify)g_ptr_array_unref;
    case SPRY_KIND_SET:
    case SPRY_KIND_MAP:
        return free_table;
    default:
        return g_free;
    }
}

GHashTable *spry_stock_table_new(const SpryType *type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_secret);
    GDestroyNotify free_key = free_function(type->item), free_value = type->value ? free_function(type->value) : NULL;
    if (type->item->kind == SPRY_KIND_I64)
        return g_hash_table_new_full(hash_i64, g_int64_equal, free_key, free_value);
    if (type->item->kind == SPRY_KIND_DOUBLE)
        return g_hash_table_new_full(hash_double, g_double_equal, free_key, free_value);
    return g_hash_table_new_full(hash_binary, equal_binaries, free_key, free_value);
}

/* A decoded string has a NUL after it. */
static guint hash_string(const void *key) {
    return g_str_hash(((const SpryStr *)key)->data);
}

/* Of a decoded key. NULL if such keys are too few to matter, or are hashed by an address. */
static GHashFunc stock_hash(SpryKind kind) {
    switch (kind) {
    case SPRY_KIND_I32:
    case SPRY_KIND_ENUM:
        return g_int_hash;
    case SPRY_KIND_I64:
        return g_int64_hash;
    case SPRY_KIND_DOUBLE:
        return g_double_hash;
    case SPRY_KIND_STRING:
        return hash_string;
    default:
        return NULL;
    }
}

static guint largest_prime_below(guint limit) {
    guint prime = limit - 1;
    for (guint divisor = 2; divisor <= prime / divisor; divisor++)
        if (prime % divisor == 0) {
            prime--;
            divisor = 1;
        }
    return prime;
}

/* A GHashTable's size doubles as it fills, and a key starts at its hash times 11 modulo the largest prime below the
 * size. So keys can collide at one size only. */
static bool collide_at(guint size, const guint *hashes, size_t count) {
    guint prime = largest_prime_below(size);
    uint16_t *crowds = g_new0(uint16_t, prime);
    bool collide = false;
    for (size_t i = 0; !collide && i < MIN(count, size); i++)
        collide = ++crowds[hashes[i] * 11 % prime] > SPRY_MAX_COLLIDING_KEYS;
    g_free(crowds);
    return collide;
}

bool spry_stock_keys_collide(const SpryType *type, const SprySpan *entries) {
    GHashFunc hash = stock_hash(type->item->kind);
    if (!hash || entries->len <= SPRY_MAX_COLLIDING_KEYS)
        return false;
    g_autofree guint *hashes = g_new(guint, entries->len);
    for (size_t i = 0; i < entries->len; i++)
        hashes[i] = hash(entries->data + i * spry_stride(type));
    for (guint size = 2 * SPRY_MAX_COLLIDING_KEYS; size && size / 4 < entries->len; size *= 2)
        if (collide_at(size, hashes, entries->len))
            return true;
    return false;
}
