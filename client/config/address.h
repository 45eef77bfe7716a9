/* Reads the addresses that programs give to a client. */
#ifndef SPRY_CLIENT_CONFIG_ADDRESS_H
#define SPRY_CLIENT_CONFIG_ADDRESS_H

#include <spry/client.h>

typedef struct {
    char *host; /* As spry_resolve takes it. */
    uint16_t port;
    char *user, *password; /* A proxy's, or NULL. */
} SpryEndpoint;

bool spry_endpoint_parse(SpryEndpoint *endpoint, const char *text, uint16_t default_port, GError **error);
void spry_endpoint_clear(SpryEndpoint *endpoint);
/* HOST:PORT or unix:PATH. */
char *spry_endpoint_text(const SpryEndpoint *endpoint);

/* The SpryEndpoints of a list with commas, or NULL with `error` set. */
GArray *spry_endpoints_parse(const char *list, uint16_t default_port, GError **error);

typedef struct {
    const char *servers;    /* For spry_endpoints_parse. */
    uint16_t default_port;  /* Or 0. */
    const char *http_path;  /* Percent-encoded, without its first slash, and with the server's own query. */
    SpryLoginOptions login; /* That of the options, as the query leaves it. Its text may be the program's. */
} SpryUrl;

/* Takes `address` apart, and sets the options that its scheme and query name. All text goes into `strings`. */
bool spry_url_parse(SpryUrl *url, const char *address, SpryClientOptions *options, GStringChunk *strings,
                    GError **error);

#endif
