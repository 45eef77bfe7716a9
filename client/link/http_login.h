/* Logging in over HTTP: whether a request may go and with which Authorization, and what follows from its response. It
 * obeys policy/lockout. On the client's loop.
 *
 * Credentials go with the first request, unasked. Until a server has accepted them, one request goes ahead and the
 * others wait. A 401 for credentials that had worked has them fetched anew, and one request goes ahead again. */
#ifndef SPRY_CLIENT_LINK_HTTP_LOGIN_H
#define SPRY_CLIENT_LINK_HTTP_LOGIN_H

#include "client/link/authorizer.h"
#include "client/link/delivery.h"

/* What the servers of one client share. NULL if its settings have no such login; the second accepts that. */
SpryHttpAccount *spry_http_account_new(const SpryLinkContext *context);
void spry_http_account_free(SpryHttpAccount *account);

/* One server's. `host` is as the program wrote it. The second accepts NULL. */
typedef struct SpryHttpLogin SpryHttpLogin;
SpryHttpLogin *spry_http_login_new(SpryHttpAccount *account, const char *host);
void spry_http_login_free(SpryHttpLogin *login);

/* What one link's request has logged in with. It starts as all zero. */
typedef struct {
    SpryAuthorization *authorization; /* NULL if a cookie stands in for it. */
    uint64_t fingerprint;
    unsigned epoch;
    bool goes_ahead;
} SpryHttpPass;

/* True if a request may go now, with `pass`. Otherwise it sets `error`, or else lines `follower` up, if there is one.
 * Followers are resumed last first. */
bool spry_http_login_admit(SpryHttpLogin *login, SpryHttpPass *pass, bool has_cookies, SpryFollower *follower,
                           GError **error);

/* One of these three ends the pass. The last is for any other outcome, and for a link that closes. */
void spry_http_login_on_success(SpryHttpLogin *login, SpryHttpPass *pass, bool has_set_cookie);
/* For a 401. Returns whether the request deserves another try. */
bool spry_http_login_on_refusal(SpryHttpLogin *login, SpryHttpPass *pass, const char *why);
void spry_http_login_end_pass(SpryHttpLogin *login, SpryHttpPass *pass);

#endif
