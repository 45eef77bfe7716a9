/* Makes the values of a client's Authorization header on a login thread, in one errand however many calls wait. On the
 * client's loop. */
#ifndef SPRY_CLIENT_LINK_AUTHORIZER_H
#define SPRY_CLIENT_LINK_AUTHORIZER_H

#include "client/link/turn.h"
#include "net/login/errand.h"

/* Constant, and counted with g_rc_box_acquire. */
typedef struct {
    SprySecretText *value;  /* Such as "Basic aGl2ZTpoaXZl". */
    SprySecretText *secret; /* The password or the token in that, or NULL. */
} SpryAuthorization;

void spry_authorization_unref(SpryAuthorization *authorization);
/* Overwrites whatever a server has repeated of it in `text`, even if that was cut short. */
void spry_authorization_censor(const SpryAuthorization *authorization, char *text);

/* The owner fills in the first three, and zeroes the rest. */
typedef struct {
    const SpryLinkContext *context;
    const char *host; /* Borrowed. For Negotiate, whose values serve one request to that server each. */
    SpryJob *news;    /* Run when an errand has ended. */

    unsigned ordered; /* While it is at work, first in a turn if it needs one and then in an errand. Else 0. */
    SpryLoginTurn *turn;
    SpryLoginRecord record;
    SpryErrand *errand;
    GQueue stock;         /* SpryAuthorization */
    uint64_t fingerprint; /* Of the last secret. */
    GError *failure;      /* Of the last errand, ... */
    SpryTime ended_at;    /* ... and when that ended. */
} SpryAuthorizer;

void spry_authorizer_clear(SpryAuthorizer *authorizer);

/* Drops its stock. */
void spry_authorizer_discard(SpryAuthorizer *authorizer);
/* For one that is not at work. If it is not afterwards either, it has failed. */
void spry_authorizer_order(SpryAuthorizer *authorizer, unsigned count);
/* For when what it has made was refused. */
void spry_authorizer_fail(SpryAuthorizer *authorizer, const char *why);
/* It must have a stock. The caller unrefs the result. */
SpryAuthorization *spry_authorizer_take(SpryAuthorizer *authorizer);

#endif
