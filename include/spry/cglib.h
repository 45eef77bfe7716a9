/** @file
 * Runs the output of Apache's c_glib generator on spry, unchanged.
 *
 * These functions are in the library libspry-cglib. */
#ifndef SPRY_CGLIB_H
#define SPRY_CGLIB_H

#include <spry/client.h>
#include <spry/service.h>
#include <spry/table.h>
#include <thrift/c_glib/processor/thrift_processor.h>
#include <thrift/c_glib/protocol/thrift_protocol.h>

G_BEGIN_DECLS

/** Describes what Apache's stubs do not record about a service. `spry gen --cglib` writes one for each service, such as
 * `probe_spry_table` for `Probe`. */
typedef struct SpryCglibTable SpryCglibTable;

/** The options of spry_cglib_service_new. The defaults are in docs/defaults.md. */
typedef struct {
    /** SPRY_CGLIB_OPTIONS sets this field. */
    size_t size;
    /** Makes the handlers run one at a time, and never beside those of another serial service in the process. A service
     * is serial unless `concurrent` is set. */
    gboolean serial;
    /** Limits the entries of one map or set in a request. Apache's stubs write them in quadratic time, with the keys on
     * the stack. */
    uint32_t max_entries;
    /** Runs many handlers at once, on the server's workers. They must lock what they share. */
    gboolean concurrent;
    /** Leave this field zero. */
    uint32_t reserved;
} SpryCglibOptions;

/** Makes a SpryCglibOptions from designated initialisers. The fields that you leave out are zero. */
#define SPRY_CGLIB_OPTIONS(...) SPRY_SIZED(SpryCglibOptions, __VA_ARGS__)

/** Makes a service for spry_server_add from a c_glib processor, and holds a reference to the processor. Within a
 * handler, spry_call_current returns the call, and spry_call_data returns `processor`. It returns NULL and sets `error`
 * if the table does not belong to the processor. */
SPRY_API SpryService *spry_cglib_service_new(const SpryCglibTable *table, ThriftProcessor *processor,
                                             const SpryCglibOptions *options, GError **error);

/** Makes a protocol that sends a c_glib client's calls through `client` with `options`. Use it as both the input and
 * the output protocol. It keeps `client` alive and copies `options`, but borrows what the options point to until its
 * last g_object_unref. Only one thread at a time may use it, so make one for each thread. On failure it returns NULL
 * and sets `error`. */
SPRY_API ThriftProtocol *spry_cglib_protocol_new(const SpryCglibTable *table, SpryClient *client,
                                                 const SpryCallOptions *options, GError **error);

/** Returns the GType of a class in Apache's stubs. Only generated code uses this type. */
typedef GType (*SpryCglibGetType)(void);

/** Stands for every enum in a SpryCglibTable. Only generated code uses it. */
SPRY_API extern const SpryType spry_cglib_enum_type;

/** Describes a field of a struct in Apache's stubs. Only generated code uses this type. */
typedef struct {
    /** The field's id in the IDL. */
    int16_t id;
    /** A struct that holds only this field with its default, in the binary protocol. It is empty if the field has no
     * default. */
    SpryBytes preset;
} SpryCglibMember;

/** Describes a struct, union, exception or argument list in Apache's stubs. The `stock` field of a SpryType points to
 * it. Only generated code uses this type. */
typedef struct SpryCglibStruct {
    SpryCglibGetType get_type;      /**< Returns the GType of the struct's class. */
    bool is_union;                  /**< Says whether the IDL declares a union. */
    const SpryCglibMember *members; /**< Holds an entry for each field, in declared order. */
} SpryCglibStruct;

/** Describes a service in Apache's stubs. Only generated code uses its fields.
 *
 * The types in `service` describe the IDL's values as they are on the wire, not as Apache's structs hold them:
 *
 * - A struct, union, exception or argument list is a SPRY_KIND_STRUCT with no defaults. Its nth field is a
 *   SPRY_FIELD_POINTER at the offset of the nth pointer. Its `size` is roughly what Apache's object takes, and at
 *   least those pointers, so that the limit on decoded size bounds the objects too.
 * - A container's `size` is roughly what an empty one takes in Apache's stubs.
 * - A map's entry has the value after the key, each rounded up to 8 bytes.
 * - Methods have neither `invoke` nor `complete`. */
struct SpryCglibTable {
    /** Describes the methods. Its `base` is the `service` of another table. */
    SpryServiceType service;
    /** Returns the GType of the handler's class. */
    SpryCglibGetType handler;
    /** Returns the GType of the processor's class. */
    SpryCglibGetType processor;
    /** Returns the GType of the client's class, and builds the IDL's constants. */
    SpryCglibGetType client;
    /** Lists the arguments of each of the service's own methods and, unless it is oneway, the result. Then come all the
     * structs that those can hold, to any depth, and NULL. */
    const SpryCglibGetType *structs;
};

G_END_DECLS

#endif
