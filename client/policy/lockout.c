#include "client/policy/lockout.h"

#define PROOF_LASTS (5 * SPRY_SECOND)
#define SCOUT_WAIT SPRY_SECOND /* Its server may be frozen. */
#define LEAST_DELAY (250 * SPRY_MS)
#define MOST_DELAY (2500 * SPRY_MS)

/* In seconds. Directories often lock an account at five failures in half an hour. */
static const unsigned pauses[] = { 10, 60, 360, 1800 };

static void pause_after(SpryLoginPause *pause, unsigned free_refusals, SpryTime now) {
    if (now >= pause->until && ++pause->refusals > free_refusals)
        pause->until = now + pauses[MIN(pause->refusals - free_refusals, G_N_ELEMENTS(pauses)) - 1] * SPRY_SECOND;
}

SpryLockoutAdvice spry_lockout_ask(SpryLockout *lockout, SpryLoginRecord *server, uint64_t secret, SpryTime now,
                                   SpryTime *until) {
    if (secret != lockout->secret)
        *lockout = (SpryLockout){ .secret = secret };
    *until = server->has_refused ? lockout->refusers.until : lockout->others.until;
    if (now < *until)
        return SPRY_LOCKOUT_HOLD;
    if (now >= lockout->proven_until || server->has_refused) {
        *until = server->under_way ? SPRY_NEVER : lockout->scout_until;
        if (now < *until)
            return SPRY_LOCKOUT_WAIT;
        lockout->scout_until = now + SCOUT_WAIT;
    }
    server->under_way++;
    return SPRY_LOCKOUT_GO;
}

void spry_lockout_end(SpryLockout *lockout, SpryLoginRecord *server, uint64_t secret, SpryLoginOutcome outcome,
                      SpryTime now) {
    server->under_way--;
    if (secret != lockout->secret)
        return;
    lockout->scout_until = 0;
    if (outcome == SPRY_LOGIN_ACCEPTED) {
        if (server->has_refused)
            lockout->refusers = (SpryLoginPause){ 0 };
        lockout->others = (SpryLoginPause){ 0 };
        lockout->proven_until = now + PROOF_LASTS;
        lockout->delay = 0;
        server->has_refused = false;
    } else if (outcome == SPRY_LOGIN_REFUSED) {
        pause_after(&lockout->refusers, 0, now);
        if (!server->has_refused)
            pause_after(&lockout->others, 1, now);
        lockout->proven_until = 0;
        server->has_refused = true;
    }
}

/* A delay must leave the login time to succeed. */
bool spry_lockout_judge_hang_up(SpryLockout *lockout, uint64_t secret, SpryHangUp hang_up) {
    bool is_refusal = hang_up.delay && hang_up.had_password;
    SpryTime delay = LEAST_DELAY + 2 * hang_up.took;
    if (secret == lockout->secret && is_refusal) /* The close that caused the delay was one too. */
        lockout->refusers.refusals = MAX(lockout->refusers.refusals, 1);
    else if (secret == lockout->secret)
        lockout->delay = delay <= MIN(hang_up.time_limit / 2, MOST_DELAY) ? delay : 0;
    return is_refusal;
}
