#include "pool/policy/patience.h"

#define SAME_MOMENT (40 * SPRY_MS)
#define MEMORY (2 * SPRY_SECOND)
#define SHORTEST_PROBE                                                                                                 \
    (15 * SPRY_SECOND) /* In this time the allowed wait creeps up to all that the estimate leaves.                     \
                        */

enum {
    SAMPLES_TO_TRUST = 3,
    PROBE_PER_WORK = 20, /* A probe costs the calls of one handler's time, and so a twentieth of them. */
    PROBES_TO_FORGET = 3,
};

static bool is_beyond(SpryTime time, SpryTime age) {
    return time > age + age / 5;
}

bool spry_patience_is_current(const SpryPatience *patience, SpryTime now) {
    return patience->samples && now - MAX(patience->sampled_at, patience->shed_at) < MEMORY + patience->typical_age;
}

static void age_votes(SpryPatience *patience, SpryTime now) {
    SpryTime halvings = MIN((now - patience->halved_at) / SPRY_SECOND, 31);
    if (halvings <= 0)
        return;
    patience->left >>= halvings;
    patience->stayed >>= halvings;
    patience->halved_at = now;
}

static SpryTime median(const SpryTime *ages, unsigned count) {
    for (unsigned i = 0;; i++) {
        unsigned below = 0, not_above = 0;
        for (unsigned j = 0; j < count; j++) {
            below += ages[j] < ages[i];
            not_above += ages[j] <= ages[i];
        }
        if (below <= count / 2 && count / 2 < not_above)
            return ages[i];
    }
}

/* Departures of one moment are one sample, so that a crash alone earns no trust. */
void spry_patience_note_departure(SpryPatience *patience, SpryTime age, unsigned calls, SpryTime now) {
    if (!spry_patience_is_current(patience, now))
        *patience = (SpryPatience){ .halved_at = now };
    age_votes(patience, now);
    patience->left += calls;

    SpryTime *latest = &patience->ages[(patience->samples - 1) % SPRY_PATIENCE_SAMPLES];
    if (patience->samples && now - patience->sampled_at < SAME_MOMENT) {
        *latest = MAX(*latest, age);
    } else {
        patience->ages[patience->samples++ % SPRY_PATIENCE_SAMPLES] = age;
        patience->sampled_at = now;
    }
    patience->typical_age = median(patience->ages, MIN(patience->samples, (unsigned)SPRY_PATIENCE_SAMPLES));
    patience->is_trusted |= patience->samples >= SAMPLES_TO_TRUST && 2 * patience->left >= patience->stayed;
}

void spry_patience_note_proof(SpryPatience *patience, SpryTime proven, SpryTime now) {
    age_votes(patience, now);
    patience->stayed += is_beyond(proven, patience->typical_age);
}

void spry_patience_note_shed(SpryPatience *patience, SpryTime now) {
    patience->shed_at = now;
}

/* Even where the work alone takes too long, a call that has hardly waited gets its chance. */
static SpryTime slack(SpryTime patience, SpryTime work) {
    return MAX(patience - work, patience / 8);
}

/* Half of the slack is kept for what the server cannot see: the network, the kernel's buffers, and replies that wait
 * for earlier ones. */
SpryTime spry_patience_allowed_wait(const SpryPatience *patience, SpryTime proven, SpryTime work, SpryTime now) {
    SpryTime probe = MAX(SHORTEST_PROBE, PROBE_PER_WORK * work), since = MAX(now - patience->sampled_at, 0);
    if (!patience->is_trusted || !spry_patience_is_current(patience, now) || since > PROBES_TO_FORGET * probe
        || is_beyond(proven, patience->typical_age))
        return SPRY_NEVER;
    return (SpryTime)((double)slack(patience->typical_age, work) / 2 * (1 + (double)since / (double)probe));
}

SpryTime spry_stated_allowed_wait(SpryTime timeout, SpryTime work) {
    return slack(timeout, work) / 5 * 4;
}
