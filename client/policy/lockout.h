/* Policy: when a secret may be tried, so that a wrong one does not get its account locked.
 *
 * Unless the secret has just been accepted, one login goes ahead of the others. After a refusal, the servers that have
 * refused are not asked for a while. After two in a row by other servers, none is. A new secret starts afresh. */
#ifndef SPRY_CLIENT_POLICY_LOCKOUT_H
#define SPRY_CLIENT_POLICY_LOCKOUT_H

#include "base/clock.h"

typedef struct {
    unsigned refusals;
    SpryTime until;
} SpryLoginPause;

/* One client's. It starts as all zero, as does the next. */
typedef struct {
    uint64_t secret; /* Its fingerprint. */
    SpryLoginPause refusers, others;
    SpryTime proven_until;
    SpryTime scout_until; /* The login that went ahead is waited for until then. */
} SpryLockout;

/* One server's. */
typedef struct {
    bool has_refused;
    unsigned under_way;
} SpryLoginRecord;

typedef enum {
    SPRY_LOCKOUT_GO,   /* spry_lockout_end must follow. */
    SPRY_LOCKOUT_WAIT, /* Ask again when a login ends, or at `until`. */
    SPRY_LOCKOUT_HOLD, /* Fail as the last refused login did. The pause lasts `until`. */
} SpryLockoutAdvice;

typedef enum {
    SPRY_LOGIN_ACCEPTED,
    SPRY_LOGIN_REFUSED,
    SPRY_LOGIN_BROKE_OFF,
} SpryLoginOutcome;

SpryLockoutAdvice spry_lockout_ask(SpryLockout *lockout, SpryLoginRecord *server, uint64_t secret, SpryTime now,
                                   SpryTime *until);
void spry_lockout_end(SpryLockout *lockout, SpryLoginRecord *server, uint64_t secret, SpryLoginOutcome outcome,
                      SpryTime now);

#endif
