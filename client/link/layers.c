#include "client/link/layers.h"

#include "net/layer/tls.h"

static bool is_about_certificate(uint8_t alert) {
    return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) || alert == SSL_AD_UNKNOWN_CA
           || alert == SSL_AD_ACCESS_DENIED || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

static void on_tls_message(int is_sent, int version, int kind, const void *message, size_t len,
                           SSL *session G_GNUC_UNUSED, void *data) {
    SpryClientAuth *auth = data;
    const uint8_t *bytes = message;
    if (is_sent || version != TLS1_3_VERSION || len < 2)
        return;
    if (kind == SSL3_RT_HANDSHAKE && bytes[0] == SSL3_MT_CERTIFICATE_REQUEST)
        *auth = SPRY_CLIENT_AUTH_PENDING;
    else if (kind == SSL3_RT_HANDSHAKE && bytes[0] == SSL3_MT_NEWSESSION_TICKET)
        *auth = SPRY_CLIENT_AUTH_ACCEPTED;
    else if (kind == SSL3_RT_ALERT && *auth == SPRY_CLIENT_AUTH_PENDING && is_about_certificate(bytes[1]))
        *auth = SPRY_CLIENT_AUTH_DENIED;
}

static bool wants_tls(const SpryClientSettings *settings) {
    return settings->tls;
}

static SpryLayer *make_tls(void *data) {
    SpryLinkLayers *layers = data;
    SpryRemote *remote = layers->remote;
    SSL *session = spry_tls_client_session(remote->context->settings->tls, remote->tls_name, &remote->tls_ticket);
    if (session) {
        SSL_set_msg_callback(session, on_tls_message);
        SSL_set_msg_callback_arg(session, &layers->auth);
    }
    return spry_tls_client_layer_new(session);
}

/* The lowest first. */
static const struct {
    const SpryLayerType *type;
    bool (*is_wanted)(const SpryClientSettings *settings);
    SpryLayer *(*make)(void *layers);
    const char *closed;
} kinds[] = {
    { &spry_tls_layer_type, wants_tls, make_tls,
      "the server closed the connection in the TLS handshake; it may not speak TLS" },
};

void spry_link_layers_add(SpryLinkLayers *layers, SpryRemote *remote, SpryChannel *channel) {
    SpryLayerMaker makers[G_N_ELEMENTS(kinds)];
    size_t count = 0;
    layers->remote = remote;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].is_wanted(remote->context->settings))
            makers[count++] = (SpryLayerMaker){ kinds[i].make, layers };
    if (count)
        spry_channel_add_layers(channel, makers, count);
}

void spry_link_layers_assume_accepted(SpryLinkLayers *layers) {
    layers->auth = SPRY_CLIENT_AUTH_ACCEPTED;
}

const char *spry_link_layers_explain_close(const SpryChannel *channel) {
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const SpryLayer *layer = spry_channel_layer(channel, kinds[i].type);
        if (layer && layer->state != SPRY_LAYER_OPEN)
            return kinds[i].closed;
    }
    return "the server closed the connection";
}
