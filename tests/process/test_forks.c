/* A server in a program that binds early, forks, or changes its working directory. */
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"

#include "net/login/credentials.h"

#include <glib/gstdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static Fixture *prepare(SpryServerOptions options) {
    Fixture *fixture = fixture_new(options);
    ck_assert(spry_server_add(fixture->server, fixture_service(fixture), NULL));
    return fixture;
}
#define PREPARE(...) prepare(SPRY_SERVER_OPTIONS(__VA_ARGS__))

static void assert_succeeds(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static bool blames_fork(GError **error, const char *what) {
    g_autoptr(GError) taken = g_steal_pointer(error);
    return g_error_matches(taken, SPRY_ERROR, SPRY_ERROR_SYSTEM) && strstr(taken->message, "is a fork")
           && strstr(taken->message, what);
}

/* A new working directory with a name of `len` bytes, in a temporary one that it returns. */
static char *enter_folder(size_t len) {
    char *parent = g_dir_make_tmp(NULL, NULL);
    g_autofree char *name = g_strnfill(len, 'x');
    ck_assert(chdir(parent) == 0 && g_mkdir(name, 0700) == 0 && chdir(name) == 0);
    return parent;
}

/* Also shows that nothing was left in them, or made in the parent. */
static void remove_folders(const char *parent, size_t len) {
    g_autofree char *name = g_strnfill(len, 'x');
    ck_assert(chdir(parent) == 0 && g_rmdir(name) == 0 && g_rmdir(parent) == 0);
}

static unsigned count_threads(void) {
    g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(threads))
        count++;
    return count;
}

START_TEST(connections_to_a_bound_server_wait_for_its_start) {
    unsigned threads = count_threads(); /* ThreadSanitizer has one of its own. */
    g_autoptr(Fixture) fixture = PREPARE(.admin_port = SPRY_NONE);
    ck_assert(spry_server_bind(fixture->server, NULL));
    ck_assert_uint_eq(count_threads(), threads);

    uint16_t port = spry_server_port(fixture->server);
    g_auto(Peer) early = peer_connect(port);
    g_auto(Peer) scraper G_GNUC_UNUSED = peer_connect(spry_server_admin_port(fixture->server));
    peer_send_message(early, CALL, "ping", 1, "00");
    fixture_start(fixture);
    peer_expect_reply(early, "ping", 1);
    ck_assert_uint_eq(fixture->port, port);
}
END_TEST

START_TEST(a_server_that_never_starts_gives_its_ports_back) {
    Fixture *fixture = PREPARE(.admin_port = SPRY_NONE);
    ck_assert(spry_server_bind(fixture->server, NULL));
    uint16_t port = spry_server_port(fixture->server), admin_port = spry_server_admin_port(fixture->server);
    fixture_free(fixture);
    ck_assert(peer_try_connect(port) < 0 && peer_try_connect(admin_port) < 0);
}
END_TEST

START_TEST(binding_can_be_tried_again) {
    uint16_t port = 0;
    Peer rival = peer_listen(&port);
    g_autoptr(Fixture) fixture = PREPARE(.port = port, .admin_port = SPRY_NONE);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_bind(fixture->server, &error));
    expect_error(&error, SPRY_ERROR_SYSTEM, false, "Address already in use");
    peer_close(rival);
    assert_ok(spry_server_bind(fixture->server, &error), error);
}
END_TEST

START_TEST(a_server_listens_on_the_sockets_that_it_is_given) {
    uint16_t first = 0, second = 0, taken = 0;
    g_auto(Peer) rival G_GNUC_UNUSED = peer_listen(&taken);
    Fixture *fixture = PREPARE(.port = taken);
    ck_assert(spry_server_add_socket(fixture->server, peer_listen(&first), NULL));
    ck_assert(spry_server_add_socket(fixture->server, peer_listen(&second), NULL));
    fixture_start(fixture);
    ck_assert_uint_eq(fixture->port, first);
    ck_assert_str_eq(spry_server_address(fixture->server), fixture->address);
    for (int i = 0; i < 2; i++) {
        g_auto(Peer) peer = peer_connect(i ? second : first);
        peer_ping(peer);
    }
    fixture_free(fixture);
    ck_assert(peer_try_connect(first) < 0 && peer_try_connect(second) < 0);
}
END_TEST

START_TEST(what_is_no_listening_socket_stays_the_programs) {
    g_autoptr(Fixture) fixture = PREPARE();
    int fds[] = { -1, socket(AF_INET, SOCK_STREAM, 0), socket(AF_INET, SOCK_DGRAM, 0), dup(STDERR_FILENO) };
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!spry_server_add_socket(fixture->server, fds[i], &error));
        expect_error(&error, SPRY_ERROR_SYSTEM, false, "no listening stream socket");
        ck_assert(fds[i] < 0 || close(fds[i]) == 0);
    }
}
END_TEST

START_TEST(a_parent_that_has_only_bound_leaves_the_socket_to_its_child) {
    g_autofree char *parent = enter_folder(1);
    Fixture *fixture = PREPARE(.unix_path = "app.sock");
    ck_assert(spry_server_bind(fixture->server, NULL));
    int done[2];
    ck_assert_int_eq(pipe(done), 0);
    pid_t child = fork();
    if (child == 0) {
        close(done[1]);
        bool served = spry_server_start(fixture->server, NULL) && read(done[0], &(char){ 0 }, 1) == 0;
        fixture_free(fixture);
        _exit(!served);
    }
    fixture_free(fixture);
    g_autoptr(SpryClient) client = spry_client_new("unix:app.sock", NULL, NULL);
    ck_assert(probe_ping(client, NULL, NULL));
    spry_client_free(g_steal_pointer(&client));
    close(done[1]);
    assert_succeeds(child);
    remove_folders(parent, 1);
}
END_TEST

static void keep_error(const GError *error, void *kept) {
    *(GError **)kept = g_error_copy(error);
}

START_TEST(the_child_of_a_started_server_is_told_and_harms_nothing) {
    g_autofree char *parent = enter_folder(1);
    Fixture *fixture = SERVE(.unix_path = "app.sock");
    g_autoptr(SpryClient) client = spry_client_new("unix:app.sock", NULL, NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_ping(peer);
    pid_t child = fork();
    if (child == 0) {
        GError *error = NULL;
        bool is_told = !spry_server_run(fixture->server, &error) && blames_fork(&error, "spry_server_bind")
                       && !spry_server_wait(fixture->server, &error) && blames_fork(&error, "spry_server_bind")
                       && !spry_client_set_servers(client, "unix:other", &error) && blames_fork(&error, "clients")
                       && !probe_ping(spry_session_new(client), NULL, &error) && blames_fork(&error, "clients");
        spry_server_stop_async(fixture->server, 0, keep_error, &error);
        while (!error)
            g_main_context_iteration(NULL, true);
        is_told &= blames_fork(&error, "spry_server_bind");
        spry_server_free(fixture->server);
        _exit(!is_told);
    }
    assert_succeeds(child);
    peer_ping(peer);
    ck_assert(probe_ping(client, NULL, NULL));
    fixture_free(fixture);
    remove_folders(parent, 1);
}
END_TEST

START_TEST(the_child_of_a_started_server_holds_none_of_its_ports) {
    Fixture *fixture = SERVE(.admin_port = SPRY_NONE);
    uint16_t port = fixture->port, admin_port = spry_server_admin_port(fixture->server);
    int line[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, line), 0);
    pid_t child = fork();
    if (child == 0) {
        close(line[0]);
        _exit(write(line[1], "", 1) != 1 || read(line[1], &(char){ 0 }, 1) != 0);
    }
    ck_assert_int_eq(read(line[0], &(char){ 0 }, 1), 1);
    fixture_free(fixture);
    ck_assert(peer_try_connect(port) < 0 && peer_try_connect(admin_port) < 0);
    close(line[0]);
    assert_succeeds(child);
}
END_TEST

static void do_nothing(SpryTask *task G_GNUC_UNUSED) {}

START_TEST(a_server_does_not_start_on_threads_that_stayed_in_the_parent) {
    g_autoptr(SpryLoops) loops = spry_loops_new(&SPRY_LOOPS_OPTIONS(.threads = 1), NULL);
    SpryTask task = { .run = do_nothing };
    g_autoptr(SpryPool) pool = spry_pool_new(NULL, NULL);
    ck_assert_int_eq(spry_pool_submit(pool, &task), SPRY_OK);
    g_autoptr(Fixture) on_loops = PREPARE(.loops = loops), on_pool = PREPARE(.pool = pool);
    pid_t child = fork();
    if (child == 0) {
        GError *error = NULL;
        bool is_told = !spry_server_start(on_loops->server, &error) && blames_fork(&error, "loops")
                       && !spry_server_start(on_pool->server, &error) && blames_fork(&error, "pools");
        fixture_free(on_loops);
        spry_loops_free(loops);
        _exit(!is_told);
    }
    assert_succeeds(child);
}
END_TEST

START_TEST(a_pool_on_a_main_context_serves_in_the_child) {
    g_autoptr(SpryPool) pool = spry_pool_new(&SPRY_POOL_OPTIONS(.context = g_main_context_default()), NULL);
    g_autoptr(Fixture) fixture = PREPARE(.pool = pool);
    ck_assert(spry_server_bind(fixture->server, NULL));
    g_main_context_iteration(NULL, false); /* The pool now takes this thread for the context's. */
    pid_t child = fork();
    if (child == 0) {
        SpryPoolStats stats = SPRY_POOL_STATS;
        for (bool serves = spry_server_start(fixture->server, NULL); serves && !stats.queued; sched_yield())
            spry_pool_stats(pool, &stats);
        spry_server_stop(fixture->server, SPRY_UNLIMITED);
        _exit(!spry_server_wait(fixture->server, NULL));
    }
    Peer peer = peer_connect(spry_server_port(fixture->server));
    peer_ping(peer);
    peer_close(peer);
    assert_succeeds(child);
}
END_TEST

static const size_t folder_lengths[] = { 1, 200 }; /* The second is too long for the address of a socket. */

START_TEST(paths_hold_when_the_program_moves_before_the_start) {
    g_autofree char *parent = enter_folder(folder_lengths[_i]), *folder = g_get_current_dir();
    ck_assert(g_file_set_contents("users", "alice:sesame\n", -1, NULL)
              && g_file_set_contents("password", "sesame\n", -1, NULL));
    Fixture *fixture = PREPARE(.unix_path = "app.sock", .login = "plain", .login_file = "users",
                               .access_log = "calls.log", .admin_port = SPRY_NONE, .admin_token_file = "password");
    g_autoptr(SpryClient) client =
        spry_client_new("unix:app.sock?sasl=plain&user=alice&password-file=password", NULL, NULL);
    ck_assert_int_eq(chdir(".."), 0);
    fixture_start(fixture);
    g_autoptr(GError) error = NULL;
    assert_ok(probe_ping(client, NULL, &error), error);
    fixture_free(fixture);
    ck_assert(chdir(folder) == 0 && g_remove("users") == 0 && g_remove("password") == 0 && g_remove("calls.log") == 0);
    remove_folders(parent, folder_lengths[_i]);
}
END_TEST

static const char *const keytabs[][2] = {
    { "a.keytab", "/dev/a.keytab" },  { "FILE:a", "FILE:/dev/a" }, { "WRFILE:../a", "WRFILE:/dev/../a" },
    { "FILE:/etc/a", "FILE:/etc/a" }, { "/etc/a:b", "/etc/a:b" },  { "MEMORY:a", "MEMORY:a" },
};

START_TEST(flags_and_keytabs_name_their_files_from_anywhere) {
    ck_assert_int_eq(chdir("/dev"), 0);
    const char *argv[] = { "test", "--login-keytab", keytabs[_i][0], "--tls-cert", "-", "--access-log", "-", NULL };
    SpryServerOptions options = SPRY_SERVER_OPTIONS();
    ck_assert(spry_server_configure(&options, NULL, NULL, (char **)argv, NULL));
    ck_assert_str_eq(options.login_keytab, keytabs[_i][1]);
    ck_assert_str_eq(options.tls_cert, "/dev/-");
    ck_assert_str_eq(options.access_log, "-");

    SpryCredentials *credentials = spry_credentials_new(
        &SPRY_LOGIN_OPTIONS(.mechanism = SPRY_MECHANISM_NEGOTIATE, .keytab = keytabs[_i][0]), NULL);
    ck_assert_str_eq(credentials->options.keytab, keytabs[_i][1]);
    spry_credentials_unref(credentials);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, connections_to_a_bound_server_wait_for_its_start);
    tcase_add_test(tests, a_server_that_never_starts_gives_its_ports_back);
    tcase_add_test(tests, binding_can_be_tried_again);
    tcase_add_test(tests, a_server_listens_on_the_sockets_that_it_is_given);
    tcase_add_test(tests, what_is_no_listening_socket_stays_the_programs);
    tcase_add_test(tests, a_parent_that_has_only_bound_leaves_the_socket_to_its_child);
    tcase_add_test(tests, the_child_of_a_started_server_is_told_and_harms_nothing);
    tcase_add_test(tests, the_child_of_a_started_server_holds_none_of_its_ports);
    tcase_add_test(tests, a_server_does_not_start_on_threads_that_stayed_in_the_parent);
    tcase_add_test(tests, a_pool_on_a_main_context_serves_in_the_child);
    tcase_add_loop_test(tests, paths_hold_when_the_program_moves_before_the_start, 0, G_N_ELEMENTS(folder_lengths));
    tcase_add_loop_test(tests, flags_and_keytabs_name_their_files_from_anywhere, 0, G_N_ELEMENTS(keytabs));
}
