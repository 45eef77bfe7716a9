#include "client/link/http_login.h"

#include "net/login/names.h"

/* A response comes only when its call has run, so the request that went ahead is not waited for to the end. */
#define FIRST_PATIENCE (5 * SPRY_SECOND)
#define LATER_PATIENCE (250 * SPRY_MS)
#define PASSWORD_PROOF_LASTS                                                                                           \
    (60 * SPRY_SECOND)          /* It may have been changed since, and a burst would lock the account. */
#define FETCH_PAUSE SPRY_SECOND /* After one that failed, or gave a secret that was refused. */
#define TICKETS_LAST (30 * SPRY_SECOND)
#define COOKIE_DISTRUST (60 * SPRY_SECOND)

enum {
    MOST_TICKETS = 32, /* In one errand. */
};

struct SpryHttpAccount {
    const SpryLinkContext *context;
    SpryAuthorizer secret; /* For Basic and Bearer. */
    bool is_renewed;       /* It was fetched because of a 401, and no server has accepted it since. */
    GQueue waiting;        /* SpryFollower */
    SpryJob wake;
    SpryTimer timer;
};

/* Whether Negotiate's tokens can be left out. */
typedef enum {
    COOKIE_NONE,
    COOKIE_UNTRIED, /* It came in answer to a token, and may be only a balancer's. */
    COOKIE_WORKS,
} CookieState;

struct SpryHttpLogin {
    SpryHttpAccount *account;
    SpryLoginRecord record;
    unsigned epoch;       /* Counts the 401s that were acted on. Responses to requests of earlier ones are no news. */
    uint64_t accepted;    /* The fingerprint of what it has accepted, ... */
    SpryTime accepted_at; /* ... and when it last has, or 0 after a 401. */
    SpryTime ahead_until; /* While a request has gone ahead: until when the others wait for it. Else 0. */

    SpryAuthorizer tickets; /* For Negotiate, as is the rest. */
    unsigned missed_tickets;
    CookieState cookie;
    SpryTime cookies_distrusted_until;
};

static void wake(SpryJob *job) {
    GQueue *waiting = &SPRY_CONTAINER_OF(job, SpryHttpAccount, wake)->waiting;
    while (waiting->tail) {
        SpryFollower *follower = waiting->tail->data;
        spry_follower_leave(follower);
        follower->resume(follower, NULL);
    }
}

static void on_timer(SpryTimer *timer) {
    wake(&SPRY_CONTAINER_OF(timer, SpryHttpAccount, timer)->wake);
}

SpryHttpAccount *spry_http_account_new(const SpryLinkContext *context) {
    SpryCredentials *credentials = context->settings->credentials;
    if (!credentials || !spry_mechanism_is_http(credentials->options.mechanism))
        return NULL;
    SpryHttpAccount *account = g_new(SpryHttpAccount, 1);
    *account = (SpryHttpAccount){
        .context = context,
        .secret = { .context = context, .news = &account->wake },
        .wake.run = wake,
    };
    spry_timer_init(&account->timer, context->loop, on_timer);
    return account;
}

void spry_http_account_free(SpryHttpAccount *account) {
    if (!account)
        return;
    spry_timer_set(&account->timer, SPRY_NEVER);
    spry_authorizer_clear(&account->secret);
    g_free(account);
}

static const SpryClientSettings *settings_of(const SpryHttpLogin *login) {
    return login->account->context->settings;
}

static SpryMechanism mechanism_of(const SpryHttpLogin *login) {
    return settings_of(login)->credentials->options.mechanism;
}

static SpryAuthorizer *authorizer_of(SpryHttpLogin *login) {
    return mechanism_of(login) == SPRY_MECHANISM_NEGOTIATE ? &login->tickets : &login->account->secret;
}

static bool secret_may_change(const SpryHttpLogin *login) {
    return mechanism_of(login) != SPRY_MECHANISM_NEGOTIATE && !settings_of(login)->credentials->constant;
}

static SpryTime now_of(const SpryHttpLogin *login) {
    return login->account->context->loop->now;
}

SpryHttpLogin *spry_http_login_new(SpryHttpAccount *account, const char *host) {
    SpryHttpLogin *login = g_new(SpryHttpLogin, 1);
    *login = (SpryHttpLogin){
        .account = account,
        .tickets = { .context = account->context, .host = g_strdup(host), .news = &account->wake },
    };
    return login;
}

void spry_http_login_free(SpryHttpLogin *login) {
    if (!login)
        return;
    spry_authorizer_clear(&login->tickets);
    g_free((char *)login->tickets.host);
    g_free(login);
}

/* Requests. Each of these returns false for one that must wait, or with `error` for one that fails. */

static bool order(SpryHttpLogin *login, GError **error) {
    SpryAuthorizer *authorizer = authorizer_of(login);
    login->missed_tickets++;
    if (!authorizer->ordered && (!authorizer->failure || now_of(login) >= authorizer->ended_at + FETCH_PAUSE)) {
        spry_authorizer_order(authorizer, MIN(login->missed_tickets, MOST_TICKETS));
        login->missed_tickets = 0;
    }
    if (!authorizer->ordered)
        g_set_error(error, SPRY_ERROR, authorizer->failure->code, "%s", authorizer->failure->message);
    return false;
}

static bool wait_until(SpryHttpLogin *login, SpryTime time) {
    spry_timer_set_by(&login->account->timer, time);
    return false;
}

/* Only another secret ends a pause early. */
static bool hold(SpryHttpLogin *login, SpryTime until, GError **error) {
    SpryHttpAccount *account = login->account;
    if (secret_may_change(login) && now_of(login) >= account->secret.ended_at + FETCH_PAUSE) {
        spry_authorizer_discard(&account->secret);
        return order(login, error);
    }
    return spry_refuse_login(error, "%s (it is not tried again for %u s, unless the secret changes)",
                             settings_of(login)->logins->refusal,
                             (unsigned)((until - now_of(login) - 1) / SPRY_SECOND + 1));
}

/* A ticket that a server refuses locks no account. */
static bool take_turn(SpryHttpLogin *login, SpryHttpPass *pass, GError **error) {
    SpryTime now = now_of(login), until = 0;
    uint64_t fingerprint = authorizer_of(login)->fingerprint;
    bool was_accepted = login->accepted_at && login->accepted == fingerprint;
    if (was_accepted
        && (mechanism_of(login) != SPRY_MECHANISM_BASIC || now < login->accepted_at + PASSWORD_PROOF_LASTS))
        return true;
    if (login->ahead_until)
        return now >= login->ahead_until || wait_until(login, login->ahead_until);
    SpryLockoutAdvice advice =
        mechanism_of(login) == SPRY_MECHANISM_NEGOTIATE
            ? SPRY_LOCKOUT_GO
            : spry_lockout_ask(&settings_of(login)->logins->lockout, &login->record, fingerprint, now, &until);
    if (advice != SPRY_LOCKOUT_GO)
        return advice == SPRY_LOCKOUT_WAIT ? wait_until(login, until) : hold(login, until, error);
    login->ahead_until = now + (was_accepted ? LATER_PATIENCE : FIRST_PATIENCE);
    pass->goes_ahead = true;
    return true;
}

static bool issue(SpryHttpLogin *login, SpryHttpPass *pass, bool has_cookies, GError **error) {
    SpryAuthorizer *authorizer = authorizer_of(login);
    pass->epoch = login->epoch;
    if (login->cookie != COOKIE_NONE && has_cookies)
        return true;
    if (now_of(login) >= login->tickets.ended_at + TICKETS_LAST)
        spry_authorizer_discard(&login->tickets);
    if (!authorizer->stock.head)
        return order(login, error);
    if (!take_turn(login, pass, error))
        return false;
    pass->authorization = spry_authorizer_take(authorizer);
    pass->fingerprint = authorizer->fingerprint;
    return true;
}

bool spry_http_login_admit(SpryHttpLogin *login, SpryHttpPass *pass, bool has_cookies, SpryFollower *follower,
                           GError **error) {
    if (pass->authorization) /* Its request was not sent after all, or got no response. */
        spry_http_login_end_pass(login, pass);
    if (issue(login, pass, has_cookies, error))
        return true;
    g_prefix_error(error, SPRY_TEXT_LOGIN_FAILED);
    if (!*error && follower) {
        follower->line = &login->account->waiting;
        follower->place = (GList){ .data = follower };
        g_queue_push_tail_link(follower->line, &follower->place);
    }
    return false;
}

/* Responses. */

static void end_pass(SpryHttpLogin *login, SpryHttpPass *pass, SpryLoginOutcome outcome) {
    if (pass->goes_ahead && mechanism_of(login) != SPRY_MECHANISM_NEGOTIATE)
        spry_lockout_end(&settings_of(login)->logins->lockout, &login->record, pass->fingerprint, outcome,
                         now_of(login));
    if (pass->goes_ahead)
        login->ahead_until = 0;
    g_clear_pointer(&pass->authorization, spry_authorization_unref);
    pass->goes_ahead = false;
    wake(&login->account->wake);
}

void spry_http_login_end_pass(SpryHttpLogin *login, SpryHttpPass *pass) {
    end_pass(login, pass, SPRY_LOGIN_BROKE_OFF);
}

void spry_http_login_on_success(SpryHttpLogin *login, SpryHttpPass *pass, bool has_set_cookie) {
    SpryHttpAccount *account = login->account;
    bool is_news = pass->goes_ahead || pass->epoch == login->epoch;
    if (is_news && pass->authorization) {
        login->accepted = pass->fingerprint;
        login->accepted_at = now_of(login);
        account->is_renewed &= pass->fingerprint != account->secret.fingerprint;
        if (has_set_cookie && mechanism_of(login) == SPRY_MECHANISM_NEGOTIATE
            && now_of(login) >= login->cookies_distrusted_until)
            login->cookie = MAX(login->cookie, COOKIE_UNTRIED);
    } else if (is_news && login->cookie == COOKIE_UNTRIED) {
        login->cookie = COOKIE_WORKS;
    }
    end_pass(login, pass, SPRY_LOGIN_ACCEPTED);
}

/* Returns whether another secret than the refused one may follow. */
static bool renew(SpryHttpLogin *login, uint64_t refused) {
    SpryHttpAccount *account = login->account;
    if (refused != account->secret.fingerprint || !account->secret.stock.head)
        return secret_may_change(login);
    if (!secret_may_change(login) || account->is_renewed)
        return false;
    account->is_renewed = true;
    spry_authorizer_discard(&account->secret);
    return true;
}

bool spry_http_login_on_refusal(SpryHttpLogin *login, SpryHttpPass *pass, const char *why) {
    bool is_news = pass->goes_ahead || pass->epoch == login->epoch, may_pass_later = !pass->goes_ahead;
    login->epoch += is_news;
    if (is_news && pass->authorization) {
        login->accepted_at = 0;
        may_pass_later |= renew(login, pass->fingerprint);
    } else if (is_news) {
        if (login->cookie == COOKIE_UNTRIED)
            login->cookies_distrusted_until = now_of(login) + COOKIE_DISTRUST;
        login->cookie = COOKIE_NONE;
    }
    if (pass->goes_ahead && mechanism_of(login) == SPRY_MECHANISM_NEGOTIATE) {
        spry_authorizer_fail(&login->tickets, why);
    } else if (pass->goes_ahead) {
        g_free(settings_of(login)->logins->refusal);
        settings_of(login)->logins->refusal = g_strdup(why);
    }
    end_pass(login, pass, SPRY_LOGIN_REFUSED);
    return may_pass_later;
}
