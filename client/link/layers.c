#include "client/link/layers.h"

#include "client/link/turn.h"
#include "net/layer/sasl.h"
#include "net/layer/tls.h"
#include "net/login/mechanisms.h"
#include "net/login/names.h"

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
    const SpryClientSettings *settings = remote->context->settings;
    const char *name = settings->options.tls_server_name ? settings->options.tls_server_name : remote->name;
    g_autoptr(SSL_CTX) context = spry_certificates_context(settings->tls);
    SSL *session = spry_tls_client_session(context, name, &remote->tls_ticket);
    if (session) {
        SSL_set_msg_callback(session, on_tls_message);
        SSL_set_msg_callback_arg(session, &layers->auth);
    }
    return spry_tls_client_layer_new(session);
}

/* Joins a SASL layer to its turn. It frees itself when the login ends. */
typedef struct {
    SprySaslOwner owner;
    SpryLinkLayers *layers;
    SpryLayer *layer;
    SpryLoginTurn *turn; /* NULL until the layer starts. */
    const char *secret;  /* The turn's. */
    SpryTimer delay;
} Login;

static void begin_login(SpryTimer *delay) {
    const Login *login = SPRY_CONTAINER_OF(delay, Login, delay);
    const SpryRemote *remote = login->layers->remote;
    SpryCredentials *credentials = remote->context->settings->credentials;
    spry_sasl_layer_begin(login->layer, spry_client_dialogue_new(credentials, login->secret, remote->name),
                          login->secret);
}

static void on_turn(void *data, const char *secret, const GError *error) {
    Login *login = data;
    const SpryLinkContext *context = login->layers->remote->context;
    SpryTime delay = spry_login_turn_delay(login->turn);
    login->secret = secret;
    if (error) {
        spry_sasl_layer_give_up(login->layer, error);
    } else if (delay) {
        spry_timer_set(&login->delay, context->loop->now + delay);
        spry_sasl_layer_announce(login->layer, context->settings->credentials->options.mechanism);
    } else {
        begin_login(&login->delay);
    }
}

static bool judge_hang_up(SprySaslOwner *owner, bool had_token) {
    return spry_login_turn_judge_hang_up(((Login *)owner)->turn, had_token);
}

static void start_login(SprySaslOwner *owner) {
    Login *login = (Login *)owner;
    login->turn = spry_login_turn_ask(login->layers->remote->context, &login->layers->remote->logins, on_turn, login);
}

/* A server that has answered a login has taken the client's certificate. */
static void end_login(SprySaslOwner *owner, const GError *error) {
    Login *login = (Login *)owner;
    if (!error)
        spry_link_layers_assume_accepted(login->layers);
    if (login->turn)
        spry_login_turn_end(login->turn, error);
    spry_timer_set(&login->delay, SPRY_NEVER);
    g_free(login);
}

static bool wants_sasl(const SpryClientSettings *settings) {
    return settings->credentials && spry_mechanism_is_sasl(settings->credentials->options.mechanism);
}

static SpryLayer *make_sasl(void *data) {
    Login *login = g_new(Login, 1);
    *login = (Login){ .owner = { start_login, end_login, judge_hang_up }, .layers = data };
    spry_timer_init(&login->delay, login->layers->remote->context->loop, begin_login);
    login->layer =
        spry_sasl_client_layer_new(&login->owner, login->layers->remote->context->settings->options.max_message);
    return login->layer;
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
    { &spry_sasl_layer_type, wants_sasl, make_sasl,
      "the server closed the connection in the SASL login; it may not speak SASL, or it has refused the login" },
};

void spry_link_layers_add(SpryLinkLayers *layers, SpryRemote *remote, SpryChannel *channel) {
    SpryLayerMaker makers[G_N_ELEMENTS(kinds)];
    size_t count = 0;
    layers->remote = remote;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].is_wanted(remote->context->settings))
            makers[count++] = (SpryLayerMaker){ kinds[i].make, layers };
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
