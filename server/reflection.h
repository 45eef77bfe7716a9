/* Offers a server's IDL through an ordinary method. These are the types of docs/cli.md, as `spry gen` lays them out. */
#ifndef SPRY_SERVER_REFLECTION_H
#define SPRY_SERVER_REFLECTION_H

#include "server/service/router.h"

#include <spry/table.h>

typedef struct {
    SpryStr path;
    int32_t file; /* An index below that of the file that includes it. */
} SpryIdlInclude;

typedef struct {
    SpryStr name;
    SpryBytes text;
    struct {
        const SpryIdlInclude *entries;
        size_t len;
    } includes;
    bool allow_neg_keys;
} SpryIdlFile;

typedef struct {
    SpryStr name;       /* For `NAME:method`. */
    SpryStr definition; /* Its name in the IDL. */
    int32_t file;
    bool has_file;
} SpryIdlService;

typedef struct {
    struct {
        const SpryIdlService *items;
        size_t len;
    } services;
    struct {
        const SpryIdlFile *items;
        size_t len;
    } files;
} SpryIdl;

/* Takes no arguments, and returns a SpryIdl. */
extern const SpryMethod spry_reflect_method;

/* After the program's last service. Later calls do nothing. */
bool spry_reflection_add(SpryRouter *router, GError **error);

#endif
