/* Policy: which of a server's connections takes a call, so that it does not wait behind a slower one.
 *
 * Except over THeader, replies come in order, so a connection is a lane in which nothing overtakes. A call gets a lane
 * to itself unless its kind is known to be quick: quick calls share a few, because batches are what makes them cheap.
 * When no lane is clear, a call waits a moment for a new one. When there can be no more, it goes where it is expected
 * to lose least. */
#ifndef SPRY_CLIENT_POLICY_LANES_H
#define SPRY_CLIENT_POLICY_LANES_H

#include "base/clock.h"

/* The least time for which a call waits for a new lane. */
#define SPRY_LANE_PATIENCE (20 * SPRY_MS)

/* A call, as the lanes read it. */
typedef struct {
    uintptr_t kind;
    unsigned strand; /* It follows the oneways of the same one, ... */
    bool is_oneway;
    const void *followed; /* ... except to this server, which has run them. */
    SpryTime deadline;
} SpryTraffic;

/* Calls of one method are alike, unless their timeouts are far apart. `method` points to at least 16 bytes. */
static inline uintptr_t spry_traffic_kind(const void *method, uint32_t timeout_ms) {
    return (uintptr_t)method + (g_bit_storage(timeout_ms) - 1) / 2;
}

/* What one kind of call takes on one server. It starts as all zero. */
typedef struct {
    SpryTime latency, fastest; /* Of those that nothing held up. */
    SpryTime gap;              /* From one reply to the next. */
    SpryTime replied_at;
    unsigned latencies, gaps; /* How many each mean stands for. */
    bool jams;                /* A lane that was full of them has run late. */
} SpryProfile;

/* It starts as all zero. */
typedef struct {
    unsigned calls, slow_calls; /* Without oneways. */
    SpryTime moved_at;          /* Its last reply, or when it was last without a call. */
    SpryTime due_at;            /* When its calls should have ended. */
    const SpryProfile *last;    /* Of its last call. */
    SpryTime oneway_at;         /* When it last took one. */
} SpryLane;

/* A call in a lane. */
typedef struct {
    SpryProfile *profile;
    bool is_slow;
} SpryPassage;

/* A server's lanes as a whole. */
typedef struct {
    bool is_ordered;
    unsigned eager;      /* So many are opened as soon as the others are busy, and quick calls keep to so many. */
    SpryTime round_trip; /* The least that connecting has taken, ... */
    SpryTime open_time;  /* ... and with the handshakes. */
} SpryRoad;

SpryPassage spry_lane_enter(SpryLane *lane, const SpryRoad *road, SpryProfile *profile, SpryTime deadline,
                            SpryTime now);

static inline void spry_lane_on_oneway(SpryLane *lane, SpryTime now) {
    lane->oneway_at = now;
}

/* One of the next two may come before this. */
static inline void spry_lane_leave(SpryLane *lane, SpryPassage passage) {
    lane->calls--;
    lane->slow_calls -= passage.is_slow;
}

void spry_lane_on_reply(SpryLane *lane, SpryPassage passage, SpryTime sent_at, SpryTime now);
void spry_lane_on_abandon(SpryPassage passage, SpryTime sent_at, SpryTime now);

/* Whether a call simply joins the lane that has just taken another. Deep in a pipeline, one search serves a few. */
static inline bool spry_lane_takes_more(const SpryLane *lane, const SpryProfile *profile) {
    const unsigned run = 8;
    return lane->last == profile && !lane->slow_calls && lane->calls > run && lane->calls % run;
}

/* One choice. The caller sets the first group, zeroes the rest, and offers the lanes that have room, oldest first. So
 * the youngest fall idle when the load does. */
typedef struct {
    const SpryRoad *road;
    const SpryTraffic *call;
    const SpryProfile *profile;
    SpryTime now;

    unsigned clear, taken, with_oneways; /* How many of those offered. */
    struct SpryLaneOffer {
        void *link;
        unsigned load;
        SpryTime delay;
        SpryTime oneway_at; /* Of one that may still be running, or 0. */
    } best_clear, best_alike, least_bad;
} SpryLaneSearch;

/* `has_oneway` if the server may still be running one. Returns whether to go on. */
bool spry_lane_search_offer(SpryLaneSearch *search, const SpryLane *lane, bool has_oneway, void *link);

/* Whether `best_clear` is the choice whatever the supply, which then need not be counted. */
static inline bool spry_lane_search_is_settled(const SpryLaneSearch *search) {
    unsigned eager = search->road->eager;
    return search->best_clear.link && !search->call->is_oneway && search->taken < eager
           && (!search->best_clear.load || search->clear == eager);
}

typedef struct {
    unsigned working, bound; /* How many lanes there are, and may be. */
    bool can_grow;           /* Now, or once the one that is connecting has opened. */
    SpryTime waiting_since;  /* The call, or that lane if it has waited longer. */
} SpryLaneSupply;

typedef struct {
    void *link; /* NULL if the call must wait. */
    bool wants_link;
    bool is_pinned; /* It waits for the lane of its oneway, while other calls may well find one. */
} SpryLaneChoice;

SpryLaneChoice spry_lane_search_end(const SpryLaneSearch *search, const SpryLaneSupply *supply);

/* For a call that follows a oneway into a lane whose oldest call was sent at `oldest_at`. Whether the lane is so jammed
 * that the call had better wait until the oneway is known to have run, and then take another. */
bool spry_lane_is_jammed(const SpryLane *lane, SpryTime oldest_at, SpryProfile *profile, SpryTime deadline,
                         SpryTime now);

#endif
