/* SASL's DIGEST-MD5 (RFC 2831), through Cyrus SASL. */
#ifndef SPRY_NET_LOGIN_DIGEST_H
#define SPRY_NET_LOGIN_DIGEST_H

#include "net/login/dialogue.h"

/* Any thread. False with a SPRY_ERROR_OPTION if this build or this machine lacks the mechanism. The rest needs it. */
bool spry_digest_load(GError **error);

/* These do not block, and copy what they are given. `host` is the server's, as the program wrote it. */
SpryDialogue *spry_digest_client_new(const SpryLoginOptions *options, const char *password, const char *host);
SpryDialogue *spry_digest_server_new(const SpryAccounts *accounts);

#endif
