/* Certificates, keys and trust, from which TLS sessions are made. Any thread. */
#ifndef SPRY_NET_LAYER_TLS_CONTEXT_H
#define SPRY_NET_LAYER_TLS_CONTEXT_H

#include <openssl/ssl.h>
#include <spry/error.h>
#include <spry/transport.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* Paths of PEM files, or NULL. The key is in `cert` unless it has its own. */
typedef struct {
    const char *cert, *key, *ca;
} SpryTlsFiles;

/* With `ca`, clients must show a certificate that it signed. NULL with `error` set, as for the next. */
SSL_CTX *spry_tls_server_context(const SpryTlsFiles *files, GError **error);
/* Without `ca`, it trusts what the system does. */
SSL_CTX *spry_tls_client_context(const SpryTlsFiles *files, GError **error);
/* It trusts any server. */
SSL_CTX *spry_tls_insecure_context(const SpryTlsFiles *files, GError **error);

/* Whether the context's own certificate is past its date. */
bool spry_tls_has_expired(const SSL_CTX *context);
/* The earliest end, in seconds since 1970, among its certificate and that one's chain, and among the CAs of its file.
 */
int64_t spry_tls_chain_expiry(SSL_CTX *context);
int64_t spry_tls_ca_expiry(const SSL_CTX *context);

/* False with `error` set if a certificate cannot be checked against that name or address. */
bool spry_tls_check_name(const char *server_name, GError **error);

/* A client's session with a server whose name has passed that check. It resumes `*ticket` if this context earned it,
 * and keeps newer tickets there, so `ticket` must outlive it. NULL if memory has run out. */
SSL *spry_tls_client_session(SSL_CTX *context, const char *server_name, SSL_SESSION **ticket);

/* On the thread on which it happened: why `session` has just failed. */
char *spry_tls_failure(const SSL *session);

/* After the handshake. */
SpryTlsInfo *spry_tls_info_new(const SSL *session);
/* Accepts NULL. */
void spry_tls_info_free(SpryTlsInfo *info);

#endif
