#include "client/policy/lanes.h"

#define QUICK SPRY_MS              /* Beyond the network's time. */
#define STREAM_GAP (SPRY_MS / 10)  /* At such a rate a write for each call costs more than a rare wait. */
#define LONGEST_GAP (50 * SPRY_MS) /* A pause counts as no more, so that it is soon forgotten. */
#define SLACK (5 * SPRY_MS)        /* A delay that scheduling alone may cause. */
#define LONGEST_GUESS SPRY_SECOND

enum {
    MEMORY = 256,           /* The samples that a mean stands for. */
    FULL_LANE = 128,        /* A spry server works on no more of one connection's calls at once. */
    GUESS_SHARE = 16,       /* A kind that has had no reply is taken to need this part of its timeout. */
    MOST_ONEWAY_LANES = 16, /* They stay open until a reply has followed. */
};

static void add_sample(SpryTime *mean, unsigned *count, SpryTime sample) {
    if (*count < MEMORY)
        *mean += (sample - *mean) / ++*count;
    else
        *mean += (sample - *mean) / MEMORY;
}

static bool is_quick(const SpryRoad *road, const SpryProfile *profile) {
    return (profile->gaps == MEMORY && profile->gap < STREAM_GAP)
           || (profile->latencies && profile->latency < QUICK + 2 * road->round_trip);
}

static SpryTime expected_time(const SpryRoad *road, const SpryProfile *profile, SpryTime deadline, SpryTime now) {
    if (profile->latencies || is_quick(road, profile))
        return profile->latency;
    return MIN((deadline - now) / GUESS_SHARE, LONGEST_GUESS);
}

SpryPassage spry_lane_enter(SpryLane *lane, const SpryRoad *road, SpryProfile *profile, SpryTime deadline,
                            SpryTime now) {
    SpryPassage passage = { profile, .is_slow = !is_quick(road, profile) };
    SpryTime due_at = now + expected_time(road, profile, deadline, now);
    if (!lane->calls++)
        lane->moved_at = lane->due_at = now;
    lane->slow_calls += passage.is_slow;
    lane->due_at = MAX(lane->due_at, due_at);
    lane->last = profile;
    return passage;
}

/* A reply that comes together with the one before it may have waited for that, and says nothing of its own time. */
void spry_lane_on_reply(SpryLane *lane, SpryPassage passage, SpryTime sent_at, SpryTime now) {
    SpryProfile *profile = passage.profile;
    if (now > lane->moved_at) {
        profile->fastest = profile->fastest ? MIN(profile->fastest, now - sent_at) : now - sent_at;
        add_sample(&profile->latency, &profile->latencies, now - sent_at);
    }
    add_sample(&profile->gap, &profile->gaps, profile->replied_at ? MIN(now - profile->replied_at, LONGEST_GAP) : 0);
    lane->moved_at = profile->replied_at = now;
}

void spry_lane_on_abandon(SpryPassage passage, SpryTime sent_at, SpryTime now) {
    SpryProfile *profile = passage.profile;
    if (profile->latencies && now - sent_at > profile->latency)
        add_sample(&profile->latency, &profile->latencies, now - sent_at);
}

/* How much later than its own time the call would end, or 0 if that is not worth avoiding. A lane that has stood still
 * is expected to do so for as long again. */
static SpryTime delay_in(const SpryLaneSearch *search, const SpryLane *lane) {
    if (!lane->calls || (!search->road->is_ordered && lane->calls < FULL_LANE))
        return 0;
    const SpryProfile *profile = search->profile;
    SpryTime now = search->now;
    SpryTime own =
        lane->last == profile ? expected_time(search->road, profile, search->call->deadline, now) : profile->latency;
    SpryTime delay = MAX(lane->due_at - now, now - lane->moved_at) - own;
    return delay > SLACK + own / 2 ? delay : 0;
}

static bool is_clear(const SpryLaneSearch *search, const SpryLane *lane) {
    return !lane->slow_calls || (!search->road->is_ordered && lane->calls < FULL_LANE);
}

static bool is_better(struct SpryLaneOffer offer, const struct SpryLaneOffer *best) {
    if (offer.delay != best->delay)
        return offer.delay < best->delay;
    return offer.load != best->load ? offer.load < best->load : offer.oneway_at < best->oneway_at;
}

static void keep_better(struct SpryLaneOffer *best, struct SpryLaneOffer offer) {
    if (!best->link || is_better(offer, best))
        *best = offer;
}

/* Nothing tells how long a oneway takes, so its lane is clear for no other strand. A oneway looks at every lane, to
 * count those that are lost in this way. */
bool spry_lane_search_offer(SpryLaneSearch *search, const SpryLane *lane, bool has_oneway, void *link) {
    bool is_oneway = search->call->is_oneway;
    struct SpryLaneOffer offer = { link, lane->calls, delay_in(search, lane), has_oneway ? lane->oneway_at : 0 };
    if (!offer.delay && !has_oneway && is_clear(search, lane)) {
        keep_better(&search->best_clear, offer);
        return is_oneway || (offer.load && ++search->clear < search->road->eager);
    }
    search->taken++;
    search->with_oneways += has_oneway;
    if (!offer.delay && (is_oneway ? has_oneway : !has_oneway && lane->last == search->profile))
        keep_better(&search->best_alike, offer);
    keep_better(&search->least_bad, offer);
    return true;
}

/* A call waits no longer than it stands to lose, and not at all for a lane that would come later than that. */
static bool is_worth_waiting(const SpryLaneSearch *search, const SpryLaneSupply *supply) {
    SpryTime patience = MAX(search->least_bad.delay, SPRY_LANE_PATIENCE);
    patience = MIN(patience, (search->call->deadline - supply->waiting_since) / 4);
    return search->road->open_time < patience && search->now - supply->waiting_since < patience;
}

/* No kind takes the last quarter of the lanes while it can join its like, so that quicker kinds still find one. */
static bool must_join_its_like(const SpryLaneSearch *search, const SpryLaneSupply *supply) {
    if (search->call->is_oneway)
        return search->with_oneways >= MIN(supply->bound * 3 / 4, MOST_ONEWAY_LANES);
    return search->taken >= MAX(search->road->eager, supply->bound / 4 * 3) && !is_quick(search->road, search->profile);
}

SpryLaneChoice spry_lane_search_end(const SpryLaneSearch *search, const SpryLaneSupply *supply) {
    unsigned eager = search->road->eager;
    if (search->best_alike.link && must_join_its_like(search, supply))
        return (SpryLaneChoice){ .link = search->best_alike.link };
    if (search->best_clear.link) {
        bool is_busy = search->best_clear.load > 0;
        return (SpryLaneChoice){ search->best_clear.link,
                                 .wants_link = is_busy && supply->can_grow && supply->working < eager };
    }
    bool waits = supply->can_grow && is_worth_waiting(search, supply);
    return (SpryLaneChoice){ waits ? NULL : search->least_bad.link, .wants_link = supply->can_grow };
}

/* A server that defers its calls takes any number, so only lateness shows that a full lane is a jam. From then on some
 * room is kept, or the replies that the others wait for would be late too. The wait may take as long as a call. */
bool spry_lane_is_jammed(const SpryLane *lane, SpryTime oldest_at, SpryProfile *profile, SpryTime deadline,
                         SpryTime now) {
    profile->jams |= lane->slow_calls >= FULL_LANE && profile->fastest && now - oldest_at > profile->fastest * 9 / 8;
    return profile->jams && lane->slow_calls >= FULL_LANE / 2 && deadline - now > 2 * profile->fastest;
}
