#include "client/policy/capacity.h"

#define PATIENCE (100 * SPRY_MS)
#define LEAST_PATIENCE (10 * SPRY_MS)
#define MOST_PATIENCE SPRY_SECOND
#define SCOUT_DELAY (20 * SPRY_MS) /* A call that follows the oneway makes a scout needless. */
#define FIRST_LIMIT_TIME SPRY_SECOND
#define LONGEST_LIMIT_TIME (60 * SPRY_SECOND)
#define GROWTH_PAUSE SPRY_SECOND
#define LONGEST_IDLE (5 * SPRY_SECOND)

enum {
    TRUST = 10,           /* How much longer to wait where the server has shown that it has room. */
    SIGHTINGS_NEEDED = 2, /* A slow call may end just then by chance. */
    DESCRIPTOR_SHARE = 8, /* A server in the same process leaves this part of them free. */
};

void spry_capacity_init(SpryCapacity *capacity, uint64_t seed) {
    *capacity = (SpryCapacity){ .jitter = { seed } };
}

static void sight_limit(SpryCapacity *capacity, unsigned limit, SpryTime now) {
    capacity->limit = limit;
    capacity->served = MIN(capacity->served, limit);
    if (++capacity->sightings >= SIGHTINGS_NEEDED)
        capacity->limit_ends_at =
            now + MIN(FIRST_LIMIT_TIME << MIN(capacity->sightings - SIGHTINGS_NEEDED, 10U), LONGEST_LIMIT_TIME);
}

unsigned spry_capacity_bound(const SpryCapacity *capacity, const SpryCapacityBounds *bounds, unsigned working) {
    uint64_t share = bounds->descriptors / DESCRIPTOR_SHARE;
    uint64_t affordable = working + share - MIN(bounds->in_process, share);
    uint64_t proven = MAX(bounds->eager, 2 * (uint64_t)capacity->served) + 2;
    return (unsigned)CLAMP(MIN(proven, affordable), bounds->eager, bounds->most);
}

unsigned spry_capacity_limit(const SpryCapacity *capacity, SpryTime now) {
    return now < capacity->limit_ends_at ? capacity->limit : UINT_MAX;
}

bool spry_capacity_allows_another(const SpryCapacity *capacity, unsigned working, unsigned most, SpryTime now) {
    return !working || (working < most && working < spry_capacity_limit(capacity, now) && now >= capacity->grow_at);
}

void spry_capacity_on_dialled(SpryCapacity *capacity, SpryTime dial_time) {
    capacity->dial_time = dial_time;
}

void spry_capacity_on_scout(SpryCapacity *capacity, SpryTime now) {
    capacity->scouted_at = now;
}

void spry_capacity_on_yielded(SpryCapacity *capacity, SpryTime now) {
    capacity->vacated_at = now;
}

void spry_capacity_on_lost_link(SpryCapacity *capacity, SpryTime now) {
    capacity->grow_at = now + spry_jitter(&capacity->jitter, GROWTH_PAUSE);
}

void spry_capacity_on_refused_link(SpryCapacity *capacity, unsigned served, SpryTime now) {
    sight_limit(capacity, served, now);
}

void spry_capacity_on_first_reply(SpryCapacity *capacity, const SpryLinkUsage *link, unsigned older, SpryTime now) {
    bool took_a_place = !link->is_overtaken && capacity->vacated_at > link->asked_at
                        && now - capacity->vacated_at <= PATIENCE + capacity->reply_time;
    capacity->reply_time = now - (took_a_place ? capacity->vacated_at : link->asked_at);
    if (took_a_place) {
        capacity->vacated_at = capacity->yielded_at = 0;
        sight_limit(capacity, older + 1, now);
    } else if (older >= capacity->limit) {
        capacity->sightings = 0;
        capacity->limit_ends_at = 0;
    }
    capacity->served = MAX(capacity->served, older + 1);
}

/* One that has calls and no reply is waiting itself. One that follows a oneway goes last, as calls must wait for it. */
static int choose_yielding(const SpryLinkUsage *links, unsigned count) {
    int best = -1;
    uint64_t best_rank = UINT64_MAX;
    for (unsigned i = 0; i < count; i++) {
        uint64_t rank = (uint64_t)links[i].is_pinned << 32 | links[i].load;
        if (links[i].is_working && (links[i].answered_at || !links[i].load) && rank < best_rank) {
            best = (int)i;
            best_rank = rank;
        }
    }
    return best;
}

/* Equal calls on a healthy server end together, so the wait counts from the other connection's first reply. A call also
 * gets its usual time, if the server is known to serve several, or if calls would have to wait for the one that yields.
 */
static SpryTime overdue_at(const SpryCapacity *capacity, const SpryLinkUsage *link, unsigned older,
                           const SpryLinkUsage *yielding) {
    SpryTime patience = MIN(PATIENCE + capacity->reply_time, MOST_PATIENCE) * (older < capacity->served ? TRUST : 1);
    SpryTime asked_at = link->has_only_oneways ? capacity->scouted_at : link->asked_at;
    SpryTime since = MAX(MAX(asked_at, capacity->yielded_at), capacity->sightings ? 0 : yielding->answered_at);
    bool is_trusted = !capacity->sightings && (capacity->served > 1 || yielding->is_pinned);
    SpryTime usual = is_trusted ? link->expected / 4 * 5 : 0;
    return since + MAX(MIN(patience, link->timeout / 4), MAX(usual, LEAST_PATIENCE));
}

/* A full backlog ignores a connection, which the kernel would try again only after a second. */
static SpryCapacityDecision review_dial(SpryCapacity *capacity, const SpryLinkUsage *links, unsigned last,
                                        SpryTime now) {
    const SpryLinkUsage *link = &links[last];
    if (!link->dialled_at || !link->ahead)
        return (SpryCapacityDecision){ -1, SPRY_NEVER, false };
    SpryTime due = link->dialled_at + PATIENCE + 3 * capacity->dial_time;
    if (now < due)
        return (SpryCapacityDecision){ -1, due, false };
    sight_limit(capacity, link->ahead, now);
    return (SpryCapacityDecision){ (int)last, now, false };
}

static bool may_be_waiting(const SpryLinkUsage *link) {
    return link->asked_at && !link->answered_at && !(link->has_only_oneways && link->is_overtaken);
}

SpryCapacityDecision spry_capacity_review(SpryCapacity *capacity, const SpryLinkUsage *links, unsigned count,
                                          SpryTime now) {
    SpryCapacityDecision decision = review_dial(capacity, links, count - 1, now);
    for (unsigned i = 1; i < count && decision.yielding < 0; i++) {
        int yielding = may_be_waiting(&links[i]) ? choose_yielding(links, i) : -1;
        if (yielding < 0)
            continue;
        bool needs_scout = links[i].has_only_oneways && links[i].asked_at >= capacity->scouted_at;
        SpryTime due =
            needs_scout ? links[i].asked_at + SCOUT_DELAY : overdue_at(capacity, &links[i], i, &links[yielding]);
        if (now >= due && needs_scout) {
            decision.wants_scout = true;
            continue;
        }
        if (now >= due) {
            capacity->yielded_at = now;
            decision.yielding = yielding;
        }
        decision.again_at = MIN(decision.again_at, due);
    }
    return decision;
}

/* The last one stays. So does one with a oneway, which later calls must be able to follow. */
SpryCapacityDecision spry_capacity_find_surplus(const SpryLinkUsage *links, unsigned count, SpryTime now) {
    int idlest = -1;
    unsigned working = 0;
    for (unsigned i = 0; i < count; i++) {
        const SpryLinkUsage *link = &links[i];
        working += link->is_working;
        if (link->is_working && !link->load && !link->is_pinned
            && (idlest < 0 || link->used_at < links[idlest].used_at))
            idlest = (int)i;
    }
    if (working < 2 || idlest < 0)
        return (SpryCapacityDecision){ -1, count > 1 ? now + LONGEST_IDLE : SPRY_NEVER, false };
    SpryTime due = links[idlest].used_at + LONGEST_IDLE;
    return (SpryCapacityDecision){ now >= due ? idlest : -1, due, false };
}
