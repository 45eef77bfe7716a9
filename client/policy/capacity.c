#include "client/policy/capacity.h"

#define PATIENCE (100 * SPRY_MS)
#define LEAST_PATIENCE (10 * SPRY_MS)
#define MOST_PATIENCE SPRY_SECOND
#define FIRST_LIMIT_TIME SPRY_SECOND
#define LONGEST_LIMIT_TIME (60 * SPRY_SECOND)

enum {
    TRUST = 10,           /* How much longer to wait where the server has shown that it has room. */
    SIGHTINGS_NEEDED = 2, /* A slow call may end just then by chance. */
};

static void sight_limit(SpryTurns *turns, unsigned limit, SpryTime now) {
    turns->limit = limit;
    turns->served = MIN(turns->served, limit);
    if (++turns->sightings >= SIGHTINGS_NEEDED)
        turns->limit_ends_at =
            now + MIN(FIRST_LIMIT_TIME << MIN(turns->sightings - SIGHTINGS_NEEDED, 10U), LONGEST_LIMIT_TIME);
}

unsigned spry_turns_limit(const SpryTurns *turns, SpryTime now) {
    return now < turns->limit_ends_at ? turns->limit : UINT_MAX;
}

void spry_turns_on_turned_away(SpryTurns *turns, unsigned served, SpryTime now) {
    sight_limit(turns, served, now);
}

void spry_turns_on_first_reply(SpryTurns *turns, const SprySeat *seat, unsigned older, SpryTime now) {
    bool took_a_turn = turns->vacated_at > seat->asked_at && now - turns->vacated_at <= PATIENCE + turns->reply_time;
    turns->reply_time = now - (took_a_turn ? turns->vacated_at : seat->asked_at);
    if (took_a_turn) {
        turns->vacated_at = turns->yielded_at = 0;
        sight_limit(turns, older + 1, now);
    } else if (older >= turns->limit) {
        turns->sightings = 0;
        turns->limit_ends_at = 0;
    }
    turns->served = MAX(turns->served, older + 1);
}

/* One that has calls and no reply is waiting itself. One that follows a oneway goes last, as calls must wait for it. */
static int choose_yielding(const SprySeat *seats, unsigned count) {
    int best = -1;
    uint64_t best_rank = UINT64_MAX;
    for (unsigned i = 0; i < count; i++) {
        uint64_t rank = (uint64_t)seats[i].is_pinned << 32 | seats[i].load;
        if (seats[i].is_working && (seats[i].answered_at || !seats[i].load) && rank < best_rank) {
            best = (int)i;
            best_rank = rank;
        }
    }
    return best;
}

/* Equal calls on a sound server end together, so the wait counts from the other connection's first reply. */
static SpryTime overdue_at(const SpryTurns *turns, const SprySeat *seat, unsigned older, const SprySeat *yielding) {
    SpryTime patience = MIN(PATIENCE + turns->reply_time, MOST_PATIENCE) * (older < turns->served ? TRUST : 1);
    SpryTime since = MAX(MAX(seat->asked_at, turns->yielded_at), turns->sightings ? 0 : yielding->answered_at);
    return since + MAX(MIN(patience, seat->timeout / 4), LEAST_PATIENCE);
}

/* A full backlog ignores a connection, which the kernel would try again only after a second. */
static SpryTurnsDecision review_dial(SpryTurns *turns, const SprySeat *seats, unsigned last, SpryTime now) {
    const SprySeat *seat = &seats[last];
    if (!seat->dialled_at || !seat->ahead)
        return (SpryTurnsDecision){ -1, SPRY_NEVER };
    SpryTime due = seat->dialled_at + PATIENCE + 3 * turns->dial_time;
    if (now < due)
        return (SpryTurnsDecision){ -1, due };
    sight_limit(turns, seat->ahead, now);
    return (SpryTurnsDecision){ (int)last, now };
}

SpryTurnsDecision spry_turns_review(SpryTurns *turns, const SprySeat *seats, unsigned count, SpryTime now) {
    SpryTurnsDecision decision = review_dial(turns, seats, count - 1, now);
    for (unsigned i = 1; i < count && decision.yielding < 0; i++) {
        int yielding = seats[i].asked_at && !seats[i].answered_at ? choose_yielding(seats, i) : -1;
        if (yielding < 0)
            continue;
        SpryTime due = overdue_at(turns, &seats[i], i, &seats[yielding]);
        if (now >= due) {
            turns->yielded_at = now;
            decision.yielding = yielding;
        }
        decision.again_at = MIN(decision.again_at, due);
    }
    return decision;
}
