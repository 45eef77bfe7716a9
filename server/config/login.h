/* The logins that a server asks for. Constant once made. */
#ifndef SPRY_SERVER_CONFIG_LOGIN_H
#define SPRY_SERVER_CONFIG_LOGIN_H

#include "net/login/accounts.h"

#include <spry/server.h>

typedef struct {
    SpryAccounts accounts;
    SpryPool *pool; /* For errands. The server's. NULL if it asks for no login. */
} SpryServerLogin;

/* False with a SPRY_ERROR_OPTION if a mechanism lacks what it needs. */
bool spry_accounts_settle(SpryAccounts *accounts, const SpryServerOptions *settings, GError **error);

#endif
