/* What a set of IDL files means. The parser fills in what is written, the checker what follows from it, and names.c
 * what C calls it. The checked model knows nothing of C's names, so other back ends can use it as it is.
 *
 * The program owns every node and string. Lists are linked through `next`, in declared order. */
#ifndef SPRY_IDL_MODEL_MODEL_H
#define SPRY_IDL_MODEL_MODEL_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    IDL_MAX_FILE_SIZE = 16 << 20,
    IDL_MAX_FILES = 1024,
    IDL_MAX_NAME = 255,
    IDL_MAX_DEPTH = 64, /* Of containers, values, structs within structs, and services that extend others. */
    IDL_MAX_STRUCT_SIZE = 16 << 20,
    IDL_MAX_CONSTANTS_SIZE = 64 << 20, /* With references and defaults written out. */
    IDL_MAX_WARNINGS = 20,             /* Later ones are dropped. */
};

typedef struct IdlProgram IdlProgram;
typedef struct IdlFile IdlFile;
typedef struct IdlDefinition IdlDefinition;

typedef struct {
    IdlFile *file;
    size_t offset;
} IdlPlace;

/* A name as it is written, and where. */
typedef struct {
    const char *text;
    IdlPlace place;
} IdlName;

typedef enum {
    IDL_BOOL,
    IDL_I8,
    IDL_I16,
    IDL_I32,
    IDL_I64,
    IDL_DOUBLE,
    IDL_STRING,
    IDL_BINARY,
    IDL_UUID,
    IDL_LIST,
    IDL_SET,
    IDL_MAP,
    IDL_ENUM,
    IDL_STRUCT,
    IDL_UNION,
    IDL_EXCEPTION,
    IDL_TYPEDEF,
    IDL_CONST,
    IDL_SERVICE,
    IDL_NAMED, /* A use of a definition. */
} IdlKind;

/* A type with its typedefs resolved. Equal types are one object. */
typedef struct IdlType IdlType;
struct IdlType {
    IdlKind kind;              /* Up to IDL_EXCEPTION. */
    IdlDefinition *definition; /* Enum, struct, union, exception. */
    IdlType *item;             /* List, set: the items. Map: the keys. */
    IdlType *value;            /* Map. */
    unsigned depth;            /* Of containers within containers. */
    const char *c_name;
    const char *c_entry;                        /* Map. */
    const char *c_word;                         /* Stands for the type in the name of a container. */
    const char *c_table;                        /* Its SpryType. */
    const char *c_copy, *c_equal, *c_to_string; /* Struct, union, exception, container. */
    const char *c_find;                         /* Set, map. */
    const char *c_add;                          /* Container. */
    const char *c_to_name, *c_from_name;        /* Enum. */
    bool is_builtin;                            /* No definition appears in it. */
};

/* A type as it is written. */
typedef struct IdlTypeUse IdlTypeUse;
struct IdlTypeUse {
    IdlKind kind; /* A base type, a container or IDL_NAMED. */
    IdlName name;
    IdlTypeUse *item, *value;
    IdlDefinition *definition; /* What a name refers to, which may be a typedef. */
    IdlType *type;
};

typedef enum {
    IDL_LITERAL_INTEGER,
    IDL_LITERAL_DOUBLE,
    IDL_LITERAL_STRING,
    IDL_LITERAL_NAME,
    IDL_LITERAL_LIST,
    IDL_LITERAL_MAP,
} IdlLiteralKind;

/* A value as it is written. */
typedef struct IdlLiteral IdlLiteral;
struct IdlLiteral {
    IdlLiteralKind kind;
    IdlPlace place;
    int64_t integer;
    double real;
    const char *text;
    IdlLiteral *first; /* The items of a list, or a map's keys and values in turn. */
    IdlLiteral *next;
};

typedef struct IdlEnumerator IdlEnumerator;
struct IdlEnumerator {
    IdlName name;
    const char *doc;
    int64_t number;
    const char *c_name;
    IdlEnumerator *next;
};

/* A checked value, with references and defaults written out. It is a tree: no part is shared. */
typedef struct IdlValue IdlValue;
struct IdlValue {
    const IdlType *type;
    union {
        int64_t integer;
        double real;
        const char *text; /* String, binary. A uuid: 32 lower-case hex digits. */
        const IdlEnumerator *enumerator;
    };
    /* List, set: the items. Map: keys and values in turn. Struct, union: one for each field, NULL if it is unset. */
    IdlValue **parts;
    size_t count;          /* Of `parts`. */
    const char *c_storage; /* The array that holds what it points to, if a header has to name that. */
};

typedef enum {
    IDL_FIELD_PLAIN,
    IDL_FIELD_REQUIRED,
    IDL_FIELD_OPTIONAL,
} IdlPresence;

typedef struct IdlField IdlField;
struct IdlField {
    IdlName name;
    const char *doc;
    int16_t id;
    IdlPlace id_place;
    size_t index; /* In its list. */
    IdlPresence presence;
    bool is_optional_arg; /* Declared so. Its presence is plain, since stubs always send it. */
    IdlTypeUse *use;
    IdlLiteral *literal; /* Its default, or NULL. */
    IdlValue *value;     /* Likewise. */
    bool by_pointer;     /* Its type holds the struct that it is in. */
    const char *c_name;
    const char *c_flag;            /* Its has_ member, or NULL. */
    const char *c_tag;             /* In a union. */
    const char *c_throw, *c_catch; /* In `throws`. */
    IdlField *next;
};

typedef struct IdlMethod IdlMethod;
struct IdlMethod {
    IdlName name;
    const char *doc;
    bool is_oneway, is_idempotent;
    IdlTypeUse *result;    /* NULL for void. */
    IdlDefinition *args;   /* A struct that is in no file's list. */
    IdlDefinition *throws; /* Likewise. */
    const char *c_member, *c_call, *c_async, *c_reply, *c_callback;
    IdlMethod *next;
};

struct IdlDefinition {
    IdlKind kind; /* From IDL_ENUM to IDL_SERVICE. */
    IdlName name;
    const char *doc;
    IdlType *type;       /* What it defines, or a typedef stands for. */
    GHashTable *members; /* Its fields, enumerators or own methods, by name. */
    size_t count;        /* Of those. */

    IdlTypeUse *use;     /* Typedef, constant. */
    IdlLiteral *literal; /* Constant. */
    IdlValue *value;     /* Constant. */
    bool is_resolving;   /* Typedef. */
    bool is_dropped;     /* A typedef of an undefined type. It is in its file's `types`, but not in its list. */

    IdlEnumerator *enumerators;
    GHashTable *numbers; /* The first enumerator with each number. */

    IdlField *fields;
    size_t size;       /* An upper bound for the C struct. */
    unsigned depth;    /* Of structs held by value. */
    size_t stock_size; /* Roughly what a new object of Apache's c_glib stubs takes. */
    bool has_defaults; /* Its initial value is not all zero. */

    IdlMethod *methods;
    IdlName base_name; /* With no text if it extends nothing. */
    IdlDefinition *base;

    bool needs_file_prefix;
    const char *c_name;  /* The type, the constant, or a service's handler struct. */
    const char *c_table; /* Its SpryType or SpryServiceType. */
    const char *c_init, *c_which, *c_unset, *c_new;
    IdlDefinition *next;
};

typedef struct IdlInclude IdlInclude;
struct IdlInclude {
    IdlName path;
    const char *stem; /* As this path spells it, which through a link may not be the file's own. */
    IdlFile *file;
    IdlInclude *next;
};

struct IdlFile {
    IdlProgram *program;
    const char *path;
    const char *stem;      /* The base name without its extension. */
    const char *text;      /* With no BOM, and with every line ended by \n. */
    const char *bare_text; /* The same tokens, with no comments. */
    bool is_input;         /* Asked for, not merely included. */
    bool is_loading;
    unsigned index;                       /* In the program's `files`. */
    uint64_t visible[IDL_MAX_FILES / 64]; /* A bit for itself, and for each file that it includes at any remove. */

    const char *prefix;       /* From `namespace c` or `namespace c_glib`, or NULL. */
    const char *stock_prefix; /* From `namespace c_glib` or `namespace *`, or NULL. */
    GHashTable *namespaces;   /* By language, the IdlName of its last one. */
    IdlInclude *includes;
    IdlDefinition *definitions;

    GHashTable *types, *constants, *services; /* Its definitions, by name. */
    GHashTable *included;                     /* By stem, a GPtrArray of the files that it includes itself. */
    GPtrArray *structs;                       /* With unions and exceptions, each after those it holds by value. */
    GPtrArray *containers;                    /* The IdlTypes that it uses, each after those within it. */

    const char *c_stem, *c_guard;
    const char *c_source, *c_source_symbol; /* Its SprySource, as C files spell it and as the linker sees it. */
    IdlName clash; /* The first name that it yields to a file which it does not include. With no text if none. */
};

typedef struct {
    IdlPlace place;
    const char *text; /* Ready to print. */
} IdlWarning;

struct IdlProgram {
    GPtrArray *files;     /* Each after those that it includes. */
    bool allows_neg_keys; /* Set before loading: a field keeps an id below 1, as under Apache's flag. */
    bool drops_unknown;   /* Generated structs and unions get no member for the fields that they lack. */
    char *error;          /* The first, ready to print. */
    IdlWarning warnings[IDL_MAX_WARNINGS];
    unsigned warning_count;
    GPtrArray *renumbered; /* The IdlFields that lost the id that they were given, in the order of their files' text. */
    IdlType base_types[IDL_UUID + 1];
    GHashTable *containers; /* A set of IdlTypes. */
    size_t constants_size;
    GHashTable *c_names; /* The file that declares each public name. */
    GPtrArray *blocks, *arrays, *tables;
};

IdlProgram *idl_program_new(void);
void idl_program_free(IdlProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdlProgram, idl_program_free)

/* These return what lives as long as the program. idl_keep takes a block from g_malloc. */
void *idl_keep(IdlProgram *program, void *block);
char *idl_format(IdlProgram *program, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *idl_array(IdlProgram *program);
GHashTable *idl_table(IdlProgram *program, GHashFunc hash, GEqualFunc equal);
GHashTable *idl_name_table(IdlProgram *program);
#define IDL_NEW(program, Type) ((Type *)idl_keep(program, g_new0(Type, 1)))

/* FNV-1a. Under g_str_hash, "ab" and "bA" collide, and so do all names that are made of such pairs. */
guint idl_hash_name(const void *key);

/* The one list, set or map with these contents. */
IdlType *idl_container(IdlProgram *program, IdlKind kind, IdlType *item, IdlType *value);

/* The keyword for any kind but IDL_NAMED. */
const char *idl_keyword(IdlKind kind);

static inline bool idl_is_container(IdlKind kind) {
    return kind >= IDL_LIST && kind <= IDL_MAP;
}

static inline bool idl_has_fields(IdlKind kind) {
    return kind >= IDL_STRUCT && kind <= IDL_EXCEPTION;
}

/* The struct, union or exception that the field holds, or NULL. */
static inline IdlDefinition *idl_field_struct(const IdlField *field) {
    return idl_has_fields(field->use->type->kind) ? field->use->type->definition : NULL;
}

/* Whether a field that nobody has set is anything but zero. Its struct has been laid out. */
bool idl_field_has_default(const IdlDefinition *owner, const IdlField *field);

static inline bool idl_file_sees(const IdlFile *file, const IdlFile *other) {
    return file->visible[other->index / 64] >> other->index % 64 & 1;
}

#endif
