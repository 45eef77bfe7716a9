#include "server/connection/http_login.h"

#include "net/login/errand.h"
#include "net/login/kerberos.h"
#include "net/login/names.h"

#include <http_parser.h>
#include <openssl/crypto.h>

#define TRUST_LASTS (60 * SPRY_SECOND) /* A token that has expired or was revoked works no longer than this. */

enum {
    MOST_REMEMBERED = 16,
};

/* Strongest first, since some clients take the first that they know. */
static const struct {
    SpryMechanism mechanism;
    const char *challenge;
} schemes[] = {
    { SPRY_MECHANISM_NEGOTIATE, "Negotiate" },
    { SPRY_MECHANISM_BEARER, "Bearer realm=\"thrift\"" },
    { SPRY_MECHANISM_BASIC, "Basic realm=\"thrift\", charset=\"UTF-8\"" },
};

void spry_http_write_challenges(const SpryAccounts *accounts, GString *lines) {
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        if (spry_accounts_take(accounts, schemes[i].mechanism))
            g_string_append_printf(lines, "WWW-Authenticate: %s\r\n", schemes[i].challenge);
}

/* One header, and what has come of it. */
typedef struct {
    SpryHttpLogins *owner;
    SpryAccounts accounts;
    SpryMechanism mechanism;
    SprySecretText *header;

    char *user;    /* Either this, ... */
    GError *error; /* ... or this. */
    char *proof;   /* Kerberos's answer, which shows the client who the server is. */
    SpryTime expires_at;
    uint64_t last_request; /* That one passes to its end, however slowly it arrives. */
} Check;

struct SpryHttpLogins {
    SpryPeer *peer;
    GQueue accepted; /* Checks, the last used first. */
    SpryErrand *errand;
    SpryTime deadline; /* The errand's. */
    GError *refusal;   /* For the request that is held. */
};

static void free_check(void *data) {
    Check *check = data;
    spry_secret_free(check->header);
    g_free(check->user);
    g_clear_error(&check->error);
    g_free(check->proof);
    g_free(check);
}

SpryHttpLogins *spry_http_logins_new(SpryPeer *peer) {
    SpryHttpLogins *logins = g_new(SpryHttpLogins, 1);
    *logins = (SpryHttpLogins){ .peer = peer };
    return logins;
}

void spry_http_logins_free(SpryHttpLogins *logins) {
    spry_errand_cancel(logins->errand);
    g_queue_clear_full(&logins->accepted, free_check);
    g_clear_error(&logins->refusal);
    g_free(logins);
}

/* On a login thread. */

static void check_password(Check *check, const GByteArray *pair) {
    g_autoptr(SprySecretText) text = pair->len ? g_strndup((const char *)pair->data, pair->len) : g_strdup("");
    const char *colon = strchr(text, ':');
    g_autofree char *user = colon && strlen(text) == pair->len ? g_strndup(text, (size_t)(colon - text)) : NULL;
    if (!user)
        spry_refuse_login(&check->error, "the credentials are not USER:PASSWORD in base64");
    else if (spry_accounts_check_password(&check->accounts, user, colon + 1, &check->error))
        check->user = g_steal_pointer(&user);
}

static void check_ticket(Check *check, const GByteArray *token) {
    g_autoptr(SpryDialogue) dialogue = spry_kerberos_server_new(&check->accounts, SPRY_MECHANISM_NEGOTIATE);
    g_autoptr(GByteArray) said = g_byte_array_new();
    if (!spry_dialogue_step(dialogue, (SpryBytes){ token->data, token->len }, said, &check->error))
        return;
    if (!dialogue->is_complete) {
        spry_refuse_login(&check->error, "the token holds no Kerberos ticket");
        return;
    }
    g_autofree char *encoded = g_base64_encode(said->data, said->len);
    check->user = g_strdup(dialogue->identity.user);
    check->proof = said->len ? g_strconcat("Negotiate ", encoded, NULL) : NULL;
}

static void run_check(void *data) {
    Check *check = data;
    const char *value = check->header + strcspn(check->header, " ");
    value += strspn(value, " ");
    if (check->mechanism == SPRY_MECHANISM_BEARER) {
        check->user = spry_accounts_check_token(&check->accounts, value, &check->error);
        return;
    }
    size_t len = 0;
    uint8_t *bytes = g_base64_decode(value, &len);
    GByteArray *decoded = g_byte_array_new_take(bytes, len);
    (check->mechanism == SPRY_MECHANISM_BASIC ? check_password : check_ticket)(check, decoded);
    spry_secret_bytes_free(decoded);
}

/* On the loop. */

static void on_checked(void *data) {
    Check *check = data;
    SpryHttpLogins *logins = check->owner;
    logins->errand = NULL;
    spry_peer_schedule(logins->peer);
    if (check->error) {
        logins->refusal = g_steal_pointer(&check->error);
        free_check(check);
        return;
    }
    check->expires_at = spry_peer_now(logins->peer) + TRUST_LASTS;
    const Check *last = g_queue_peek_head(&logins->accepted);
    if (last && last->mechanism == SPRY_MECHANISM_NEGOTIATE) /* Such a token is large, and seldom comes twice. */
        free_check(g_queue_pop_head(&logins->accepted));
    g_queue_push_head(&logins->accepted, check);
    if (logins->accepted.length > MOST_REMEMBERED)
        free_check(g_queue_pop_tail(&logins->accepted));
}

bool spry_http_logins_await_check(SpryHttpLogins *logins) {
    if (logins->errand && spry_peer_has_reached(logins->peer, logins->deadline)) {
        spry_errand_cancel(g_steal_pointer(&logins->errand));
        g_set_error_literal(&logins->refusal, SPRY_ERROR, SPRY_ERROR_OVERLOADED, "the check of the login timed out");
    }
    return logins->errand != NULL;
}

static bool recall(SpryHttpLogins *logins, SpryStr header, uint64_t starts_at) {
    for (GList *place = logins->accepted.head; place; place = place->next) {
        Check *check = place->data;
        if (strlen(check->header) != header.len || CRYPTO_memcmp(check->header, header.data, header.len) != 0)
            continue;
        if (check->last_request != starts_at && check->expires_at <= spry_peer_now(logins->peer))
            return false;
        check->last_request = starts_at;
        g_queue_unlink(&logins->accepted, place);
        g_queue_push_head_link(&logins->accepted, place);
        return true;
    }
    return false;
}

/* Zero unless the server takes it. */
static SpryMechanism mechanism_of(const SpryAccounts *accounts, SpryStr header) {
    const char *space = header.len ? memchr(header.data, ' ', header.len) : NULL;
    g_autofree char *scheme = space ? g_strndup(header.data, (size_t)(space - header.data)) : NULL;
    SpryMechanism mechanism = scheme ? spry_mechanism_named(scheme) : SPRY_MECHANISM_NONE;
    return spry_mechanism_is_http(mechanism) && spry_accounts_take(accounts, mechanism) ? mechanism
                                                                                        : SPRY_MECHANISM_NONE;
}

static bool start_check(SpryHttpLogins *logins, SpryMechanism mechanism, SpryStr header, uint64_t starts_at) {
    static const SpryErrandType type = { run_check, on_checked, free_check };
    const SpryServerConfig *config = logins->peer->caller.config;
    Check *check = g_new(Check, 1);
    *check = (Check){ logins, config->login.accounts, mechanism, g_strndup(header.data, header.len),
                      .last_request = starts_at };
    logins->deadline = spry_after(spry_peer_now(logins->peer), config->settings.read_timeout_ms);
    logins->errand = spry_errand_start(config->login.pool, &type, check);
    if (!logins->errand)
        free_check(check);
    return logins->errand != NULL;
}

static unsigned refuse(unsigned status, const char *text, char **why) {
    *why = g_strdup(text);
    return status;
}

unsigned spry_http_logins_judge(SpryHttpLogins *logins, const SpryFrame *frame, uint64_t starts_at, char **why) {
    SpryPeer *peer = logins->peer;
    SpryStr header = spry_headers_get(frame->headers, "Authorization");
    if (logins->refusal) {
        g_autoptr(GError) refusal = g_steal_pointer(&logins->refusal);
        spry_warn_limited(&peer->shard->commons->peer_log, "refusing a login from %s: %s", peer->address.text,
                          refusal->message);
        return refuse(refusal->code == SPRY_ERROR_LOGIN ? HTTP_STATUS_UNAUTHORIZED : HTTP_STATUS_SERVICE_UNAVAILABLE,
                      refusal->message, why);
    }
    if (recall(logins, header, starts_at))
        return HTTP_STATUS_OK;
    if (peer->shard->stage == SPRY_SHARD_ABANDONING)
        return refuse(HTTP_STATUS_SERVICE_UNAVAILABLE, SPRY_TEXT_SHUTTING_DOWN, why);
    SpryMechanism mechanism = mechanism_of(&peer->caller.config->login.accounts, header);
    if (!mechanism)
        return HTTP_STATUS_UNAUTHORIZED;
    if (!start_check(logins, mechanism, header, starts_at))
        return refuse(HTTP_STATUS_TOO_MANY_REQUESTS, SPRY_TEXT_LOGINS_BUSY, why);
    spry_channel_hold(peer->channel);
    return 0;
}

/* The call. */

static const char identity_key;

bool spry_http_logins_stamp(const SpryHttpLogins *logins, SpryCall *call) {
    const Check *check = logins->accepted.head->data;
    size_t size = strlen(check->user) + 1;
    SpryIdentity *identity = spry_arena_take(&call->arena, sizeof *identity + size);
    if (!identity)
        return false;
    *identity = (SpryIdentity){ memcpy(identity + 1, check->user, size), check->mechanism, SPRY_PROTECTION_AUTH };
    return spry_call_set_local(call, &identity_key, identity)
           && (!check->proof || spry_call_set_header(call, "WWW-Authenticate", spry_str(check->proof), NULL));
}

const char *spry_http_logins_user(const SpryHttpLogins *logins) {
    const Check *check = logins->accepted.head ? logins->accepted.head->data : NULL;
    return check ? check->user : NULL;
}

const SpryIdentity *spry_http_identity(const SpryCall *call) {
    return spry_call_local(call, &identity_key);
}
