#include "client/policy/health.h"

#include "base/hint.h"

#define FIRST_EJECTION (100 * SPRY_MS)
#define FIRST_OUTLIER_EJECTION SPRY_SECOND
#define OFFENCE_MEMORY (60 * SPRY_SECOND)
#define LONGEST_EJECTION (10 * SPRY_SECOND)
#define LONGEST_SILENT_EJECTION (60 * SPRY_SECOND)
#define LONGEST_LAST_RESORT_WAIT SPRY_SECOND
#define OVERLOADED_PAUSE (50 * SPRY_MS) /* Rejections are quick, and would draw calls to it. */
#define DRAINING_PAUSE (500 * SPRY_MS)

enum {
    EJECTION_PER_SILENCE = 20, /* A probe may cost a timeout, and a late reply ends the ejection without one. */
    MOST_DOUBLINGS = 10,
    PROBES_TO_PASS = 3,
};

void spry_health_init(SpryHealth *health, uint64_t seed, SpryTime now) {
    *health = (SpryHealth){ .fresh_at = now, .jitter = { seed } };
}

static void obey_hold(SpryHealth *health) {
    health->back_at = MAX(health->back_at, health->held_until);
    health->last_resort_at = MAX(health->last_resort_at, health->held_until);
}

/* Up to a fifth more, so that the clients that were told the same do not all return at once. */
void spry_health_hold(SpryHealth *health, SpryTime wait, SpryTime now) {
    SpryTime until = now + wait + spry_jitter(&health->jitter, wait / 5);
    health->held_until = MAX(health->held_until, until);
    obey_hold(health);
}

static void leave_out(SpryHealth *health, SpryTime time, SpryTime last_resort_wait, SpryTime now) {
    health->back_at = now + spry_jitter(&health->jitter, time);
    health->last_resort_at = now + spry_jitter(&health->jitter, last_resort_wait);
    obey_hold(health);
}

static SpryTime doubled(unsigned count, SpryTime first, SpryTime longest) {
    return MIN(first << MIN(count - 1, MOST_DOUBLINGS), longest);
}

static void set_ejection(SpryHealth *health, SpryEjection ejection) {
    health->ejections += !spry_health_is_failing(health);
    health->ejection = ejection;
}

/* All its connections may fail at once, which is one failure. */
static void eject(SpryHealth *health, SpryTime now) {
    if (health->failures && now < health->last_resort_at)
        return;
    set_ejection(health, SPRY_EJECTION_CONNECTION);
    SpryTime time = doubled(++health->failures, FIRST_EJECTION, LONGEST_EJECTION);
    leave_out(health, time, MIN(time / 2, LONGEST_LAST_RESORT_WAIT), now);
}

/* A server that fails some of its calls passes probes too, so its offences are remembered for a while after that. */
static void eject_outlier(SpryHealth *health, SpryTime now) {
    if (!spry_health_is_failing(health) && now >= health->fresh_at + OFFENCE_MEMORY)
        health->offences = 0;
    set_ejection(health, SPRY_EJECTION_FAILURES);
    health->probes_owed = PROBES_TO_PASS;
    leave_out(health, doubled(++health->offences, FIRST_OUTLIER_EJECTION, LONGEST_EJECTION), 0, now);
}

static void take_back(SpryHealth *health, SpryTime now) {
    health->ejection = SPRY_EJECTION_NONE;
    health->failures = 0;
    health->back_at = health->last_resort_at = health->fresh_at = now;
    obey_hold(health);
}

static void recover(SpryHealth *health, SpryTime now) {
    if (SPRY_UNLIKELY(health->failures))
        take_back(health, now);
}

/* It does not shorten an ejection. */
static void pause_for(SpryHealth *health, SpryTime time, SpryTime now) {
    if (spry_health_ejection(health) != SPRY_EJECTION_FAILURES)
        leave_out(health, time, 0, now);
}

void spry_health_observe(SpryHealth *health, SpryHealthEvent event, SpryTime now) {
    switch (event) {
    case SPRY_HEALTH_TOOK_ONEWAY:
        recover(health, now);
        break;
    case SPRY_HEALTH_FAILED:
        eject(health, now);
        break;
    case SPRY_HEALTH_OVERLOADED:
        pause_for(health, OVERLOADED_PAUSE, now);
        break;
    case SPRY_HEALTH_DRAINING:
        pause_for(health, DRAINING_PAUSE, now);
        health->fresh_at = now;
        break;
    case SPRY_HEALTH_HUNG_UP:
        leave_out(health, FIRST_EJECTION, 0, now);
        break;
    case SPRY_HEALTH_STOOD_OUT:
        eject_outlier(health, now);
        break;
    case SPRY_HEALTH_PASSED_PROBE:
        if (--health->probes_owed == 0)
            take_back(health, now);
        break;
    case SPRY_HEALTH_FAILED_LIKE_PEERS:
        take_back(health, now);
        break;
    }
}

void spry_health_on_reply(SpryHealth *health, SpryTime now) {
    health->replied_at = now;
    recover(health, now);
}

/* One short timeout proves little: its call alone may be stuck. Calls that waited together are one failure. */
bool spry_health_on_timeout(SpryHealth *health, SpryTime sent_at, SpryTime now) {
    if (health->replied_at > sent_at)
        return false;
    if (!health->failures || sent_at >= health->silent_at) {
        health->failures++;
        health->silent_at = now;
    }
    set_ejection(health, SPRY_EJECTION_SILENCE);
    SpryTime silence = CLAMP(now - sent_at, FIRST_EJECTION, LONGEST_SILENT_EJECTION);
    leave_out(health, doubled(health->failures, EJECTION_PER_SILENCE * silence, LONGEST_SILENT_EJECTION), 0, now);
    return true;
}

SpryTime spry_health_next_change(const SpryHealth *health, SpryTime now) {
    SpryTime next = health->last_resort_at > now ? health->last_resort_at : health->back_at;
    return next > now ? next : SPRY_NEVER;
}
