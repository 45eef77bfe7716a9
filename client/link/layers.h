/* What a server makes of the client's certificate. In TLS 1.3 the client's handshake ends before the server has seen
 * that, so a refusal comes after the first requests have been written. A session ticket shows that none will. */
#ifndef SPRY_CLIENT_LINK_LAYERS_H
#define SPRY_CLIENT_LINK_LAYERS_H

#include <openssl/ssl.h>

typedef enum {
    SPRY_VERDICT_NOT_DUE, /* The server has asked for no certificate, or has accepted it. */
    SPRY_VERDICT_PENDING,
    SPRY_VERDICT_REFUSED,
} SpryVerdict;

/* Keeps `*verdict` up to date while `session` is read. Accepts NULL, and returns `session`. */
SSL *spry_verdict_follow(SSL *session, SpryVerdict *verdict);

#endif
