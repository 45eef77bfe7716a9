/* Whom a server lets in. It is a constant that owns nothing, so a login thread that may outlast the server takes a
 * copy. The functions may block. */
#ifndef SPRY_NET_LOGIN_ACCOUNTS_H
#define SPRY_NET_LOGIN_ACCOUNTS_H

#include "net/login/secret.h"

#define SPRY_TEXT_NOT_VALID "the credentials are not valid"

/* As in SpryServerOptions. */
typedef struct {
    unsigned mechanisms; /* A bit for each. */
    SpryProtection least;
    const char *keytab, *principal, *file; /* Interned. */
    bool (*check_password)(const char *user, const char *password, void *data, GError **error);
    char *(*check_token)(const char *token, void *data, GError **error);
    char *(*find_password)(const char *user, void *data, GError **error);
    void *data;
} SpryAccounts;

static inline bool spry_accounts_take(const SpryAccounts *accounts, SpryMechanism mechanism) {
    return mechanism && accounts->mechanisms & 1U << mechanism;
}

/* Such as "plain, gssapi". */
char *spry_accounts_list_mechanisms(const SpryAccounts *accounts);

/* False with an error that names what is wrong with the file. */
bool spry_accounts_check_file(const SpryAccounts *accounts, GError **error);

/* These fail with SPRY_ERROR_LOGIN, or with SPRY_ERROR_OVERLOADED if the check could not be made. Its message may be
 * sent to the caller and logged. A user that they accept or return passes spry_is_user_name. */
bool spry_accounts_check_password(const SpryAccounts *accounts, const char *user, const char *password, GError **error);
char *spry_accounts_check_token(const SpryAccounts *accounts, const char *token, GError **error);
SprySecretText *spry_accounts_find_password(const SpryAccounts *accounts, const char *user, GError **error);

#endif
