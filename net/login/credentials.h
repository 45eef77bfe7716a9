/* What a client logs in with. Constant, and counted, since a login thread may outlast the client. Any thread. */
#ifndef SPRY_NET_LOGIN_CREDENTIALS_H
#define SPRY_NET_LOGIN_CREDENTIALS_H

#include "net/login/secret.h"

#include <stdatomic.h>

#define SPRY_HADOOP_PRINCIPAL "null/default" /* For DIGEST-MD5. */

typedef struct {
    atomic_uint references;
    SpryLoginOptions options; /* With its own text, and the defaults filled in. */
    SprySecretText *constant; /* The secret, if it came from the environment. */
} SpryCredentials;

/* NULL with a SPRY_ERROR_OPTION if the options do not suit their mechanism. */
SpryCredentials *spry_credentials_new(const SpryLoginOptions *options, GError **error);
SpryCredentials *spry_credentials_ref(SpryCredentials *credentials);
/* Accepts NULL. */
void spry_credentials_unref(SpryCredentials *credentials);

/* For a mechanism that has a secret. May block, unless it is `constant`. NULL with a SPRY_ERROR_LOGIN. */
SprySecretText *spry_credentials_fetch(const SpryCredentials *credentials, GError **error);

#endif
