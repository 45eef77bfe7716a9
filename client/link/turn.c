#include "client/link/turn.h"

#include "net/login/errand.h"
#include "net/login/names.h"

#include <sys/stat.h>

typedef struct {
    SpryLoginTurn *turn; /* The loop's. */
    SpryCredentials *credentials;
    SprySecretText *secret;
    uint64_t fingerprint;
    GError *error;
} Fetch;

struct SpryLoginTurn {
    const SpryLinkContext *context;
    SpryLoginRecord *server;
    SpryLoginGo go;
    void *data;
    Fetch *fetch; /* The errand's, while there is one. */
    SpryErrand *errand;
    SpryTimer timer; /* Has it ask the policy. */
    GList place;     /* Its `data` is set while it waits for another login. */
    bool is_under_way;
    SpryTime began_at, delay;
};

static SpryLoginBook *book_of(const SpryLoginTurn *turn) {
    return turn->context->settings->logins;
}

static SpryTime now_of(const SpryLoginTurn *turn) {
    return turn->context->loop->now;
}

/* A keytab that is out of date counts against its account as a wrong password does. A ticket does not. */
static bool can_lock_account(const SpryCredentials *credentials) {
    return spry_mechanism_has_secret(credentials->options.mechanism) || credentials->options.keytab;
}

static void fetch_secret(void *data) {
    Fetch *fetch = data;
    const SpryLoginOptions *options = &fetch->credentials->options;
    struct stat keytab;
    if (spry_mechanism_has_secret(options->mechanism))
        fetch->secret = spry_credentials_fetch(fetch->credentials, &fetch->error);
    if (fetch->secret)
        fetch->fingerprint = spry_secret_fingerprint(fetch->secret, strlen(fetch->secret));
    else if (options->keytab && stat(options->keytab, &keytab) == 0)
        fetch->fingerprint = spry_secret_fingerprint(&keytab.st_ctim, sizeof keytab.st_ctim);
}

static void free_fetch(void *data) {
    Fetch *fetch = data;
    spry_credentials_unref(fetch->credentials);
    spry_secret_free(fetch->secret);
    g_clear_error(&fetch->error);
    g_free(fetch);
}

static void on_fetched(void *data) {
    SpryLoginTurn *turn = ((Fetch *)data)->turn;
    turn->errand = NULL;
    spry_timer_set(&turn->timer, now_of(turn));
}

static void leave_line(SpryLoginTurn *turn) {
    if (g_steal_pointer(&turn->place.data))
        g_queue_unlink(&book_of(turn)->waiting, &turn->place);
}

static void ask_policy(SpryTimer *timer) {
    SpryLoginTurn *turn = SPRY_CONTAINER_OF(timer, SpryLoginTurn, timer);
    SpryLoginBook *book = book_of(turn);
    g_autoptr(GError) error = g_steal_pointer(&turn->fetch->error);
    SpryTime until = 0;
    leave_line(turn);
    SpryLockoutAdvice advice =
        error ? SPRY_LOCKOUT_HOLD
              : spry_lockout_ask(&book->lockout, turn->server, turn->fetch->fingerprint, now_of(turn), &until);
    if (advice == SPRY_LOCKOUT_WAIT) {
        turn->place.data = turn;
        g_queue_push_tail_link(&book->waiting, &turn->place);
        spry_timer_set(timer, until);
        return;
    }
    turn->is_under_way = advice == SPRY_LOCKOUT_GO;
    turn->began_at = now_of(turn);
    turn->delay = book->lockout.delay;
    if (!turn->is_under_way && !error)
        spry_refuse_login(&error, "%s (it is not tried again for %d s, unless the secret changes)", book->refusal,
                          (int)((until - now_of(turn) - 1) / SPRY_SECOND + 1));
    turn->go(turn->data, turn->fetch->secret, error);
}

SpryLoginTurn *spry_login_turn_ask(const SpryLinkContext *context, SpryLoginRecord *server, SpryLoginGo go,
                                   void *data) {
    static const SpryErrandType type = { fetch_secret, on_fetched, free_fetch };
    SpryCredentials *credentials = context->settings->credentials;
    SpryLoginTurn *turn = g_new(SpryLoginTurn, 1);
    *turn = (SpryLoginTurn){ .context = context, .server = server, .go = go, .data = data, .fetch = g_new(Fetch, 1) };
    *turn->fetch = (Fetch){ .turn = turn, .credentials = spry_credentials_ref(credentials) };
    spry_timer_init(&turn->timer, context->loop, ask_policy);
    if (credentials->constant || !can_lock_account(credentials))
        fetch_secret(turn->fetch);
    else if (!(turn->errand = spry_errand_start(spry_client_login_pool(), &type, turn->fetch)))
        g_set_error_literal(&turn->fetch->error, SPRY_ERROR, SPRY_ERROR_OVERLOADED, SPRY_TEXT_LOGINS_BUSY);
    if (!turn->errand)
        on_fetched(turn->fetch);
    return turn;
}

SpryTime spry_login_turn_delay(const SpryLoginTurn *turn) {
    return turn->delay;
}

/* The other mechanisms give no password to a directory. */
bool spry_login_turn_judge_hang_up(SpryLoginTurn *turn, bool had_password) {
    if (!turn->is_under_way || turn->fetch->credentials->options.mechanism != SPRY_MECHANISM_PLAIN)
        return false;
    SpryHangUp hang_up = {
        .delay = turn->delay,
        .took = now_of(turn) - turn->began_at,
        .time_limit = turn->context->settings->options.connect_timeout_ms * SPRY_MS,
        .had_password = had_password,
    };
    return spry_lockout_judge_hang_up(&book_of(turn)->lockout, turn->fetch->fingerprint, hang_up);
}

static void report(SpryLoginTurn *turn, const GError *error) {
    SpryLoginBook *book = book_of(turn);
    bool is_refused =
        g_error_matches(error, SPRY_ERROR, SPRY_ERROR_LOGIN) && can_lock_account(turn->fetch->credentials);
    if (is_refused) {
        g_free(book->refusal);
        book->refusal = g_strdup(error->message);
    }
    spry_lockout_end(&book->lockout, turn->server, turn->fetch->fingerprint,
                     !error       ? SPRY_LOGIN_ACCEPTED
                     : is_refused ? SPRY_LOGIN_REFUSED
                                  : SPRY_LOGIN_BROKE_OFF,
                     now_of(turn));
    for (GList *other = book->waiting.head; other; other = other->next)
        spry_timer_set(&((SpryLoginTurn *)other->data)->timer, now_of(turn));
}

void spry_login_turn_end(SpryLoginTurn *turn, const GError *error) {
    leave_line(turn);
    if (turn->is_under_way)
        report(turn, error);
    if (turn->errand)
        spry_errand_cancel(turn->errand);
    else
        free_fetch(turn->fetch);
    spry_timer_set(&turn->timer, SPRY_NEVER);
    g_free(turn);
}
