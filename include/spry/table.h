/* The constant tables in which generated code describes its types and services. Programs need not read this.
 *
 * These structs are compiled into programs, so no member ever moves and no size changes. A later release takes what it
 * adds from `reserved` or from unused flags, where zero means "absent". Initialisers name their members and leave
 * `reserved` out. */
#ifndef SPRY_TABLE_H
#define SPRY_TABLE_H

#include <spry/value.h>

G_BEGIN_DECLS

/* Generated code refuses to compile against tables of another layout. */
#define SPRY_TABLE_VERSION 1

typedef enum {
    SPRY_KIND_BOOL,   /* bool */
    SPRY_KIND_I8,     /* int8_t */
    SPRY_KIND_I16,    /* int16_t */
    SPRY_KIND_I32,    /* int32_t */
    SPRY_KIND_I64,    /* int64_t */
    SPRY_KIND_DOUBLE, /* double */
    SPRY_KIND_STRING, /* SpryStr */
    SPRY_KIND_BINARY, /* SpryBytes */
    SPRY_KIND_UUID,   /* SpryUuid */
    SPRY_KIND_ENUM,   /* Any 32-bit integer or enum type. */
    SPRY_KIND_STRUCT, /* A struct or an exception. */
    SPRY_KIND_UNION,  /* A 32-bit tag, then the members. The tag is 0 or the SPRY_TAG of the member that is set. */
    SPRY_KIND_LIST,   /* { const Item *items; size_t len; } */
    SPRY_KIND_SET,    /* As a list. */
    SPRY_KIND_MAP,    /* { const Entry *entries; size_t len; }, where an Entry is { key; value; } */
} SpryKind;

/* A union's tag for a field id. Id 0, which a method's return value has, must not read as "no member". */
#define SPRY_TAG(id) ((id) ? (id) : 0x10000)

enum {
    SPRY_FIELD_REQUIRED = 1 << 0, /* Decoding fails without it. */
    SPRY_FIELD_OPTIONAL = 1 << 1, /* Set if the bool at `has_offset` is. Never with POINTER, nor in a union. */
    SPRY_FIELD_POINTER = 1 << 2,  /* Held as a pointer, which is NULL when unset. */
};

typedef struct {
    const char *name; /* As in the IDL. */
    const SpryType *type;
    uint32_t offset;
    uint32_t has_offset;
    int16_t id;
    uint16_t flags;
    uint32_t reserved; /* More than fits here goes in an array beside `fields`, to keep the decoder's rows short. */
} SpryField;

typedef struct {
    const char *name;
    int32_t number;
} SpryEnumValue;

struct SpryType {
    SpryKind kind;
    uint32_t size;    /* Of the C value. */
    const char *name; /* As in the IDL. NULL for a container. */

    uint32_t count;              /* Of `fields` or `values`. */
    uint32_t required;           /* How many fields have SPRY_FIELD_REQUIRED. */
    const SpryField *fields;     /* Struct, union: by ascending id. */
    const void *defaults;        /* Struct, union: the value that decoding starts from. NULL: all zero. */
    const SpryEnumValue *values; /* Enum: in declared order. */

    const SpryType *item;  /* List, set: the items. Map: the keys. */
    const SpryType *value; /* Map: the values. */
    uint32_t entry_size;   /* Map. */
    uint32_t value_offset; /* Map: within an entry. */

    const struct SpryCglibStruct *stock; /* Struct, in the tables of <spry/cglib.h> only. May be NULL. */
    const struct SpryStructCodec *codec; /* Struct: see <spry/codec.h>. May be NULL. */
    uintptr_t unknown_offset;            /* Struct, union: of its SpryUnknownFields. 0 if it has none. */
};

SPRY_API extern const SpryType spry_bool_type, spry_i8_type, spry_i16_type, spry_i32_type, spry_i64_type,
    spry_double_type, spry_string_type, spry_binary_type, spry_uuid_type;

/* The table of a container, which any header may need and so each holds its own. C++ must read it, and lacks
 * designators. */
#define SPRY_CONTAINER_TABLE_(T, table, kind, ...)                                                                     \
    G_GNUC_UNUSED static const SpryType table = { kind, sizeof(T), NULL,        0,    0,    NULL,                      \
                                                  NULL, NULL,      __VA_ARGS__, NULL, NULL, 0 }
#define SPRY_LIST_TABLE(T, table, item) SPRY_CONTAINER_TABLE_(T, table, SPRY_KIND_LIST, &(item), NULL, 0, 0)
#define SPRY_SET_TABLE(T, table, item) SPRY_CONTAINER_TABLE_(T, table, SPRY_KIND_SET, &(item), NULL, 0, 0)
#define SPRY_MAP_TABLE(T, table, Entry, key_table, value_table)                                                        \
    SPRY_CONTAINER_TABLE_(T, table, SPRY_KIND_MAP, &(key_table), &(value_table), sizeof(Entry), offsetof(Entry, value))

/* These define the typed forms of the functions in <spry/value.h>, under the names that they are given. Their
 * parameters end in an underscore so as not to shadow a program's variables. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define SPRY_VALUE_FUNCTIONS(T, table, copy, equal, to_string)                                                         \
    G_GNUC_UNUSED static inline T *copy(const T *value_, SpryArena *arena_) {                                          \
        return (T *)spry_value_copy(&table, value_, arena_);                                                           \
    }                                                                                                                  \
    G_GNUC_UNUSED static inline bool equal(const T *a_, const T *b_) {                                                 \
        return spry_value_equal(&table, a_, b_);                                                                       \
    }                                                                                                                  \
    G_GNUC_UNUSED static inline char *to_string(const T *value_) {                                                     \
        return spry_value_to_string(&table, value_);                                                                   \
    }

#define SPRY_MAP_FUNCTIONS(T, table, Key, Value, find)                                                                 \
    G_GNUC_UNUSED static inline const Value *find(const T *map_, Key key_) {                                           \
        return (const Value *)spry_value_find(&table, map_, &key_);                                                    \
    }

#define SPRY_SET_FUNCTIONS(T, table, Item, contains)                                                                   \
    G_GNUC_UNUSED static inline bool contains(const T *set_, Item item_) {                                             \
        return spry_value_find(&table, set_, &item_) != NULL;                                                          \
    }

#define SPRY_ADD_FUNCTIONS(T, table, Item, add)                                                                        \
    G_GNUC_UNUSED static inline bool add(T *items_, Item item_, SpryArena *arena_) {                                   \
        return spry_value_add(&table, items_, &item_, NULL, arena_);                                                   \
    }

#define SPRY_PUT_FUNCTIONS(T, table, Key, Value, put)                                                                  \
    G_GNUC_UNUSED static inline bool put(T *map_, Key key_, Value value_, SpryArena *arena_) {                         \
        return spry_value_add(&table, map_, &key_, &value_, arena_);                                                   \
    }

#define SPRY_ENUM_FUNCTIONS(T, table, to_name, from_name)                                                              \
    G_GNUC_UNUSED static inline const char *to_name(T value_) {                                                        \
        return spry_enum_to_name(&table, (int32_t)value_);                                                             \
    }                                                                                                                  \
    G_GNUC_UNUSED static inline bool from_name(const char *name_, T *value_) {                                         \
        return spry_enum_from_name(&table, name_, (int32_t *)value_);                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* How any method ends, as a union: no member for void, the return value under id 0, or a declared exception. */
typedef struct {
    int32_t tag;
    const void *value;
} SpryOutcome;

/* One of the `fields` of a method's `outcome` type. */
#define SPRY_OUTCOME_FIELD(ID, name, type)                                                                             \
    { (name), (type), offsetof(SpryOutcome, value), .id = (ID), .flags = SPRY_FIELD_POINTER }

typedef struct SpryCall SpryCall;

/* A handler or a callback whose real type only its method's `invoke` or `complete` knows. */
typedef void (*SpryFunction)(void);

enum {
    SPRY_METHOD_ONEWAY = 1 << 0,
    SPRY_METHOD_IDEMPOTENT = 1 << 1, /* The IDL says that running it twice does no harm. */
};

typedef struct {
    const char *name; /* As in the IDL. */
    uint32_t flags;
    const SpryType *args;    /* A struct with a field for each argument. */
    const SpryType *outcome; /* A union laid out as SpryOutcome. NULL for a oneway. */
    /* Calls `handler` with the fields of `args`. */
    void (*invoke)(SpryFunction handler, SpryCall *call, const void *args);
    /* Calls `callback`. `result` points to the return value, and is NULL for void or with an error. */
    void (*complete)(SpryFunction callback, const GError *error, const void *result, void *data);
    const char *service; /* The one that declares it. NULL in stubs of the first release. */
    const void *reserved[1];
} SpryMethod;

typedef struct SprySource SprySource;

typedef struct {
    const char *path; /* As the `include` spells it. */
    const SprySource *source;
} SprySourceInclude;

enum {
    SPRY_SOURCE_NEG_KEYS = 1 << 0, /* It was compiled with --allow-neg-keys. */
};

/* An IDL file. One that is included along several paths has one SprySource, and there are no cycles. */
struct SprySource {
    const char *name; /* Without its folder. */
    /* Pieces to join, then NULL, since C limits the length of a literal. There are no comments and no byte order
     * mark, and lines end in \n. Strings may hold bytes that are not UTF-8. */
    const char *const *text;
    const SprySourceInclude *includes; /* In declared order. */
    uint32_t count;                    /* Of those. */
    uintptr_t flags;
    const void *reserved[1];
};

typedef struct SpryServiceType SpryServiceType;
struct SpryServiceType {
    const char *name;            /* As in the IDL. */
    const SpryServiceType *base; /* The service that it extends, or NULL. */
    const SpryMethod *methods;   /* Its own, in declared order. */
    uint32_t count;
    const SprySource *source; /* The file that defines it. */
    const void *reserved[3];
};

G_END_DECLS

#endif
