/* What a client's address and options come to. Constant once made. */
#ifndef SPRY_CLIENT_SETTINGS_H
#define SPRY_CLIENT_SETTINGS_H

#include "net/tls.h"
#include "wire/framing.h"

#include <spry/client.h>

typedef struct {
    SpryClientOptions options; /* With defaults filled in. It holds a reference to `callback_pool`. */
    GStringChunk *strings;     /* Owns all text here. */
    const char *address;       /* For errors: without the options. */
    const char *host;          /* As spry_resolve takes it. */
    uint16_t port;
    SpryEnvelope envelope; /* Of each request. */
    SSL_CTX *tls;          /* Or NULL. */
} SpryClientSettings;

/* The settings need clearing even if this fails. */
bool spry_client_settings_init(SpryClientSettings *settings, const char *address, const SpryClientOptions *options,
                               GError **error);
void spry_client_settings_clear(SpryClientSettings *settings);

#endif
