#include "client/link/layers.h"

#include <spry/base.h>

static bool is_about_certificate(uint8_t alert) {
    return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) || alert == SSL_AD_UNKNOWN_CA
           || alert == SSL_AD_ACCESS_DENIED || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

static void on_tls_message(int is_sent, int version, int kind, const void *message, size_t len,
                           SSL *session G_GNUC_UNUSED, void *data) {
    SpryVerdict *verdict = data;
    const uint8_t *bytes = message;
    if (is_sent || version != TLS1_3_VERSION || len < 2)
        return;
    if (kind == SSL3_RT_HANDSHAKE && bytes[0] == SSL3_MT_CERTIFICATE_REQUEST)
        *verdict = SPRY_VERDICT_PENDING;
    else if (kind == SSL3_RT_HANDSHAKE && bytes[0] == SSL3_MT_NEWSESSION_TICKET)
        *verdict = SPRY_VERDICT_NOT_DUE;
    else if (kind == SSL3_RT_ALERT && *verdict == SPRY_VERDICT_PENDING && is_about_certificate(bytes[1]))
        *verdict = SPRY_VERDICT_REFUSED;
}

SSL *spry_verdict_follow(SSL *session, SpryVerdict *verdict) {
    if (session) {
        SSL_set_msg_callback(session, on_tls_message);
        SSL_set_msg_callback_arg(session, verdict);
    }
    return session;
}
