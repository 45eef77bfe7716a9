/* The TLS certificates of a server or a client, which follow their files. Any thread. */
#ifndef SPRY_NET_LAYER_CERTIFICATES_H
#define SPRY_NET_LAYER_CERTIFICATES_H

#include "base/metrics.h"
#include "net/layer/tls_context.h"
#include "net/loop/loop.h"

typedef struct SpryCertificates SpryCertificates;

/* Makes a context of the files, as those of tls_context.h do. */
typedef SSL_CTX *(*SpryTlsLoader)(const SpryTlsFiles *files, GError **error);

/* Copies the paths. NULL with `error` set. */
SpryCertificates *spry_certificates_new(const SpryTlsFiles *files, SpryTlsLoader load, GError **error);
/* Once no loop follows them. Accepts NULL. */
void spry_certificates_free(SpryCertificates *certificates);

/* A reference to the context for a new connection. */
SSL_CTX *spry_certificates_context(SpryCertificates *certificates);

/* On failure the ones in use stay. */
bool spry_certificates_reload(SpryCertificates *certificates, GError **error);

/* Has `loop` reload them when a file has changed, until it stops. Reading files can block it. */
void spry_certificates_follow(SpryCertificates *certificates, SpryLoop *loop);
/* Has the loop that follows them, if one does, stop that and free them. Accepts NULL. */
void spry_certificates_release(SpryCertificates *certificates);

/* Adds the gauge `metric` for each file in use, with the label `side`="`name`". */
void spry_certificates_report(SpryCertificates *certificates, SpryMetrics *metrics, const char *metric,
                              const char *side, const char *name);

#endif
