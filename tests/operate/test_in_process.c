/* A server that only its own process can reach. */
#include "tests/cglib/shop_handler.h"
#include "tests/probe/results.h"

#include "net/socket/door.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void add(SpryCall *call, int64_t a, int64_t b) {
    probe_add_reply(call, a + b);
}

START_TEST(a_service_is_tested_without_a_port) {
    g_autoptr(SpryServer) server = spry_server_new(&SPRY_SERVER_OPTIONS(.in_process = true), NULL);
    ck_assert(spry_server_add(server, probe_service_new(&(ProbeHandlers){ .add = add }, NULL), NULL));
    ck_assert(spry_server_start(server, NULL));
    g_autoptr(SpryClient) client = spry_client_new(spry_server_address(server), NULL, NULL);

    int64_t sum;
    ck_assert(probe_add(client, NULL, 2, 3, &sum, NULL));
    ck_assert_int_eq(sum, 5);
}
END_TEST

static SpryClient *client_of(const Fixture *fixture, const char *query) {
    g_autofree char *address = g_strconcat(spry_server_address(fixture->server), query, NULL);
    g_autoptr(GError) error = NULL;
    SpryClient *client;
    assert_ok(client = spry_client_new(address, NULL, &error), error);
    return client;
}

static bool note_thread(SpryCall *call, void *thread, GError **error G_GNUC_UNUSED) {
    pthread_getname_np(pthread_self(), thread, 16);
    return g_str_has_prefix(spry_connection_peer(spry_call_connection(call)), "unix:pid=");
}

static const char *const queries[] = { "", "?transport=header&protocol=compact", "?transport=http&protocol=json" };

START_TEST(calls_take_the_real_path) {
    char thread[16] = "";
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.in_process = true));
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    ck_assert(
        spry_server_intercept(fixture->server, &SPRY_SERVER_INTERCEPTOR(.before = note_thread, .data = thread), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = client_of(fixture, queries[_i]);
    Result result = RESULT;
    ck_assert(probe_add_async(client, NULL, 2, 3, keep_i64, &result, NULL));
    expect_value(&result, 5);
    assert_contains(thread, "thrift-worker");
}
END_TEST

START_TEST(stock_stubs_work_on_both_sides) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.in_process = true), NULL);
    g_autoptr(SpryClient) client = client_of(fixture, "");
    g_autoptr(GObject) protocol = G_OBJECT(spry_cglib_protocol_new(&shop_spry_table, client, NULL, NULL));
    g_autoptr(GObject) shop =
        g_object_new(TYPE_SHOP_CLIENT, "input_protocol", protocol, "output_protocol", protocol, NULL);
    gint32 version;
    ck_assert(base_if_version(BASE_IF(shop), &version, NULL));
    ck_assert_int_eq(version, 7);
}
END_TEST

static bool check_password(const char *user, const char *password, void *data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED) {
    return g_str_equal(user, "alice") && g_str_equal(password, "word");
}

START_TEST(a_login_and_a_limit_apply) {
    capture_warnings();
    g_setenv("SPRY_PASSWORD", "word", true);
    g_autoptr(Fixture) fixture =
        SERVE(.in_process = true, .login = "plain", .check_password = check_password, .workers = 1, .queue = SPRY_NONE);
    g_autoptr(SpryClient) alice = client_of(fixture, "?sasl=plain&user=alice");
    g_autoptr(SpryClient) bob = client_of(fixture, "?sasl=plain&user=bob");
    g_autoptr(GError) refused = NULL, rejected = NULL;
    ck_assert(!probe_ping(bob, NULL, &refused));
    ck_assert_int_eq(refused->code, SPRY_ERROR_LOGIN);

    g_autoptr(SpryClient) other = client_of(fixture, "?sasl=plain&user=alice");
    ck_assert(probe_note(alice, NULL, -1, NULL));
    latch_wait(&fixture->started);
    ck_assert(!probe_ping(other, NULL, &rejected));
    ck_assert_int_eq(rejected->code, SPRY_ERROR_OVERLOADED);
    latch_open(&fixture->release);
}
END_TEST

/* Sockets that are bound to anything, which is how another process would reach them. */
static unsigned named_sockets(void) {
    unsigned count = 0;
    for (int fd = 0; fd < 256; fd++) {
        struct sockaddr_storage address;
        socklen_t len = sizeof address;
        count += getsockname(fd, (void *)&address, &len) == 0 && len > sizeof address.ss_family;
    }
    return count;
}

START_TEST(nothing_is_bound_whatever_else_is_set) {
    unsigned before = named_sockets();
    g_autoptr(Fixture) fixture = SERVE(.in_process = true, .host = "127.0.0.1", .unix_path = "/nowhere/at/all");
    g_autoptr(SpryClient) client = client_of(fixture, "");
    ck_assert(probe_ping(client, NULL, NULL));
    ck_assert_uint_eq(named_sockets(), before);
    ck_assert_uint_eq(fixture->port, 0);
}
END_TEST

START_TEST(each_server_has_its_own_address_until_it_stops) {
    g_autoptr(Fixture) first = SERVE(.in_process = true), second = SERVE(.in_process = true);
    g_autoptr(SpryClient) to_first = client_of(first, ""), to_second = client_of(second, "");
    spry_server_stop(first->server, 30000);
    ck_assert(spry_server_wait(first->server, NULL));

    int64_t sum;
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_add(to_first, NULL, 1, 1, &sum, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "Connection refused");
    ck_assert(probe_add(to_second, NULL, 1, 1, &sum, NULL));
    ck_assert_uint_eq(first->added, 0);
    ck_assert_uint_eq(second->added, 1);
}
END_TEST

START_TEST(a_door_has_a_backlog_and_is_closed_to_a_forked_child) {
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
    SpryDoor *door = spry_door_open(0, fds, NULL);
    pid_t child = fork();
    if (!child)
        _exit(spry_door_connect(spry_door_name(door)) < 0 && errno == ECONNREFUSED ? 0 : 1);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert_int_eq(spry_door_accept(door), -1);

    int waiting = spry_door_connect(spry_door_name(door));
    ck_assert_int_eq(spry_door_connect(spry_door_name(door)), -1);
    spry_door_close(door);
    ck_assert_int_eq(read(waiting, &status, 1), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_service_is_tested_without_a_port);
    tcase_add_loop_test(tests, calls_take_the_real_path, 0, G_N_ELEMENTS(queries));
    tcase_add_test(tests, stock_stubs_work_on_both_sides);
    tcase_add_test(tests, a_login_and_a_limit_apply);
    tcase_add_test(tests, nothing_is_bound_whatever_else_is_set);
    tcase_add_test(tests, each_server_has_its_own_address_until_it_stops);
    tcase_add_test(tests, a_door_has_a_backlog_and_is_closed_to_a_forked_child);
}
