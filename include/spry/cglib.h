/* Runs the output of Apache's `thrift --gen c_glib` on spry, unchanged. This is the library libspry-cglib. */
#ifndef SPRY_CGLIB_H
#define SPRY_CGLIB_H

#include <spry/client.h>
#include <spry/service.h>
#include <spry/table.h>
#include <thrift/c_glib/processor/thrift_processor.h>
#include <thrift/c_glib/protocol/thrift_protocol.h>

G_BEGIN_DECLS

/* What stock stubs do not record about a service. `spry gen --cglib` writes it: `probe_spry_table` for `Probe`. */
typedef struct SpryCglibTable SpryCglibTable;

typedef struct {
    size_t size; /* Set by SPRY_CGLIB_OPTIONS. */
    /* Its handlers run one at a time, and never beside those of another such service of the process. This is the
     * default. */
    gboolean serial;
    /* The most entries of one map or set in a request. Stock stubs write them in quadratic time, with the keys on the
     * stack. Default: 32,768. */
    uint32_t max_entries;
    /* Runs its handlers on the server's workers, many at once. They must lock what they share. */
    gboolean concurrent;
    uint32_t reserved; /* Leave zero. */
} SpryCglibOptions;
#define SPRY_CGLIB_OPTIONS(...) SPRY_SIZED(SpryCglibOptions, __VA_ARGS__)

/* A service for spry_server_add, which holds a reference to `processor`. Within a handler, spry_call_current gives the
 * call, and its spry_call_data is `processor`. NULL with `error` set if the table is not that of the processor. */
SPRY_API SpryService *spry_cglib_service_new(const SpryCglibTable *table, ThriftProcessor *processor,
                                             const SpryCglibOptions *options, GError **error);

/* Both the input and the output protocol of a stock client, whose calls then go through `client` with `options`. It
 * keeps `client` alive and copies `options`, but borrows what those point to until its last g_object_unref. One thread
 * uses it at a time, so make one for each. NULL with `error` set. */
SPRY_API ThriftProtocol *spry_cglib_protocol_new(const SpryCglibTable *table, SpryClient *client,
                                                 const SpryCallOptions *options, GError **error);

/* The rest is for generated code. */

typedef GType (*SpryCglibGetType)(void);

/* Stands for every enum. */
SPRY_API extern const SpryType spry_cglib_enum_type;

typedef struct {
    int16_t id;
    SpryBytes preset; /* A struct of just this field with its default, in the binary protocol. Empty if it has none. */
} SpryCglibMember;

/* The `stock` of the SpryType of a struct, union, exception or argument list. */
typedef struct SpryCglibStruct {
    SpryCglibGetType get_type;
    bool is_union;
    const SpryCglibMember *members; /* One for each field, in declared order. */
} SpryCglibStruct;

/* The types of `service` describe the IDL's values as they are on the wire, not as stock structs hold them:
 *
 * - A struct, union, exception or argument list is a SPRY_KIND_STRUCT with no defaults, whose nth field is a
 *   SPRY_FIELD_POINTER at the offset of the nth pointer. Its `size` is what a stock object of it roughly takes, and at
 *   least those pointers, so that the limit on decoded size bounds the objects too.
 * - A container's `size` is likewise what an empty stock one roughly takes.
 * - A map's entry has the value after the key, each rounded up to 8 bytes.
 * - Methods have neither `invoke` nor `complete`. */
struct SpryCglibTable {
    SpryServiceType service;                     /* Its `base` is the `service` of another table. */
    SpryCglibGetType handler, processor, client; /* The last also builds the IDL's constants. */
    /* For each of its own methods the arguments and, unless it is oneway, the result. Then all that those can hold, to
     * any depth, and NULL. */
    const SpryCglibGetType *structs;
};

G_END_DECLS

#endif
