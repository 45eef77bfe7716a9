/* Reads what follows the ? of an address: spry's own parameters, and those that belong to an HTTP server. */
#ifndef SPRY_CLIENT_CONFIG_QUERY_H
#define SPRY_CLIENT_CONFIG_QUERY_H

#include <spry/client.h>

typedef struct {
    SpryClientOptions options;
    SpryLoginOptions login; /* In place of `options.login`. */
} SpryQuery;

/* Sets what `text` names, with its text in `strings`. Appends the other parameters to `http_path`. */
bool spry_query_read(const char *text, SpryQuery *query, GStringChunk *strings, GString *http_path, GError **error);

/* As in an address. Each ends with NULL. */
extern const char *const spry_protocol_names[], *const spry_transport_names[];

#endif
