/* Kerberos through MIT's GSSAPI: SASL's GSSAPI (RFC 4752) and HTTP's Negotiate (RFC 4559). */
#ifndef SPRY_NET_LOGIN_KERBEROS_H
#define SPRY_NET_LOGIN_KERBEROS_H

#include "net/login/dialogue.h"

/* Any thread. False with a SPRY_ERROR_OPTION if this build or this machine lacks the library. The rest needs it. */
bool spry_kerberos_load(GError **error);
/* Whether the keytab holds a key to accept logins with. */
bool spry_kerberos_check_keytab(const SpryAccounts *accounts, GError **error);

/* These do not block, and copy or hold what they are given. `host` is the server's, as the program wrote it. */
SpryDialogue *spry_kerberos_client_new(SpryCredentials *credentials, const char *host);
SpryDialogue *spry_kerberos_server_new(const SpryAccounts *accounts, SpryMechanism mechanism);

#endif
