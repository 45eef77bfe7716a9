/* The services that can be called, from IDL files or from what a server says of itself. */
#ifndef SPRY_CLI_CATALOG_H
#define SPRY_CLI_CATALOG_H

#include "idl/model/model.h"
#include "server/reflection.h"

typedef struct {
    const char *name;                /* For `NAME:method`. */
    const IdlDefinition *definition; /* NULL if the server has no IDL for it. */
    bool is_primary;                 /* A server's first, or any in a file that was named and not merely included. */
} CliService;

/* The program owns all of it. */
typedef struct {
    IdlProgram *program;
    GPtrArray *services;
    bool is_reflected;
} CliCatalog;

bool cli_catalog_from_files(CliCatalog *catalog, IdlProgram *program, char **paths, char **include_dirs,
                            GError **error);
/* Trusts nothing in `idl`, and reads no file. */
bool cli_catalog_from_server(CliCatalog *catalog, IdlProgram *program, const SpryIdl *idl, GError **error);

/* Finds `method`, `Service:method` or `Service.method`. `*prefix` is the service to name on the wire, or NULL: it comes
 * in as the one that the address names. `*owner` gets that service's name in any case. NULL with `error` set. */
const IdlMethod *cli_find_method(const CliCatalog *catalog, const char *name, const char **prefix, const char **owner,
                                 GError **error);

#endif
