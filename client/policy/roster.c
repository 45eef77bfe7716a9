#include "client/policy/roster.h"

#define REVIEW_INTERVAL (100 * SPRY_MS)
#define LONGEST_VISIT (10 * SPRY_SECOND) /* Without a call. */

enum {
    SMALL_FLEET = 32,
    FEWEST_MEMBERS = 16,
    CALLS_PER_SHIFT = 200, /* Each change of shift costs a connection. */
    SPARES_TO_TRY = 4,
};

void spry_roster_init(SpryRoster *roster, SpryDismiss dismiss, guint most, uint64_t seed) {
    *roster = (SpryRoster){
        .all = g_ptr_array_new(),
        .most = MAX(most, SMALL_FLEET),
        .dismiss = dismiss,
        .jitter = { seed },
    };
}

void spry_roster_clear(SpryRoster *roster) {
    g_ptr_array_unref(roster->all);
}

static void swap(SpryRoster *roster, guint first, guint second) {
    SpryCandidate *one = spry_roster_at(roster, first), *other = spry_roster_at(roster, second);
    roster->all->pdata[one->index = second] = one;
    roster->all->pdata[other->index = first] = other;
}

static void end_visit(SpryRoster *roster, SpryCandidate *candidate) {
    if (g_steal_pointer(&candidate->visit.data))
        g_queue_unlink(&roster->guests, &candidate->visit);
}

/* At a random place among those that are no members, so that clients with the same list choose different ones. */
void spry_roster_add(SpryRoster *roster, SpryCandidate *candidate) {
    candidate->index = roster->all->len;
    g_ptr_array_add(roster->all, candidate);
    guint place = (guint)spry_random_below(&roster->jitter, roster->all->len - roster->members);
    swap(roster, candidate->index, roster->members + place);
}

void spry_roster_remove(SpryRoster *roster, SpryCandidate *candidate) {
    end_visit(roster, candidate);
    if (candidate->index < roster->members)
        swap(roster, candidate->index, --roster->members);
    swap(roster, candidate->index, roster->all->len - 1);
    g_ptr_array_remove_index(roster->all, candidate->index);
}

void spry_roster_replace(SpryRoster *roster, guint index, SpryTime now) {
    guint spares = roster->all->len - roster->members;
    for (guint i = 0; i < MIN(spares, SPARES_TO_TRY); i++) {
        SpryCandidate *spare = spry_roster_at(roster, roster->members + roster->next_spare++ % spares);
        if (spare->is_in_service && spry_health_state(&spare->health, now) != SPRY_HEALTH_EJECTED) {
            roster->dismiss(spry_roster_at(roster, index));
            end_visit(roster, spare);
            swap(roster, index, spare->index);
            return;
        }
    }
}

static guint members_for(const SpryRoster *roster, unsigned load) {
    guint count = roster->all->len;
    return count <= SMALL_FLEET ? count : MIN(count, CLAMP(load, FEWEST_MEMBERS, roster->most));
}

/* Members leave gradually, since the load may come back. */
static void change_shift(SpryRoster *roster, SpryTime now) {
    guint needed = members_for(roster, roster->peak_load);
    if (roster->members > needed) {
        for (guint leaving = (roster->members - needed + 7) / 8; leaving > 0; leaving--)
            roster->dismiss(spry_roster_at(roster, --roster->members));
    } else if (roster->calls_in_shift >= CALLS_PER_SHIFT && roster->members) {
        roster->calls_in_shift = 0;
        spry_roster_replace(roster, roster->next_relieved++ % roster->members, now);
    }
}

static void see_guests_out(SpryRoster *roster, SpryTime now) {
    while (roster->guests.head) {
        SpryCandidate *oldest = roster->guests.head->data;
        bool must_make_room = roster->members + roster->guests.length > roster->most
                              && (!oldest->is_awaited || now >= oldest->wanted_at + SPRY_SECOND);
        if (!must_make_room && now < oldest->wanted_at + LONGEST_VISIT)
            return;
        end_visit(roster, oldest);
        roster->dismiss(oldest);
    }
}

void spry_roster_review(SpryRoster *roster, unsigned load, SpryTime now) {
    if (roster->members == roster->all->len && roster->members <= SMALL_FLEET)
        return;
    roster->peak_load = MAX(roster->peak_load, load);
    for (guint needed = members_for(roster, load); roster->members < needed;)
        end_visit(roster, spry_roster_at(roster, roster->members++));
    if (now >= roster->review_at) {
        change_shift(roster, now);
        roster->review_at = now + REVIEW_INTERVAL;
        roster->peak_load = load;
    }
    see_guests_out(roster, now);
}

void spry_roster_on_wanted(SpryRoster *roster, SpryCandidate *candidate, bool takes_call, SpryTime now) {
    if (candidate->index < roster->members) {
        roster->calls_in_shift += takes_call;
        return;
    }
    end_visit(roster, candidate);
    candidate->visit.data = candidate;
    candidate->wanted_at = now;
    candidate->is_awaited = !takes_call;
    g_queue_push_tail_link(&roster->guests, &candidate->visit);
}
