#include "client/policy/balancer.h"

#define WARM_UP (5 * SPRY_SECOND)
#define RECHECK_INTERVAL (10 * SPRY_SECOND)

enum {
    SAMPLE = 8,              /* With two, a fleet that is a third slow would send a tenth of its calls to those. */
    FIRST_SHARE = 8,         /* A server that warms up starts with this fraction of its share. */
    PICKS_PER_RECHECK = 256, /* Too few to show in the 99th percentile. */
    KEY_LOAD_PERCENT = 125,  /* Of the mean. */
    LEAST_KEY_LOAD = 8,      /* A few calls at once are no reason to miss a cache. */
    LONGEST_KEY_WALK = 64,
    RANDOM_PICKS = 32, /* After a failure. */
};

void spry_balancer_init(SpryBalancer *balancer, SpryFindVacancy find_vacancy, SpryDismiss dismiss, guint most_servers,
                        uint64_t seed) {
    *balancer = (SpryBalancer){ .find_vacancy = find_vacancy, .laps = 1, .jitter = { seed } };
    spry_roster_init(&balancer->roster, dismiss, most_servers, spry_scramble(seed));
}

void spry_balancer_clear(SpryBalancer *balancer) {
    spry_ring_clear(&balancer->ring);
    spry_roster_clear(&balancer->roster);
}

void spry_balancer_add(SpryBalancer *balancer, SpryCandidate *candidate, SpryStr address, SpryTime now) {
    *candidate = (SpryCandidate){
        .id = spry_ring_hash((SpryBytes){ (const uint8_t *)address.data, address.len }),
        .is_in_service = true,
    };
    spry_health_init(&candidate->health, spry_random_below(&balancer->jitter, UINT64_MAX), now);
    spry_roster_add(&balancer->roster, candidate);
    spry_ring_clear(&balancer->ring);
}

void spry_balancer_remove(SpryBalancer *balancer, SpryCandidate *candidate) {
    spry_roster_remove(&balancer->roster, candidate);
    spry_ring_clear(&balancer->ring);
}

/* Who may have a call. */

static bool is_good(const SpryCandidate *candidate, SpryTime now) {
    return candidate->is_in_service && spry_health_state(&candidate->health, now) == SPRY_HEALTH_GOOD;
}

void spry_balancer_begin_round(SpryBalancer *balancer, unsigned load, SpryTime now) {
    if (!balancer->started_at)
        balancer->started_at = now;
    spry_roster_review(&balancer->roster, load, now);
    balancer->has_good_candidate = false;
    for (guint i = 0; i < balancer->roster.all->len && !balancer->has_good_candidate; i++)
        balancer->has_good_candidate = is_good(spry_roster_at(&balancer->roster, i), now);
}

/* While another server is in good health, one that is being probed gets a call at a time. */
static inline bool is_eligible(const SpryBalancer *balancer, const SpryCandidate *candidate, SpryTime now) {
    if (!candidate->is_in_service)
        return false;
    if (!balancer->has_good_candidate)
        return spry_health_allows_last_resort(&candidate->health, now);
    SpryHealthState state = spry_health_state(&candidate->health, now);
    return state == SPRY_HEALTH_GOOD || (state == SPRY_HEALTH_PROBING && !candidate->in_flight);
}

static bool is_among(const SpryServerSet *set, const SpryCandidate *candidate) {
    for (unsigned i = 0; set && i < MIN(set->count, SPRY_SERVERS_REMEMBERED); i++)
        if (set->ids[i] == candidate->id)
            return true;
    return false;
}

bool spry_balancer_has_untried(const SpryBalancer *balancer, const SpryServerSet *tried) {
    for (guint i = 0; i < balancer->roster.all->len; i++) {
        const SpryCandidate *each = spry_roster_at(&balancer->roster, i);
        if (each->is_in_service && !spry_health_is_failing(&each->health) && !is_among(tried, each))
            return true;
    }
    return false;
}

/* One choice in the making. */
typedef struct {
    SpryBalancer *balancer;
    const SpryDemand *demand;
    SpryTime now;
    bool is_patient;    /* The call may still wait for the server that suits it best. */
    bool shuns_tried;   /* So a retry waits for a server that it has not tried. */
    bool has_seen_good; /* Among those that it could have. */
    bool is_slow;       /* The choice is, ... */
    bool is_recheck;    /* ... and gets the call to show whether it still is. */
    uint64_t send_cost, connect_cost;
    uint64_t busy_cost; /* The least among the fast servers that have no room just now. */
    SpryChoice choice;
    bool has_met_pin;
} Search;

static bool admits(const Search *search, const SpryCandidate *candidate) {
    return candidate->id != search->demand->excluded && is_eligible(search->balancer, candidate, search->now)
           && !(search->shuns_tried && is_among(search->demand->tried, candidate));
}

/* By load and latency. */

/* What the sound servers of a sample have to offer at best. */
typedef struct {
    SpryTime pace;
    unsigned load; /* UINT_MAX if all have just failed a call. */
} Benchmark;

/* Whether a server that is new or back has had its share for now. That grows with its age, as compared with the
 * client's own. */
static bool is_rationed(const SpryBalancer *balancer, const SpryCandidate *candidate, SpryTime now) {
    SpryTime span = MIN(WARM_UP, now - balancer->started_at), age = now - candidate->health.fresh_at;
    if (age >= span - span / FIRST_SHARE || !candidate->last_pick)
        return false;
    uint64_t spacing = balancer->roster.members * (uint64_t)span / (uint64_t)(MAX(age, 0) + span / FIRST_SHARE + 1);
    return balancer->picks + 1 - candidate->last_pick < spacing;
}

/* Quick failures leave a server idle, which must not draw calls to it. */
static uint64_t load_of(const SpryCandidate *candidate, Benchmark best) {
    unsigned load = candidate->in_flight;
    return candidate->has_just_failed && best.load != UINT_MAX ? MAX(load, best.load) : load;
}

/* Lower is better. */
static uint64_t cost_of(const Search *search, const SpryCandidate *candidate, uint64_t delay) {
    const SpryBalancer *balancer = search->balancer;
    bool is_last_resort = !balancer->has_good_candidate && spry_health_is_failing(&candidate->health);
    return (uint64_t)is_last_resort << 62 | (uint64_t)is_among(search->demand->tried, candidate) << 61
           | (uint64_t)is_rationed(balancer, candidate, search->now) << 60 | delay << 1
           | (candidate->last_lap == balancer->laps && balancer->picks >= balancer->laps_resume_at);
}

static void weigh(Search *search, SpryCandidate *candidate, Benchmark best) {
    const SpryBalancer *balancer = search->balancer;
    uint64_t slowness =
        spry_health_is_failing(&candidate->health) ? SPRY_PAR : spry_pace_slowness(&candidate->pace, best.pace);
    bool is_recheck = slowness > SPRY_PAR && !candidate->in_flight && !search->demand->tried
                      && (balancer->picks >= balancer->recheck_pick || search->now >= balancer->recheck_at);
    uint64_t cost = cost_of(search, candidate, is_recheck ? 0 : slowness * (load_of(candidate, best) + 1));
    if (cost >= search->send_cost)
        return;
    SpryVacancy vacancy = balancer->find_vacancy(candidate, search->demand);
    search->has_met_pin |= vacancy.is_pinned;
    if (!vacancy.link && candidate->in_flight && slowness == SPRY_PAR)
        search->busy_cost = MIN(search->busy_cost, cost);
    if (vacancy.link) {
        search->choice.send_to = candidate;
        search->choice.link = vacancy.link;
        search->send_cost = cost;
        search->is_recheck = is_recheck;
        search->is_slow = slowness > SPRY_PAR;
    }
    if (vacancy.wants_link && cost < search->connect_cost) {
        search->choice.connect_to = candidate;
        search->connect_cost = cost;
    }
}

static SpryCandidate *fit_candidate_at(Search *search, guint index) {
    SpryRoster *roster = &search->balancer->roster;
    const SpryCandidate *each = spry_roster_at(roster, index);
    bool is_unfit = !each->is_in_service || spry_health_state(&each->health, search->now) == SPRY_HEALTH_EJECTED;
    if (is_unfit && index < roster->members && search->balancer->has_good_candidate)
        spry_roster_replace(roster, index, search->now);
    return spry_roster_at(roster, index);
}

/* Takes one sample after another from that part of the roster, until one has room. */
static void search_among(Search *search, guint first, guint count) {
    guint offset = count ? (guint)spry_random_below(&search->balancer->jitter, count) : 0;
    for (guint left = count; left > 0 && !search->choice.send_to;) {
        SpryCandidate *sample[SAMPLE];
        size_t size = 0;
        Benchmark best = { SPRY_NEVER, UINT_MAX };
        for (; left > 0 && size < SAMPLE; left--, offset = offset + 1 < count ? offset + 1 : 0) {
            SpryCandidate *each = fit_candidate_at(search, first + offset);
            if (!admits(search, each))
                continue;
            sample[size++] = each;
            bool is_sound = is_good(each, search->now);
            search->has_seen_good |= is_sound;
            if (is_sound && !each->has_just_failed)
                best = (Benchmark){ MIN(best.pace, spry_pace_at_worst(&each->pace)), MIN(best.load, each->in_flight) };
        }
        for (size_t i = 0; i < size; i++)
            weigh(search, sample[i], best);
    }
}

static void note_pick(const Search *search, SpryCandidate *picked) {
    SpryBalancer *balancer = search->balancer;
    balancer->laps += picked->last_lap == balancer->laps;
    picked->last_lap = balancer->laps;
    picked->last_pick = ++balancer->picks;
    if (search->is_recheck) {
        balancer->recheck_pick = balancer->picks + PICKS_PER_RECHECK;
        balancer->recheck_at = search->now + RECHECK_INTERVAL;
    }
}

/* A fast server that is busy will soon have room, or another connection. */
static bool had_better_wait(const Search *search) {
    return search->is_slow && search->busy_cost < search->send_cost && search->is_patient
           && search->now - search->demand->waiting_since < spry_pace_at_best(&search->choice.send_to->pace) / 4;
}

static void choose_by_load(Search *search) {
    const SpryRoster *roster = &search->balancer->roster;
    search_among(search, 0, roster->members);
    if (!search->has_seen_good || !search->is_patient)
        search_among(search, roster->members, roster->all->len - roster->members);
    if (search->connect_cost > search->send_cost)
        search->choice.connect_to = NULL;
    if (search->choice.send_to && had_better_wait(search))
        search->choice = (SpryChoice){ .connect_to = search->choice.connect_to };
    if (search->choice.send_to)
        note_pick(search, search->choice.send_to);
    search->choice.holds_out = search->shuns_tried || search->has_met_pin;
}

/* By key. */

/* False if none of the key's first servers will do. */
static bool choose_by_key(Search *search) {
    SpryBalancer *balancer = search->balancer;
    SpryChoice *choice = &search->choice;
    choice->holds_out = search->is_patient && balancer->unresolved;
    if (choice->holds_out || !balancer->has_good_candidate)
        return choice->holds_out;
    if (!balancer->ring.count)
        spry_ring_build(&balancer->ring, balancer->roster.all);

    uint64_t share = (uint64_t)balancer->in_flight * KEY_LOAD_PERCENT / 100 / balancer->roster.all->len + 1;
    size_t first = spry_ring_find(&balancer->ring, search->demand->key_hash);
    for (size_t i = 0; i < LONGEST_KEY_WALK && !choice->send_to && !choice->holds_out; i++) {
        SpryCandidate *each = spry_ring_owner(&balancer->ring, first + i);
        if (!admits(search, each) || each->in_flight >= MAX(share, LEAST_KEY_LOAD))
            continue;
        SpryVacancy vacancy = balancer->find_vacancy(each, search->demand);
        if (vacancy.wants_link && !choice->connect_to)
            choice->connect_to = each;
        choice->link = vacancy.link;
        choice->send_to = vacancy.link ? each : NULL;
        choice->holds_out = !vacancy.link && search->is_patient && is_good(each, search->now);
    }
    return choice->send_to || choice->holds_out;
}

static SpryChoice choose_among_several(SpryBalancer *balancer, const SpryDemand *demand, SpryTime now) {
    bool is_patient = now < demand->waiting_since + SPRY_STAGGER;
    Search search = {
        .balancer = balancer,
        .demand = demand,
        .now = now,
        .is_patient = is_patient,
        .shuns_tried = demand->tried && is_patient && spry_balancer_has_untried(balancer, demand->tried),
        .send_cost = UINT64_MAX,
        .connect_cost = UINT64_MAX,
        .busy_cost = UINT64_MAX,
    };
    if (!demand->key_hash || !choose_by_key(&search))
        choose_by_load(&search);
    if (search.choice.connect_to)
        spry_roster_on_wanted(&balancer->roster, search.choice.connect_to, false, now);
    if (search.choice.send_to)
        spry_roster_on_wanted(&balancer->roster, search.choice.send_to, true, now);
    return search.choice;
}

SpryChoice spry_balancer_choose(SpryBalancer *balancer, const SpryDemand *demand, SpryTime now) {
    if (balancer->roster.all->len != 1 || balancer->unresolved)
        return choose_among_several(balancer, demand, now);
    SpryCandidate *only = spry_roster_at(&balancer->roster, 0);
    if (only->id == demand->excluded || !is_eligible(balancer, only, now))
        return (SpryChoice){ 0 };
    SpryVacancy vacancy = balancer->find_vacancy(only, demand);
    return (SpryChoice){ vacancy.link ? only : NULL, vacancy.link, .connect_to = vacancy.wants_link ? only : NULL,
                         .holds_out = vacancy.is_pinned };
}

SpryTime spry_balancer_held_until(const SpryBalancer *balancer, SpryTime now) {
    SpryTime first = SPRY_NEVER;
    for (guint i = 0; i < balancer->roster.all->len && first > now; i++) {
        const SpryCandidate *each = spry_roster_at(&balancer->roster, i);
        if (each->is_in_service)
            first = MIN(first, each->health.held_until);
    }
    return first > now && first != SPRY_NEVER && !balancer->unresolved ? first : 0;
}

SpryTime spry_balancer_next_round(const SpryBalancer *balancer, SpryTime now) {
    SpryTime due = now + SPRY_STAGGER;
    for (guint i = 0; i < balancer->roster.members; i++) {
        SpryTime change = spry_health_next_change(&spry_roster_at(&balancer->roster, i)->health, now);
        due = MIN(due, change);
    }
    return due;
}

/* How attempts end. */

static void judge(SpryBalancer *balancer, SpryCandidate *candidate, bool has_failed, SpryTime now) {
    SpryHealth *health = &candidate->health;
    candidate->has_just_failed = has_failed;
    if (has_failed)
        balancer->laps_resume_at = balancer->picks + RANDOM_PICKS;
    if (!spry_health_is_failing(health)) {
        if (spry_outlier_observe(&candidate->outlier, &balancer->tally, has_failed))
            spry_health_observe(health, SPRY_HEALTH_STOOD_OUT, now);
    } else if (spry_health_ejection(health) == SPRY_EJECTION_FAILURES
               && spry_health_state(health, now) == SPRY_HEALTH_PROBING) {
        bool is_alike =
            has_failed
            && (balancer->roster.all->len == 1 || spry_outlier_is_matched(&candidate->outlier, &balancer->tally));
        spry_health_observe(health,
                            is_alike     ? SPRY_HEALTH_FAILED_LIKE_PEERS
                            : has_failed ? SPRY_HEALTH_STOOD_OUT
                                         : SPRY_HEALTH_PASSED_PROBE,
                            now);
    }
}

void spry_balancer_on_end(SpryBalancer *balancer, SpryCandidate *candidate, SpryVerdict verdict, SpryTime sent_at,
                          SpryTime now) {
    balancer->in_flight--;
    spry_adjust(&candidate->in_flight, -1);
    if (verdict == SPRY_VERDICT_NONE || (balancer->roster.all->len == 1 && !spry_health_is_failing(&candidate->health)))
        return;
    if (verdict == SPRY_VERDICT_ANSWERED || (verdict != SPRY_VERDICT_FAILED && now - sent_at > candidate->pace.mean))
        spry_pace_record(&candidate->pace, now - sent_at);
    if (verdict != SPRY_VERDICT_DROPPED)
        judge(balancer, candidate, verdict != SPRY_VERDICT_ANSWERED, now);
}
