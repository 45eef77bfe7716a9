/* The values that generated types are made of. None owns its memory, and {0} is valid for each. */
#ifndef SPRY_VALUE_H
#define SPRY_VALUE_H

#include <spry/base.h>
#include <string.h>

G_BEGIN_DECLS

/* Thrift's `string`. In a decoded value `data` is never NULL and a NUL follows it, though it may hold NULs too. */
typedef struct {
    const char *data;
    size_t len;
} SpryStr;

/* Thrift's `binary`. */
typedef struct {
    const uint8_t *data;
    size_t len;
} SpryBytes;

/* Thrift's `uuid`, in network order. */
typedef struct {
    uint8_t bytes[16];
} SpryUuid;

/* A string literal as a SpryStr. */
#define SPRY_STR(literal) ((SpryStr){ "" literal, sizeof(literal) - 1 })

/* Borrows a C string. NULL gives the empty string. */
static inline SpryStr spry_str(const char *text) {
    SpryStr str = { text ? text : "", text ? strlen(text) : 0 };
    return str;
}

static inline bool spry_str_equal(SpryStr a, SpryStr b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* Memory that is released in one step. One thread uses it at a time. */
typedef struct SpryArena SpryArena;

SPRY_API SpryArena *spry_arena_new(void);
/* Returns `count` zeroed objects of `size` bytes, aligned for any generated type, or NULL if memory has run out. */
SPRY_API void *spry_arena_alloc(SpryArena *arena, size_t count, size_t size);
/* Releases everything in the arena, which stays usable. */
SPRY_API void spry_arena_clear(SpryArena *arena);
/* Accepts NULL. */
SPRY_API void spry_arena_free(SpryArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryArena, spry_arena_free)

/* Describes a generated type: `item_type` for a struct `Item`. */
typedef struct SpryType SpryType;

typedef enum {
    SPRY_PROTOCOL_BINARY,
    SPRY_PROTOCOL_COMPACT,
    SPRY_PROTOCOL_JSON,       /* Apache's TJSONProtocol, which has field ids and types in place of names. */
    SPRY_PROTOCOL_OLD_BINARY, /* With the message header of before "strict", which has no version. */
} SpryProtocol;

/* Serialises `*value`, a struct, union or exception, with no message header or frame. NULL with `error` set if it
 * cannot be encoded. */
SPRY_API GBytes *spry_encode(const SpryType *type, const void *value, SpryProtocol protocol, GError **error);

/* The reverse. All that `*value` points to is in `arena` or constant, so `bytes` may go at once. If `used` is NULL,
 * bytes after the value are an error; otherwise it receives the value's length. */
SPRY_API bool spry_decode(const SpryType *type, SpryBytes bytes, SpryProtocol protocol, SpryArena *arena, void *value,
                          size_t *used, GError **error);

G_END_DECLS

#endif
