/* Seeded traffic through the lanes to a server that answers each connection in order, on a clock that the test
 * supplies.
 */
#include "client/policy/capacity.h"
#include "client/policy/lanes.h"
#include "tests/support/suite.h"

#define US INT64_C(1000)
#define TICK (250 * US)
#define START SPRY_SECOND

enum {
    EAGER = 4,
    MOST = 128,
    MAX_STREAMS = 3,
};

/* Calls at random times, from `from_s` until `until_s`. Streams of one `method` look alike to the client. */
typedef struct {
    unsigned method, per_second;
    SpryTime takes;
    unsigned from_s, until_s;
    unsigned made, delayed; /* From the stream's third second on. */
} Stream;

typedef struct {
    Stream *stream;
    SpryTime made_at, sent_at;
    SpryPassage passage;
} Call;

typedef struct {
    SpryLane lane;
    SpryLinkUsage usage;
    GQueue calls;
} Link;

typedef struct {
    SpryTime now, dialled_at; /* That is 0 unless a link is connecting. */
    SpryRoad road;
    SpryCapacity capacity;
    SpryProfile profiles[MAX_STREAMS];
    Link *links[MOST];
    unsigned count, peak;
    GQueue waiting;
} World;

static bool is_counted(const Call *call) {
    return call->made_at >= START + (call->stream->from_s + 2) * SPRY_SECOND;
}

static void answer(World *world, unsigned index) {
    Link *link = world->links[index];
    g_assert(link);
    for (Call *call; (call = g_queue_peek_head(&link->calls)) && world->now >= call->sent_at + call->stream->takes;) {
        if (!link->usage.answered_at)
            spry_capacity_on_first_reply(&world->capacity, &link->usage, index, world->now);
        link->usage.answered_at = link->usage.used_at = world->now;
        spry_lane_on_reply(&link->lane, call->passage, call->sent_at, world->now);
        spry_lane_leave(&link->lane, call->passage);
        call->stream->made += is_counted(call);
        call->stream->delayed +=
            is_counted(call) && world->now - call->made_at > 2 * call->stream->takes + 25 * SPRY_MS;
        g_free(g_queue_pop_head(&link->calls));
    }
}

static bool send_first(World *world) {
    Call *call = g_queue_peek_head(&world->waiting);
    SpryProfile *profile = &world->profiles[call->stream->method];
    SpryTraffic traffic = { .deadline = call->made_at + 30 * SPRY_SECOND };
    SpryLaneSearch search = { .road = &world->road, .call = &traffic, .profile = profile, .now = world->now };
    for (unsigned i = 0;
         i < world->count && spry_lane_search_offer(&search, &world->links[i]->lane, false, world->links[i]);)
        i++;
    unsigned bound =
        spry_capacity_bound(&world->capacity, &(SpryCapacityBounds){ EAGER, MOST, world->count, 65536 }, world->count);
    SpryLaneChoice choice =
        spry_lane_search_end(&search, &(SpryLaneSupply){ world->count, bound, world->count < bound, call->made_at });
    if (spry_lane_search_is_settled(&search) && (choice.link != search.best_clear.link || choice.wants_link))
        ck_abort_msg("the supply has changed a settled choice");
    if (choice.wants_link && !world->dialled_at)
        world->dialled_at = world->now;
    Link *link = choice.link;
    if (link) {
        call->sent_at = world->now;
        call->passage = spry_lane_enter(&link->lane, &world->road, profile, traffic.deadline, world->now);
        g_queue_push_tail(&link->calls, g_queue_pop_head(&world->waiting));
    }
    return link != NULL;
}

static void close_surplus(World *world) {
    SpryLinkUsage usages[MOST];
    for (unsigned i = 0; i < world->count; i++) {
        usages[i] = world->links[i]->usage;
        usages[i].load = world->links[i]->lane.calls;
    }
    int surplus = spry_capacity_find_surplus(usages, world->count, world->now).yielding;
    if (surplus < 0)
        return;
    g_free(world->links[surplus]);
    for (unsigned i = (unsigned)surplus + 1; i < world->count; i++)
        world->links[i - 1] = world->links[i];
    world->count--;
}

static void arrive(World *world, Stream *stream, GRand *dice) {
    SpryTime second = (world->now - START) / SPRY_SECOND;
    if (second < stream->from_s || second >= stream->until_s)
        return;
    unsigned ticks = SPRY_SECOND / TICK;
    for (unsigned due = (stream->per_second + g_rand_int(dice) % ticks) / ticks; due; due--)
        g_queue_push_tail(&world->waiting, g_memdup2(&(Call){ .stream = stream, .made_at = world->now }, sizeof(Call)));
}

typedef struct {
    unsigned peak, last; /* The most links, and how many there were at `seconds`. */
} Outcome;

static Outcome play(Stream *streams, size_t count, unsigned seconds, guint32 seed) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    World world = { .road = { true, EAGER, 50 * US, TICK } };
    for (world.now = START; world.now < START + seconds * SPRY_SECOND; world.now += TICK) {
        if (world.dialled_at) {
            Link opened = { .usage = { .is_working = true, .used_at = world.now } };
            world.links[world.count++] = g_memdup2(&opened, sizeof opened);
            world.peak = MAX(world.peak, world.count);
            world.dialled_at = 0;
        }
        for (unsigned i = 0; i < world.count; i++)
            answer(&world, i);
        for (size_t i = 0; i < count; i++)
            arrive(&world, &streams[i], dice);
        while (world.waiting.head && send_first(&world))
            continue;
        if (world.now % (10 * SPRY_MS) == 0)
            close_surplus(&world);
    }
    for (unsigned i = 0; i < world.count; i++) {
        g_queue_clear_full(&world.links[i]->calls, g_free);
        g_free(world.links[i]);
    }
    g_queue_clear_full(&world.waiting, g_free);
    return (Outcome){ world.peak, world.count };
}

static void expect_undelayed(const Stream *stream) {
    ck_assert_uint_gt(stream->made, 0);
    ck_assert_msg(stream->delayed <= stream->made / 1000, "%u of %u were delayed", stream->delayed, stream->made);
}

/* With one method, nothing tells the slow calls from the others until they are late. */
START_TEST(slow_calls_hold_up_no_others) {
    g_autoptr(GRand) dice = g_rand_new_with_seed((guint32)_i);
    Stream streams[] = {
        { 0, (unsigned)g_rand_int_range(dice, 100, 3000), g_rand_int_range(dice, 2, 12) * SPRY_MS, 0, 8, 0, 0 },
        { (unsigned)_i % 2, (unsigned)g_rand_int_range(dice, 1, 10), g_rand_int_range(dice, 200, 3000) * SPRY_MS, 0, 8,
          0, 0 },
    };
    play(streams, 2, 8, (guint32)_i);
    expect_undelayed(&streams[0]);
}
END_TEST

START_TEST(any_number_of_slow_calls_leave_lanes_for_quick_ones) {
    Stream streams[] = {
        { 0, 300U << 2 * _i, SPRY_SECOND, 0, 6, 0, 0 },
        { 1, 500, 200 * US, 0, 6, 0, 0 },
        { 2, 50, 20 * SPRY_MS, 3, 6, 0, 0 },
    };
    ck_assert_uint_le(play(streams, 3, 6, 1).peak, MOST);
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        expect_undelayed(&streams[i]);
}
END_TEST

START_TEST(quick_calls_keep_to_a_few_lanes) {
    Stream streams[] = { { 0, 20000, _i ? 3 * SPRY_MS : 300 * US, 0, 7, 0, 0 }, { 1, 20000, 300 * US, 0, 7, 0, 0 } };
    ck_assert_uint_le(play(streams, 2, 7, 1).last, 2 * EAGER);
}
END_TEST

START_TEST(surplus_closes_under_a_lighter_load) {
    Stream streams[] = { { 0, 500, 100 * SPRY_MS, 0, 3, 0, 0 }, { 0, 5, 100 * SPRY_MS, 0, 12, 0, 0 } };
    Outcome outcome = play(streams, 2, 12, 1);
    ck_assert_uint_ge(outcome.peak, 50);
    ck_assert_uint_le(outcome.last, 5);
}
END_TEST

START_TEST(call_waits_for_a_distant_lane_only_if_it_stands_to_lose_more) {
    SpryRoad road = { true, EAGER, 50 * SPRY_MS, 150 * SPRY_MS };
    SpryProfile ahead = { .latency = _i ? 3 * SPRY_SECOND : 100 * SPRY_MS, .latencies = 1 }, own = { 0 };
    SpryLane lane = { 0 };
    SpryTraffic call = { .deadline = SPRY_NEVER };
    spry_lane_enter(&lane, &road, &ahead, SPRY_NEVER, START);
    SpryLaneSearch search = { .road = &road, .call = &call, .profile = &own, .now = START };
    spry_lane_search_offer(&search, &lane, false, &lane);
    SpryLaneChoice choice = spry_lane_search_end(&search, &(SpryLaneSupply){ 1, EAGER, true, START });
    ck_assert_ptr_eq(choice.link, _i ? NULL : &lane);
}
END_TEST

/* Of six lanes, the first `_i` have oneways, and the second has had its own for longest. */
START_TEST(oneways_of_other_strands_spread_but_leave_lanes_for_calls) {
    SpryRoad road = { true, EAGER, 50 * US, TICK };
    SpryLane lanes[6] = { 0 };
    SpryTraffic oneway = { .is_oneway = true, .deadline = SPRY_NEVER };
    SpryLaneSearch search = { .road = &road, .call = &oneway, .profile = &(SpryProfile){ 0 }, .now = START };
    for (int i = 0; i < 6; i++) {
        spry_lane_on_oneway(&lanes[i], i == 1 ? START - 1 : START);
        ck_assert(spry_lane_search_offer(&search, &lanes[i], i < _i, &lanes[i]));
    }
    SpryLaneChoice choice = spry_lane_search_end(&search, &(SpryLaneSupply){ 6, 6, false, START });
    ck_assert_ptr_eq(choice.link, &lanes[_i < 4 ? _i : 1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, oneways_of_other_strands_spread_but_leave_lanes_for_calls, 0, 6);
    tcase_add_loop_test(tests, slow_calls_hold_up_no_others, 0, 20);
    tcase_add_loop_test(tests, any_number_of_slow_calls_leave_lanes_for_quick_ones, 0, 4);
    tcase_add_loop_test(tests, quick_calls_keep_to_a_few_lanes, 0, 2);
    tcase_add_test(tests, surplus_closes_under_a_lighter_load);
    tcase_add_loop_test(tests, call_waits_for_a_distant_lane_only_if_it_stands_to_lose_more, 0, 2);
}
