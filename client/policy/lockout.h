/* Policy: when a secret may be tried, so that a wrong one does not get its account locked.
 *
 * Unless the secret has just been accepted, one login goes ahead of the others. After a refusal, the servers that have
 * refused are not asked for a while. After two in a row by other servers, none is. A new secret starts afresh.
 *
 * Impala refuses a password by closing the connection, as a balancer with no server behind it does too. To tell them
 * apart, the next login holds its password back for longer than that close took. */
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
    SpryTime delay;       /* For how long a login holds its password back. */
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

/* A login that its server has closed without a word. */
typedef struct {
    SpryTime delay; /* With which it began. */
    SpryTime took, time_limit;
    bool had_password;
} SpryHangUp;

/* Says whether that was a refusal. It comes before spry_lockout_end. */
bool spry_lockout_judge_hang_up(SpryLockout *lockout, uint64_t secret, SpryHangUp hang_up);

#endif
