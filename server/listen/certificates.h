/* A server's TLS certificates, which follow their files. */
#ifndef SPRY_SERVER_LISTEN_CERTIFICATES_H
#define SPRY_SERVER_LISTEN_CERTIFICATES_H

#include "net/layer/tls.h"
#include "net/loop/loop.h"

#include <spry/server.h>

typedef struct SpryCertificates SpryCertificates;

/* NULL with `error` set. The rest are for any thread. */
SpryCertificates *spry_certificates_new(const SpryServerOptions *settings, GError **error);
/* Accepts NULL. */
void spry_certificates_free(SpryCertificates *certificates);

/* For a SpryLayerMaker, whose data is the certificates. */
SpryLayer *spry_certificates_make_layer(void *data);

/* On failure the ones in use stay. */
bool spry_certificates_reload(SpryCertificates *certificates, GError **error);

/* Has `loop` reload them when a file has changed, for as long as it runs. */
void spry_certificates_follow(SpryCertificates *certificates, SpryLoop *loop);

#endif
