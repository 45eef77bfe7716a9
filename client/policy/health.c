#include "client/policy/health.h"

#include "base/hint.h"

#define FIRST_EJECTION (100 * SPRY_MS)
#define LONGEST_EJECTION (10 * SPRY_SECOND)
#define LONGEST_SILENT_EJECTION (60 * SPRY_SECOND)
#define LONGEST_LAST_RESORT_WAIT SPRY_SECOND
#define OVERLOADED_PAUSE (50 * SPRY_MS) /* Rejections are quick, and would draw calls to it. */
#define DRAINING_PAUSE (500 * SPRY_MS)

enum {
    EJECTION_PER_SILENCE = 20, /* A probe may cost a timeout, and a late reply ends the ejection without one. */
    MOST_DOUBLINGS = 10,
};

void spry_health_init(SpryHealth *health, uint64_t seed) {
    *health = (SpryHealth){ .jitter = { seed } };
}

static void leave_out(SpryHealth *health, SpryTime time, SpryTime last_resort_wait, SpryTime now) {
    health->back_at = now + spry_jitter(&health->jitter, time);
    health->last_resort_at = now + spry_jitter(&health->jitter, last_resort_wait);
}

static SpryTime doubled_by_failures(const SpryHealth *health, SpryTime first, SpryTime longest) {
    unsigned earlier = health->failures - 1;
    return MIN(first << MIN(earlier, MOST_DOUBLINGS), longest);
}

/* All its connections may fail at once, which is one failure. */
static void eject(SpryHealth *health, SpryTime now) {
    if (health->failures && now < health->last_resort_at)
        return;
    health->failures++;
    SpryTime time = doubled_by_failures(health, FIRST_EJECTION, LONGEST_EJECTION);
    leave_out(health, time, MIN(time / 2, LONGEST_LAST_RESORT_WAIT), now);
}

static void recover(SpryHealth *health, SpryTime now) {
    if (SPRY_UNLIKELY(spry_health_is_failing(health))) {
        health->failures = 0;
        health->back_at = health->last_resort_at = now;
    }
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
        leave_out(health, OVERLOADED_PAUSE, 0, now);
        break;
    case SPRY_HEALTH_DRAINING:
        leave_out(health, DRAINING_PAUSE, 0, now);
        break;
    case SPRY_HEALTH_HUNG_UP:
        leave_out(health, FIRST_EJECTION, 0, now);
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
    SpryTime silence = CLAMP(now - sent_at, FIRST_EJECTION, LONGEST_SILENT_EJECTION);
    leave_out(health, doubled_by_failures(health, EJECTION_PER_SILENCE * silence, LONGEST_SILENT_EJECTION), 0, now);
    return true;
}

SpryTime spry_health_next_change(const SpryHealth *health, SpryTime now) {
    SpryTime next = health->last_resort_at > now ? health->last_resort_at : health->back_at;
    return next > now ? next : SPRY_NEVER;
}
