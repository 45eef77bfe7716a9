/** @file
 * The values that generated types are made of, and functions that work on any generated type.
 *
 * No value owns its memory, and `{0}` is valid for each. Generated headers wrap the `spry_value_` functions in typed
 * ones, such as `item_copy`, `item_equal` and `item_to_string`. Any thread may call them. */
#ifndef SPRY_VALUE_H
#define SPRY_VALUE_H

#include <spry/base.h>
#include <string.h>

G_BEGIN_DECLS

/** Thrift's `string`, which may hold NULs. */
typedef struct {
    const char *data; /**< Points to the text. In a decoded value it is never NULL, and a NUL follows the text. */
    size_t len;       /**< Gives the length in bytes. */
} SpryStr;

/** Thrift's `binary`. */
typedef struct {
    const uint8_t *data; /**< Points to the bytes. */
    size_t len;          /**< Counts the bytes. */
} SpryBytes;

/** Thrift's `uuid`. */
typedef struct {
    uint8_t bytes[16]; /**< Holds the UUID in network order. */
} SpryUuid;

/** The type of `_unknown`, the last member of a generated struct or union. It refers to the decoded fields that the IDL
 * lacks, for as long as their arena holds them. 0 means that there are none. */
typedef uint64_t SpryUnknownFields;

/** Makes a SpryStr from a string literal. */
#define SPRY_STR(literal) ((SpryStr){ "" literal, sizeof(literal) - 1 })

/** Makes a SpryStr that borrows a C string. NULL gives the empty string. */
static inline SpryStr spry_str(const char *text) {
    SpryStr str = { text ? text : "", text ? strlen(text) : 0 };
    return str;
}

/** Returns whether two strings hold the same bytes. */
static inline bool spry_str_equal(SpryStr a, SpryStr b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/** Memory that is released in one step. Only one thread at a time may use an arena. */
typedef struct SpryArena SpryArena;

/** Makes an empty arena, which the caller frees with spry_arena_free. */
SPRY_API SpryArena *spry_arena_new(void);

/** Allocates `count` zeroed objects of `size` bytes in an arena. They are aligned for any generated type. It returns
 * NULL if memory has run out. */
SPRY_API void *spry_arena_alloc(SpryArena *arena, size_t count, size_t size);

/** Releases everything in an arena, which stays usable. */
SPRY_API void spry_arena_clear(SpryArena *arena);

/** Frees an arena and everything in it. It accepts NULL. */
SPRY_API void spry_arena_free(SpryArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpryArena, spry_arena_free)

/** Formats text into `arena`, as printf does. A NUL follows the text. If memory has run out, the result is empty and
 * its `data` is NULL. */
SPRY_API SpryStr spry_str_printf(SpryArena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Describes a generated type. For a struct `Item`, the generated header declares `item_type`. */
typedef struct SpryType SpryType;

/** Gives `*value` the IDL's defaults, as a generated macro such as `ITEM_INIT` does. */
SPRY_API void spry_value_reset(const SpryType *type, void *value);

/** Returns a copy of a value, which lives in `arena` with all that it points to. A NUL follows each string. It returns
 * NULL if `value` is NULL or memory has run out. It also returns NULL if structs are nested more than 256 deep, as in a
 * value that holds itself. */
SPRY_API void *spry_value_copy(const SpryType *type, const void *value, SpryArena *arena);

/** Returns whether two values are equal. It ignores what unset fields hold, and the order and repeats in sets and maps.
 * NaN equals NaN, and NULL equals only NULL. Unknown fields count here, but not in the keys of a search. A value whose
 * structs are nested more than 256 deep equals nothing. */
SPRY_API bool spry_value_equal(const SpryType *type, const void *a, const void *b);

/** Returns a value as one line of printable UTF-8, whatever its strings hold. The text is for people to read, and the
 * caller frees it with g_free. It ends early with "..." if structs are nested more than 256 deep. `value` may be
 * NULL. */
SPRY_API char *spry_value_to_string(const SpryType *type, const void *value);

/** Searches a map for `*key` and returns its value, or searches a list or a set and returns the equal item. It returns
 * the last of several matches, or NULL if there is none. A large set or map that was decoded, copied or grown has an
 * index, so only spry_value_add may change its keys. */
SPRY_API const void *spry_value_find(const SpryType *type, const void *container, const void *key);

/** Appends `*item` to a list, adds it to a set that lacks it, or maps it to `*value` in a map. For a list or a set,
 * `value` is NULL. Both are copied as by assignment. The container may start out in any memory, and moves into `arena`.
 * If memory has run out, it returns false and changes nothing. No other thread may use the container or the arena
 * meanwhile. */
SPRY_API bool spry_value_add(const SpryType *type, void *container, const void *item, const void *value,
                             SpryArena *arena);

/** Returns the first name that the IDL gives to `number` in an enum, or NULL if it has none. */
SPRY_API const char *spry_enum_to_name(const SpryType *type, int32_t number);

/** Sets `*number` to the value of `name` in an enum. It returns false and leaves `*number` alone if `name` is NULL or
 * is not spelt as in the IDL. */
SPRY_API bool spry_enum_from_name(const SpryType *type, const char *name, int32_t *number);

/** The ways to encode a value. */
typedef enum {
    SPRY_PROTOCOL_BINARY,     /**< Selects Apache's TBinaryProtocol. */
    SPRY_PROTOCOL_COMPACT,    /**< Selects Apache's TCompactProtocol. */
    SPRY_PROTOCOL_JSON,       /**< Selects Apache's TJSONProtocol, which has field ids and types, not names. */
    SPRY_PROTOCOL_OLD_BINARY, /**< Selects TBinaryProtocol with the non-strict header, which has no version. */
} SpryProtocol;

/** Encodes a struct, union or exception, with no message header or frame. The caller owns the bytes. It returns NULL
 * and sets `error` if the value cannot be encoded. Any thread may call it. */
SPRY_API GBytes *spry_encode(const SpryType *type, const void *value, SpryProtocol protocol, GError **error);

/** Decodes a struct, union or exception that has no message header or frame. All that `*value` points to is in `arena`
 * or constant, so you may free `bytes` at once. If `used` is NULL, bytes after the value are an error. Otherwise
 * `*used` receives the value's length.
 *
 * It fails with SPRY_ERROR_TRUNCATED if the bytes end too soon, and with SPRY_ERROR_PROTOCOL if they are corrupt or
 * over a limit. spry_error_offset says where it stopped. */
SPRY_API bool spry_decode(const SpryType *type, SpryBytes bytes, SpryProtocol protocol, SpryArena *arena, void *value,
                          size_t *used, GError **error);

/** The limits for spry_encode_append and spry_decode_with. The defaults are in docs/defaults.md. */
typedef struct {
    size_t size;        /**< SPRY_CODEC_OPTIONS sets this field. */
    size_t max_decoded; /**< Limits the memory that a value may decode to, in bytes. */
    uint32_t max_depth; /**< Limits the nesting of structs. It may be from 64 to 1,024. */
    uint32_t reserved;  /**< Leave this field zero. */
} SpryCodecOptions;

/** Makes a SpryCodecOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_CODEC_OPTIONS(...) SPRY_SIZED(SpryCodecOptions, __VA_ARGS__)

/** Encodes a value as spry_encode does, and appends the bytes to `buffer`. On failure the buffer stays as it was. */
SPRY_API bool spry_encode_append(const SpryType *type, const void *value, SpryProtocol protocol,
                                 const SpryCodecOptions *options, GByteArray *buffer, GError **error);

/** Decodes a value as spry_decode does, with the limits in `options`. */
SPRY_API bool spry_decode_with(const SpryType *type, SpryBytes bytes, SpryProtocol protocol,
                               const SpryCodecOptions *options, SpryArena *arena, void *value, size_t *used,
                               GError **error);

G_END_DECLS

#endif
