/* SASL's two mechanisms of a single message and no cryptography: PLAIN (RFC 4616) and ANONYMOUS (RFC 4505). */
#ifndef SPRY_NET_LOGIN_PLAIN_H
#define SPRY_NET_LOGIN_PLAIN_H

#include "net/login/dialogue.h"

/* These copy what they are given. */
SpryDialogue *spry_plain_client_new(const SpryLoginOptions *options, const char *password);
SpryDialogue *spry_plain_server_new(const SpryAccounts *accounts, SpryMechanism mechanism);

#endif
