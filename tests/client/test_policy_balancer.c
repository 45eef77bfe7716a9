/* Which server gets a call, among servers that the test makes up and on a clock that it supplies. */
#include "client/policy/balancer.h"
#include "tests/support/suite.h"

#define AT(ms) ((1000 + (ms)) * SPRY_MS)

enum {
    SERVERS = 3,
    NONE = -1,
};

typedef struct {
    SpryCandidate candidate;
    bool has_room, wants_link;
} Server;

typedef struct {
    Server servers[SERVERS];
    SpryBalancer balancer;
    int connect_to; /* By the last choice, ... */
    bool holds_out; /* ... as is this. */
} Fleet;

static SpryVacancy find_vacancy(const SpryCandidate *candidate, const SpryDemand *demand G_GNUC_UNUSED) {
    Server *server = (Server *)candidate;
    return (SpryVacancy){ server->has_room ? server : NULL, .wants_link = server->wants_link };
}

static Fleet *fleet_new(void) {
    Fleet *fleet = g_new0(Fleet, 1);
    spry_balancer_init(&fleet->balancer, find_vacancy, NULL, 0, 0);
    for (unsigned i = 0; i < SERVERS; i++) {
        spry_balancer_add(&fleet->balancer, &fleet->servers[i].candidate, (SpryStr){ &"abc"[i], 1 }, AT(0));
        fleet->servers[i].has_room = true;
    }
    return fleet;
}

static void fleet_free(Fleet *fleet) {
    spry_balancer_clear(&fleet->balancer);
    g_free(fleet);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

static int index_of(const Fleet *fleet, const SpryCandidate *candidate) {
    return candidate ? (int)((const Server *)candidate - fleet->servers) : NONE;
}

static int choose(Fleet *fleet, SpryDemand demand, SpryTime now) {
    spry_balancer_begin_round(&fleet->balancer, 1, now);
    SpryChoice choice = spry_balancer_choose(&fleet->balancer, &demand, now);
    ck_assert(choice.link == choice.send_to);
    fleet->connect_to = index_of(fleet, choice.connect_to);
    fleet->holds_out = choice.holds_out;
    return index_of(fleet, choice.send_to);
}

/* Sends calls that never end. */
static void send_calls(Fleet *fleet, int count, SpryTime now) {
    while (count--)
        fleet->servers[choose(fleet, (SpryDemand){ 0 }, now)].candidate.in_flight++;
}

static void expect_in_flight(const Fleet *fleet, const unsigned wanted[SERVERS]) {
    for (int i = 0; i < SERVERS; i++)
        ck_assert_uint_eq(fleet->servers[i].candidate.in_flight, wanted[i]);
}

START_TEST(idle_servers_get_calls_in_rotation) {
    g_autoptr(Fleet) fleet = fleet_new();
    for (int lap = 0; lap < 30; lap++) {
        int chosen[SERVERS];
        for (int i = 0; i < SERVERS; i++)
            chosen[i] = choose(fleet, (SpryDemand){ 0 }, AT(lap));
        for (int i = 0; i < SERVERS; i++)
            ck_assert(chosen[i] != NONE && chosen[i] != chosen[(i + 1) % SERVERS]);
    }
}
END_TEST

START_TEST(call_goes_to_the_least_loaded_server_in_service) {
    g_autoptr(Fleet) fleet = fleet_new();
    fleet->servers[0].candidate.in_flight = 10;
    fleet->servers[2].candidate.is_in_service = false;
    send_calls(fleet, 14, AT(0));
    expect_in_flight(fleet, (unsigned[]){ 12, 12, 0 });
}
END_TEST

START_TEST(better_server_gets_a_connection_and_holds_no_call_up) {
    g_autoptr(Fleet) fleet = fleet_new();
    fleet->servers[0].candidate.in_flight = 1;
    fleet->servers[1].candidate.in_flight = 2;
    fleet->servers[2].has_room = false;
    fleet->servers[1].wants_link = fleet->servers[2].wants_link = true;
    for (int i = 0; i < 2 * SERVERS; i++) {
        fleet->servers[2].wants_link = i < SERVERS;
        ck_assert_int_eq(choose(fleet, (SpryDemand){ 0 }, AT(0)), 0);
        ck_assert_int_eq(fleet->connect_to, i < SERVERS ? 2 : NONE);
    }
}
END_TEST

START_TEST(ejected_server_gets_nothing_and_then_one_probe) {
    g_autoptr(Fleet) fleet = fleet_new();
    spry_health_observe(&fleet->servers[1].candidate.health, SPRY_HEALTH_FAILED, AT(0));
    send_calls(fleet, 10, AT(49));
    expect_in_flight(fleet, (unsigned[]){ 5, 0, 5 });
    send_calls(fleet, 11, AT(100));
    expect_in_flight(fleet, (unsigned[]){ 10, 1, 10 });
    spry_health_on_reply(&fleet->servers[1].candidate.health, AT(101));
    send_calls(fleet, 9, AT(6000));
    expect_in_flight(fleet, (unsigned[]){ 10, 10, 10 });
}
END_TEST

START_TEST(with_all_ejected_calls_wait_only_for_the_first_last_resort) {
    g_autoptr(Fleet) fleet = fleet_new();
    for (int i = 0; i < SERVERS; i++)
        spry_health_observe(&fleet->servers[i].candidate.health, SPRY_HEALTH_FAILED, AT(0));
    ck_assert_int_eq(choose(fleet, (SpryDemand){ 0 }, AT(0)), NONE);
    SpryTime due = spry_balancer_next_round(&fleet->balancer, AT(0));
    ck_assert_int_le(due, AT(50));
    ck_assert_int_eq(choose(fleet, (SpryDemand){ 0 }, due - 1), NONE);
    ck_assert_int_ne(choose(fleet, (SpryDemand){ 0 }, due), NONE);
}
END_TEST

START_TEST(retry_waits_a_moment_for_an_untried_server) {
    g_autoptr(Fleet) fleet = fleet_new();
    SpryServerSet tried = { 2, { fleet->servers[0].candidate.id, fleet->servers[1].candidate.id } };
    SpryDemand retry = { .tried = &tried, .waiting_since = AT(0) };
    fleet->servers[2].candidate.in_flight = 100;
    ck_assert_int_eq(choose(fleet, retry, AT(0)), 2);
    fleet->servers[2].has_room = false;
    ck_assert_int_eq(choose(fleet, retry, AT(249)), NONE);
    ck_assert_int_ne(choose(fleet, retry, AT(250)), NONE);
}
END_TEST

START_TEST(excluded_server_is_never_chosen) {
    g_autoptr(Fleet) fleet = fleet_new();
    fleet->servers[1].has_room = fleet->servers[2].has_room = false;
    ck_assert_int_eq(choose(fleet, (SpryDemand){ .excluded = fleet->servers[0].candidate.id }, AT(60000)), NONE);
}
END_TEST

START_TEST(call_waits_a_moment_for_a_busy_server_rather_than_take_a_slow_one) {
    g_autoptr(Fleet) fleet = fleet_new();
    for (int i = 0; i < SERVERS; i++) {
        fleet->servers[i].candidate.pace.mean = (i ? 5 : 400) * SPRY_MS;
        fleet->servers[i].candidate.in_flight = 1;
        fleet->servers[i].has_room = !i;
    }
    ck_assert_int_eq(choose(fleet, (SpryDemand){ .waiting_since = AT(0) }, AT(99)), NONE);
    ck_assert_int_eq(choose(fleet, (SpryDemand){ .waiting_since = AT(0) }, AT(100)), 0);
}
END_TEST

START_TEST(key_waits_a_moment_for_its_server_and_holds_no_other_call_up) {
    g_autoptr(Fleet) fleet = fleet_new();
    SpryDemand keyed = { .key_hash = 1, .waiting_since = AT(0) };
    int owner = choose(fleet, keyed, AT(0));
    fleet->servers[owner].has_room = false;
    fleet->servers[owner].wants_link = true;
    ck_assert_int_eq(choose(fleet, keyed, AT(249)), NONE);
    ck_assert(fleet->holds_out && fleet->connect_to == owner);
    ck_assert_int_ne(choose(fleet, keyed, AT(250)), NONE);
}
END_TEST

START_TEST(key_waits_for_the_names_to_be_looked_up) {
    g_autoptr(Fleet) fleet = fleet_new();
    fleet->balancer.unresolved = 1;
    SpryDemand keyed = { .key_hash = 1, .waiting_since = AT(0) };
    ck_assert_int_eq(choose(fleet, keyed, AT(249)), NONE);
    ck_assert_int_ne(choose(fleet, keyed, AT(250)), NONE);
}
END_TEST

/* Clients of different releases must agree. */
START_TEST(keys_stay_where_they_are) {
    g_autoptr(Fleet) fleet = fleet_new();
    char owners[33] = "";
    for (uint8_t key = 0; key < 32; key++) {
        SpryDemand demand = { .key_hash = spry_ring_hash((SpryBytes){ &key, 1 }) };
        owners[key] = (char)('a' + choose(fleet, demand, AT(0)));
    }
    ck_assert_str_eq(owners, "cacbccabcabbaccababcbccbbaccaaab");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, call_waits_a_moment_for_a_busy_server_rather_than_take_a_slow_one);
    tcase_add_test(tests, key_waits_a_moment_for_its_server_and_holds_no_other_call_up);
    tcase_add_test(tests, key_waits_for_the_names_to_be_looked_up);
    tcase_add_test(tests, keys_stay_where_they_are);
    tcase_add_test(tests, idle_servers_get_calls_in_rotation);
    tcase_add_test(tests, call_goes_to_the_least_loaded_server_in_service);
    tcase_add_test(tests, better_server_gets_a_connection_and_holds_no_call_up);
    tcase_add_test(tests, ejected_server_gets_nothing_and_then_one_probe);
    tcase_add_test(tests, with_all_ejected_calls_wait_only_for_the_first_last_resort);
    tcase_add_test(tests, retry_waits_a_moment_for_an_untried_server);
    tcase_add_test(tests, excluded_server_is_never_chosen);
}
