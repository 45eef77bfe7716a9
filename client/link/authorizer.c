#include "client/link/authorizer.h"

#include "net/login/kerberos.h"
#include "net/login/names.h"

enum {
    TELLING_START = 8, /* So much of a secret is hidden even where the rest does not follow. */
};

static void wipe(void *data) {
    SpryAuthorization *authorization = data;
    spry_secret_free(authorization->value);
    spry_secret_free(authorization->secret);
}

void spry_authorization_unref(SpryAuthorization *authorization) {
    g_rc_box_release_full(authorization, wipe);
}

/* The text has a question mark for each byte that cannot be printed. */
static void hide(char *text, const char *secret) {
    for (char *at = text; *at; at++) {
        size_t len = 0;
        while (at[len] && secret[len] && at[len] == (g_ascii_isprint(secret[len]) ? secret[len] : '?'))
            len++;
        if (!secret[len] || (!at[len] && len > 1) || len >= TELLING_START)
            memset(at, '*', len);
    }
}

void spry_authorization_censor(const SpryAuthorization *authorization, char *text) {
    hide(text, strchr(authorization->value, ' ') + 1);
    if (authorization->secret)
        hide(text, authorization->secret);
}

/* On a login thread. */

typedef struct {
    SpryAuthorizer *owner;
    SpryCredentials *credentials;
    char *host;
    unsigned count;
    GQueue made;
    GError *error;
} Order;

/* Takes `secret`. */
static void add(Order *order, const char *scheme, const char *text, SprySecretText *secret) {
    SpryAuthorization *made = g_rc_box_new(SpryAuthorization);
    *made = (SpryAuthorization){ g_strconcat(scheme, " ", text, NULL), secret };
    g_queue_push_tail(&order->made, made);
}

static void make_basic(Order *order, const char *password) {
    g_autoptr(SprySecretText) pair = g_strconcat(order->credentials->options.user, ":", password, NULL);
    g_autoptr(SprySecretText) encoded = g_base64_encode((const uint8_t *)pair, strlen(pair));
    add(order, "Basic", encoded, g_strdup(password));
}

/* A command that prints a token ends it with a line break. */
static void make_bearer(Order *order, const char *given) {
    g_autoptr(SprySecretText) token = g_strstrip(g_strdup(given));
    const char *end = token;
    while (g_ascii_isprint(*end))
        end++;
    if (*end || end == token)
        spry_refuse_login(&order->error, "the token is empty, or holds a character that HTTP cannot carry");
    else
        add(order, "Bearer", token, g_strdup(token));
}

/* The server's answer is not checked: HiveServer2 sends none, and without TLS it would not vouch for the reply. */
static void make_negotiate(Order *order) {
    g_autoptr(SpryDialogue) dialogue = spry_kerberos_client_new(order->credentials, order->host);
    GByteArray *token = g_byte_array_new();
    if (spry_dialogue_step(dialogue, (SpryBytes){ 0 }, token, &order->error)) {
        g_autoptr(SprySecretText) encoded = g_base64_encode(token->data, token->len);
        add(order, "Negotiate", encoded, NULL);
    }
    spry_secret_bytes_free(token);
}

static void make(void *data) {
    Order *order = data;
    SpryMechanism mechanism = order->credentials->options.mechanism;
    if (mechanism == SPRY_MECHANISM_NEGOTIATE) {
        while (!order->error && order->made.length < order->count)
            make_negotiate(order);
        return;
    }
    g_autoptr(SprySecretText) secret = spry_credentials_fetch(order->credentials, &order->error);
    if (secret)
        (mechanism == SPRY_MECHANISM_BASIC ? make_basic : make_bearer)(order, secret);
}

static void free_order(void *data) {
    Order *order = data;
    spry_credentials_unref(order->credentials);
    g_free(order->host);
    g_queue_clear_full(&order->made, (GDestroyNotify)spry_authorization_unref);
    g_clear_error(&order->error);
    g_free(order);
}

/* On the loop. */

void spry_authorizer_discard(SpryAuthorizer *authorizer) {
    g_queue_clear_full(&authorizer->stock, (GDestroyNotify)spry_authorization_unref);
}

void spry_authorizer_clear(SpryAuthorizer *authorizer) {
    if (authorizer->turn)
        spry_login_turn_end(authorizer->turn, &(GError){ SPRY_ERROR, SPRY_ERROR_CANCELLED, NULL });
    spry_errand_cancel(authorizer->errand);
    spry_authorizer_discard(authorizer);
    g_clear_error(&authorizer->failure);
}

/* Takes `error`. */
static void finish(SpryAuthorizer *authorizer, GError *error) {
    if (authorizer->turn)
        spry_login_turn_end(g_steal_pointer(&authorizer->turn), error);
    g_clear_error(&authorizer->failure);
    authorizer->failure = error;
    authorizer->ordered = 0;
    authorizer->ended_at = authorizer->context->loop->now;
    authorizer->news->run(authorizer->news);
}

static void on_made(void *data) {
    Order *order = data;
    SpryAuthorizer *authorizer = order->owner;
    authorizer->errand = NULL;
    for (SpryAuthorization *each; (each = g_queue_pop_head(&order->made));) {
        if (each->secret)
            authorizer->fingerprint = spry_secret_fingerprint(each->secret, strlen(each->secret));
        g_queue_push_tail(&authorizer->stock, each);
    }
    finish(authorizer, g_steal_pointer(&order->error));
    free_order(order);
}

static void start_errand(void *data, const char *secret G_GNUC_UNUSED, const GError *error) {
    static const SpryErrandType type = { make, on_made, free_order };
    SpryAuthorizer *authorizer = data;
    if (error) {
        finish(authorizer, g_error_copy(error));
        return;
    }
    Order *order = g_new(Order, 1);
    *order = (Order){ authorizer, spry_credentials_ref(authorizer->context->settings->credentials),
                      g_strdup(authorizer->host), .count = authorizer->ordered };
    authorizer->errand = spry_errand_start(spry_client_login_pool(), &type, order);
    if (authorizer->errand)
        return;
    free_order(order);
    finish(authorizer, g_error_new_literal(SPRY_ERROR, SPRY_ERROR_OVERLOADED, SPRY_TEXT_LOGINS_BUSY));
}

/* A keytab is tried at the KDC, which counts one that is out of date against its account. */
void spry_authorizer_order(SpryAuthorizer *authorizer, unsigned count) {
    const SpryLinkContext *context = authorizer->context;
    authorizer->ordered = count;
    if (context->settings->credentials->options.keytab && (!authorizer->ended_at || authorizer->failure))
        authorizer->turn = spry_login_turn_ask(context, &authorizer->record, start_errand, authorizer);
    else
        start_errand(authorizer, NULL, NULL);
}

void spry_authorizer_fail(SpryAuthorizer *authorizer, const char *why) {
    spry_authorizer_discard(authorizer);
    if (!authorizer->ordered)
        finish(authorizer, g_error_new_literal(SPRY_ERROR, SPRY_ERROR_LOGIN, why));
}

SpryAuthorization *spry_authorizer_take(SpryAuthorizer *authorizer) {
    return authorizer->host ? g_queue_pop_head(&authorizer->stock) : g_rc_box_acquire(authorizer->stock.head->data);
}
