/* What a client's address and options come to. Constant once made. */
#ifndef SPRY_CLIENT_CONFIG_SETTINGS_H
#define SPRY_CLIENT_CONFIG_SETTINGS_H

#include "client/config/address.h"
#include "client/policy/lockout.h"
#include "net/layer/certificates.h"
#include "net/login/credentials.h"
#include "wire/frame/framing.h"

/* How a client's logins have gone. Its loop's. */
typedef struct {
    SpryLockout lockout;
    GQueue waiting; /* Turns. */
    char *refusal;  /* The last. */
} SpryLoginBook;

typedef struct {
    SpryClientOptions options;  /* With defaults filled in. It holds a reference to `callback_pool`. */
    GStringChunk *strings;      /* Owns the text that is needed later. */
    uint32_t eager_connections; /* So many to a server are opened as soon as the others are busy. */
    SpryZlibStream zlib_stream;
    SpryUrl url;
    SpryEndpoint proxy;           /* Its host is NULL if there is none. */
    SpryCertificates *tls;        /* Or NULL. */
    SpryCredentials *credentials; /* NULL without a login, as is the next. */
    SpryLoginBook *logins;
} SpryClientSettings;

/* The settings need clearing even if this fails. */
bool spry_client_settings_init(SpryClientSettings *settings, const char *address, const SpryClientOptions *options,
                               GError **error);
void spry_client_settings_clear(SpryClientSettings *settings);

/* The SpryEndpoints of a list with commas, or NULL with `error` set if one does not suit the settings. */
GArray *spry_client_settings_read_servers(const SpryClientSettings *settings, const char *list, GError **error);

#endif
