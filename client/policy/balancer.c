#include "client/policy/balancer.h"

static SpryCandidate *candidate_at(const SpryBalancer *balancer, guint index) {
    return balancer->candidates->pdata[index];
}

void spry_balancer_init(SpryBalancer *balancer, const GPtrArray *candidates, SpryFindVacancy find_vacancy,
                        unsigned seed) {
    *balancer = (SpryBalancer){ .candidates = candidates, .find_vacancy = find_vacancy, .rotation = seed };
}

void spry_balancer_begin_round(SpryBalancer *balancer, SpryTime now) {
    balancer->has_good_candidate = false;
    for (guint i = 0; i < balancer->candidates->len && !balancer->has_good_candidate; i++) {
        const SpryCandidate *each = candidate_at(balancer, i);
        balancer->has_good_candidate = each->is_in_service && spry_health_state(&each->health, now) == SPRY_HEALTH_GOOD;
    }
}

/* While another server is in good health, one that is being probed gets a call at a time. */
static bool is_eligible(const SpryBalancer *balancer, const SpryCandidate *candidate, SpryTime now) {
    if (!candidate->is_in_service)
        return false;
    if (!balancer->has_good_candidate)
        return spry_health_allows_last_resort(&candidate->health, now);
    SpryHealthState state = spry_health_state(&candidate->health, now);
    return state == SPRY_HEALTH_GOOD || (state == SPRY_HEALTH_PROBING && !candidate->in_flight);
}

/* Lower is better. */
static uint64_t cost_of(const SpryBalancer *balancer, const SpryCandidate *candidate, const SpryDemand *demand) {
    bool is_last_resort = !balancer->has_good_candidate && spry_health_is_failing(&candidate->health);
    bool was_tried = demand->tried & candidate->bit;
    return (uint64_t)is_last_resort << 33 | (uint64_t)was_tried << 32 | candidate->in_flight;
}

/* A retry waits a moment for a server that it has not tried. */
static SpryServerSet ruled_out(const SpryBalancer *balancer, const SpryDemand *demand, SpryTime now) {
    bool holds_out = demand->tried && now < demand->waiting_since + SPRY_STAGGER
                     && spry_balancer_has_untried(balancer, demand->tried);
    return demand->excluded | (holds_out ? demand->tried : 0);
}

SpryChoice spry_balancer_choose(SpryBalancer *balancer, const SpryDemand *demand, SpryTime now) {
    SpryChoice choice = { 0 };
    uint64_t send_cost = UINT64_MAX, connect_cost = UINT64_MAX;
    SpryServerSet skipped = ruled_out(balancer, demand, now);
    guint count = balancer->candidates->len;
    for (guint i = 0, first = balancer->rotation++; i < count && send_cost > 0; i++) {
        SpryCandidate *each = candidate_at(balancer, (first + i) % count);
        uint64_t cost = cost_of(balancer, each, demand);
        if (cost >= send_cost || each->bit & skipped || !is_eligible(balancer, each, now))
            continue;
        SpryVacancy vacancy = balancer->find_vacancy(each, demand);
        if (vacancy.link) {
            choice.send_to = each;
            choice.link = vacancy.link;
            send_cost = cost;
        }
        if (vacancy.wants_link && cost < connect_cost) {
            choice.connect_to = each;
            connect_cost = cost;
        }
    }
    if (connect_cost > send_cost)
        choice.connect_to = NULL;
    return choice;
}

SpryTime spry_balancer_next_round(const SpryBalancer *balancer, SpryTime now) {
    SpryTime due = now + SPRY_STAGGER;
    for (guint i = 0; i < balancer->candidates->len; i++) {
        SpryTime change = spry_health_next_change(&candidate_at(balancer, i)->health, now);
        due = MIN(due, change);
    }
    return due;
}

bool spry_balancer_has_untried(const SpryBalancer *balancer, SpryServerSet tried) {
    for (guint i = 0; i < balancer->candidates->len; i++) {
        const SpryCandidate *each = candidate_at(balancer, i);
        if (each->is_in_service && !spry_health_is_failing(&each->health) && !(tried & each->bit))
            return true;
    }
    return false;
}
