/* Finds the code for a mechanism. */
#ifndef SPRY_NET_LOGIN_MECHANISMS_H
#define SPRY_NET_LOGIN_MECHANISMS_H

#include "net/login/dialogue.h"

/* Any thread. False with a SPRY_ERROR_OPTION if this build or this machine lacks its library. */
bool spry_mechanism_load(SpryMechanism mechanism, GError **error);

#endif
