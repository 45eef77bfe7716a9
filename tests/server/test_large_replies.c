/* A reply takes over the memory of large arguments, and of nothing that a handler may change. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include <spry/codec.h>
#include <sys/socket.h>

enum {
    LARGE = 300000,
};

static const SpryClientOptions wires[] = {
    { .transport = SPRY_TRANSPORT_FRAMED },
    { .transport = SPRY_TRANSPORT_FRAMED, .protocol = SPRY_PROTOCOL_COMPACT },
    { .transport = SPRY_TRANSPORT_UNFRAMED },
    { .transport = SPRY_TRANSPORT_HEADER },
    { .transport = SPRY_TRANSPORT_HEADER, .zlib = true },
    { .transport = SPRY_TRANSPORT_HTTP },
    { .transport = SPRY_TRANSPORT_HTTP, .protocol = SPRY_PROTOCOL_JSON },
};

static SpryBytes letters(SpryArena *arena, size_t len) {
    uint8_t *data = spry_arena_alloc(arena, len, 1);
    for (size_t i = 0; i < len; i++)
        data[i] = (uint8_t)('a' + (i + i / 1021 + len) % 26);
    return (SpryBytes){ data, len };
}

static void assert_echoes(SpryClient *client, size_t len) {
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    SpryBytes sent = letters(arena, len), received;
    assert_ok(probe_echo(client, NULL, sent, arena, &received, &error), error);
    ck_assert(received.len == len && memcmp(received.data, sent.data, len) == 0);
}

static Fixture *serve_echo(void (*echo)(SpryCall *call, SpryBytes data)) {
    Fixture *fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ProbeHandlers handlers = fixture_handlers;
    handlers.echo = echo;
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, fixture), NULL));
    fixture_start(fixture);
    return fixture;
}

START_TEST(large_values_come_back_whole_on_every_wire) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client =
        fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.transport = wires[_i].transport, .protocol = wires[_i].protocol,
                                                     .zlib = wires[_i].zlib));
    static const size_t lens[] = { 40000, 9000, 9000, 10, 1200000, 5000, 100000 };
    for (size_t i = 0; i < G_N_ELEMENTS(lens); i++)
        assert_echoes(client, lens[i]);

    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    const Item items[] = {
        { .name = { (const char *)letters(arena, 50000).data, 50000 } },
        { .name = SPRY_STR("short"), .blob = letters(arena, LARGE), .has_blob = true },
        { .name = { (const char *)letters(arena, 140000).data, 140000 }, .id = 7 },
    };
    Batch sent = { .items = { items, G_N_ELEMENTS(items) } }, received;
    assert_ok(probe_mirror(client, NULL, &sent, arena, &received, &error), error);
    ck_assert(batch_equal(&received, &sent));
}
END_TEST

/* What the library knows of these lies in the arena's blocks, beside a value that a reply could take over. */
START_TEST(unknown_fields_and_a_large_map_come_back_beside_a_large_value) {
    g_autoptr(Fixture) fixture = SERVE();
    g_autoptr(SpryClient) client = fixture_client(fixture, &SPRY_CLIENT_OPTIONS(.protocol = wires[_i].protocol));
    g_autoptr(SpryArena) arena = spry_arena_new();
    g_autoptr(GError) error = NULL;
    static const uint8_t newer[] = { SPRY_WIRE_I16, 0, 99, 1, 2, SPRY_WIRE_STOP };
    Item item;
    ck_assert(
        spry_decode(&item_type, (SpryBytes){ newer, sizeof newer }, SPRY_PROTOCOL_BINARY, arena, &item, NULL, NULL));
    item.name = (SpryStr){ (const char *)letters(arena, 50000).data, 50000 };
    for (int32_t i = 0; i < 200; i++)
        ck_assert(spry_str_i32_map_put(&item.counts, spry_str_printf(arena, "%d", i), i, arena));

    Batch sent = { .items = { &item, 1 } }, received;
    assert_ok(probe_mirror(client, NULL, &sent, arena, &received, &error), error);
    ck_assert(batch_equal(&received, &sent));
    item._unknown = 0;
    ck_assert(!batch_equal(&received, &sent));
}
END_TEST

static void reply_and_wipe(SpryCall *call, SpryBytes data) {
    uint8_t *copy = memcpy(spry_arena_alloc(spry_call_arena(call), data.len, 1), data.data, data.len);
    probe_echo_reply(call, (SpryBytes){ copy, data.len });
    memset(copy, 0, data.len);
}

START_TEST(handler_may_change_its_own_memory_once_it_has_answered) {
    g_autoptr(Fixture) fixture = serve_echo(reply_and_wipe);
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    assert_echoes(client, LARGE);
}
END_TEST

static void reply_and_shut_down(SpryCall *call, SpryBytes data) {
    probe_echo_reply(call, data);
    spry_shutdown(20000, NULL);
}

START_TEST(reply_leaves_while_its_handler_runs_the_shutdown) {
    g_autoptr(Fixture) fixture = serve_echo(reply_and_shut_down);
    Peer peer = peer_connect(fixture->port);
    peer_send_echo(peer, 1, LARGE);
    Message reply = peer_receive(peer);
    ck_assert_int_eq(reply.type, REPLY);
    ck_assert_uint_eq(reply.len, LARGE + 8);
    peer_close(peer);
    g_autoptr(GError) error = NULL;
    assert_ok(spry_shutdown_wait(&error), error);
}
END_TEST

/* It is larger than what the kernel takes for a peer that does not read. */
START_TEST(lent_bytes_count_once_until_they_have_left) {
    const size_t len = 20 << 20;
    g_autoptr(Fixture) fixture = SERVE();
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_echo(peer, 1, len);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, MSG_PEEK), 1);
    for (uint64_t held; (held = fixture_buffered(fixture)) < len || held > len + len / 8;)
        sched_yield();
    peer_expect_reply(peer, "echo", 1);
    while (fixture_buffered(fixture))
        sched_yield();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, large_values_come_back_whole_on_every_wire, 0, G_N_ELEMENTS(wires));
    tcase_add_loop_test(tests, unknown_fields_and_a_large_map_come_back_beside_a_large_value, 0, 2);
    tcase_add_test(tests, handler_may_change_its_own_memory_once_it_has_answered);
    tcase_add_test(tests, reply_leaves_while_its_handler_runs_the_shutdown);
    tcase_add_test(tests, lent_bytes_count_once_until_they_have_left);
}
