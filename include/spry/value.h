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

/* The last member of a generated struct or union, `_unknown`. It stands for the fields that were decoded although the
 * IDL lacks them, for as long as their arena holds them. 0 is none. */
typedef uint64_t SpryUnknownFields;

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

/* Formats as printf does, into `arena`. A NUL follows the text. If memory has run out it is empty, with NULL `data`. */
SPRY_API SpryStr spry_str_printf(SpryArena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Describes a generated type: `item_type` for a struct `Item`. */
typedef struct SpryType SpryType;

/* These serve any type. Generated headers wrap them in typed functions: item_copy, item_equal, item_to_string. Any
 * thread may call them. A value whose structs are nested more than 256 deep, as in one that holds itself, has no copy,
 * equals nothing, and prints up to a closing "...". */

/* Gives `*value` the IDL's defaults, as ITEM_INIT does. */
SPRY_API void spry_value_reset(const SpryType *type, void *value);

/* A copy that lives in `arena` with all that it points to. A NUL follows each string. NULL if `value` is NULL or too
 * deep, or if memory has run out. */
SPRY_API void *spry_value_copy(const SpryType *type, const void *value, SpryArena *arena);

/* Ignores what unset fields hold, and order and repeats in sets and maps. NaN equals NaN, and NULL only NULL.
 * Unknown fields count here, but not in the keys of a search. */
SPRY_API bool spry_value_equal(const SpryType *type, const void *a, const void *b);

/* One line of printable UTF-8 for people, whatever the value's strings hold. Free it with g_free. Accepts NULL. */
SPRY_API char *spry_value_to_string(const SpryType *type, const void *value);

/* Searches a map for `*key` and returns its value, or a list or set and returns the equal item. Of several, it is the
 * last. NULL if there is none. A large set or map that was decoded, copied or grown gets an index, so nothing but
 * spry_value_add may change its keys. */
SPRY_API const void *spry_value_find(const SpryType *type, const void *container, const void *key);

/* Appends `*item` to a list, adds it to a set that lacks it, or gives it the `*value` in a map. For the first two,
 * `value` is NULL. Both are copied as by assignment. The container may start as any, and moves into `arena`. False,
 * with nothing changed, if memory has run out. No other thread may use the container or the arena meanwhile. */
SPRY_API bool spry_value_add(const SpryType *type, void *container, const void *item, const void *value,
                             SpryArena *arena);

/* The first name that the IDL gives `number`, or NULL. */
SPRY_API const char *spry_enum_to_name(const SpryType *type, int32_t number);
/* False, with `*number` untouched, unless `name` is spelt as in the IDL. Accepts a NULL name. */
SPRY_API bool spry_enum_from_name(const SpryType *type, const char *name, int32_t *number);

typedef enum {
    SPRY_PROTOCOL_BINARY,
    SPRY_PROTOCOL_COMPACT,
    SPRY_PROTOCOL_JSON,       /* Apache's TJSONProtocol, which has field ids and types in place of names. */
    SPRY_PROTOCOL_OLD_BINARY, /* With the message header of before "strict", which has no version. */
} SpryProtocol;

/* Any thread. Serialises `*value`, a struct, union or exception, with no message header or frame, into bytes that are
 * the caller's. NULL with `error` set if it cannot be encoded. */
SPRY_API GBytes *spry_encode(const SpryType *type, const void *value, SpryProtocol protocol, GError **error);

/* The reverse. All that `*value` points to is in `arena` or constant, so `bytes` may go at once. If `used` is NULL,
 * bytes after the value are an error; otherwise it receives the value's length. It fails with
 * SPRY_ERROR_TRUNCATED if the bytes end too soon, and with SPRY_ERROR_PROTOCOL if they are corrupt or over a limit.
 * spry_error_offset says where. */
SPRY_API bool spry_decode(const SpryType *type, SpryBytes bytes, SpryProtocol protocol, SpryArena *arena, void *value,
                          size_t *used, GError **error);

typedef struct {
    size_t size;
    size_t max_decoded; /* The most memory that a value may decode to. Default: 256 MiB plus 32 times the input. */
    uint32_t max_depth; /* Of structs within each other, from 64 to 1,024. Default: 64. */
    uint32_t reserved;
} SpryCodecOptions;
#define SPRY_CODEC_OPTIONS(...) SPRY_SIZED(SpryCodecOptions, __VA_ARGS__)

/* As spry_encode, to the end of `buffer`, which a failure leaves as it was. */
SPRY_API bool spry_encode_append(const SpryType *type, const void *value, SpryProtocol protocol,
                                 const SpryCodecOptions *options, GByteArray *buffer, GError **error);

/* As spry_decode, with other limits. */
SPRY_API bool spry_decode_with(const SpryType *type, SpryBytes bytes, SpryProtocol protocol,
                               const SpryCodecOptions *options, SpryArena *arena, void *value, size_t *used,
                               GError **error);

G_END_DECLS

#endif
