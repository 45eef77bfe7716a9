#include "tests/sessions/table_server.h"

Latch connections_opened = LATCH, connections_closed = LATCH;

typedef struct {
    atomic_int cursor;
    _Atomic(const char *) keyspace; /* "shop", or "other" for any other name. */
} State;

static State *state_of(const SpryCall *call) {
    return spry_connection_data(spry_call_connection(call));
}

static bool on_open(SpryConnection *connection, void *data G_GNUC_UNUSED) {
    State *state = g_new0(State, 1);
    state->keyspace = "";
    latch_open(&connections_opened);
    return spry_connection_set_data(connection, state, g_free);
}

static void on_close(SpryConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    latch_open(&connections_closed);
}

static void seek(SpryCall *call, int32_t row) {
    state_of(call)->cursor = row;
    table_seek_reply(call);
}

static void skip(SpryCall *call, int32_t rows) {
    state_of(call)->cursor += rows;
}

static void next(SpryCall *call) {
    table_next_reply(call, state_of(call)->cursor++);
}

static void set_keyspace(SpryCall *call, SpryStr name) {
    state_of(call)->keyspace = g_str_equal(name.data, "shop") ? "shop" : "other";
    table_set_keyspace_reply(call);
}

static void keyspace(SpryCall *call) {
    table_keyspace_reply(call, spry_str(state_of(call)->keyspace));
}

static void port(SpryCall *call) {
    table_port_reply(call, ((Fixture *)spry_call_data(call))->port);
}

static void hold(SpryCall *call) {
    Fixture *fixture = spry_call_data(call);
    latch_open(&fixture->started);
    latch_wait(&fixture->release);
    table_hold_reply(call);
}

Fixture *serve_table(SpryServerOptions options) {
    static const TableHandlers handlers = { seek, skip, next, set_keyspace, keyspace, port, hold };
    options.on_open = on_open;
    options.on_close = on_close;
    Fixture *fixture = fixture_new(options);
    g_autoptr(GError) error = NULL;
    assert_ok(spry_server_add(fixture->server, table_service_new(&handlers, fixture), &error), error);
    fixture_start(fixture);
    return fixture;
}

void seek_to(SpryClient *client, int32_t row) {
    g_autoptr(GError) error = NULL;
    assert_ok(table_seek(client, NULL, row, &error), error);
}

int32_t next_row(SpryClient *client) {
    g_autoptr(GError) error = NULL;
    int32_t row;
    assert_ok(table_next(client, NULL, &row, &error), error);
    return row;
}

int32_t port_of(SpryClient *client, const SpryCallOptions *options) {
    g_autoptr(GError) error = NULL;
    int32_t number;
    assert_ok(table_port(client, options, &number, &error), error);
    return number;
}

void expect_keyspace(SpryClient *client, const char *name) {
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryStr found;
    assert_ok(table_keyspace(client, NULL, arena, &found, &error), error);
    ck_assert_str_eq(found.data, name);
}
