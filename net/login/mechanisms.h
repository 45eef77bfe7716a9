/* Finds the code for a mechanism. */
#ifndef SPRY_NET_LOGIN_MECHANISMS_H
#define SPRY_NET_LOGIN_MECHANISMS_H

#include "net/login/dialogue.h"

/* Any thread. False with a SPRY_ERROR_OPTION if this build or this machine lacks its library. */
bool spry_mechanism_load(SpryMechanism mechanism, GError **error);

/* For one that is loaded, and neither Basic nor Bearer. They do not block, and copy or hold what they are given.
 * `secret` is NULL if the mechanism has none, and `host` is the server's, as the program wrote it. */
SpryDialogue *spry_client_dialogue_new(SpryCredentials *credentials, const char *secret, const char *host);
SpryDialogue *spry_server_dialogue_new(const SpryAccounts *accounts, SpryMechanism mechanism);

#endif
