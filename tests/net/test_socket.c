#include "net/socket/listen.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    BACKLOG = 8,
};

static GArray *listen_on(const char *host, uint16_t *port) {
    g_autoptr(GError) error = NULL;
    GArray *listeners = g_array_new(false, false, sizeof(int));
    assert_ok(spry_listen(host, port, BACKLOG, listeners, &error), error);
    return listeners;
}

static void close_all(GArray *fds) {
    spry_close_all(fds);
    g_array_unref(fds);
}

static SpryAddress address_of(const char *host, uint16_t port) {
    g_autoptr(GArray) addresses = spry_resolve(host, port, NULL);
    ck_assert(addresses && addresses->len == 1);
    return g_array_index(addresses, SpryAddress, 0);
}

/* Returns 0 or the errno, whether the failure comes at once or later. */
static int connect_to(const SpryAddress *address, int *fd) {
    *fd = spry_connect(address);
    if (*fd < 0)
        return errno;
    ck_assert_int_eq(poll(&(struct pollfd){ .fd = *fd, .events = POLLOUT }, 1, -1), 1);
    return spry_socket_error(*fd);
}

static int accept_any(const GArray *listeners, SpryAddressText *peer) {
    struct pollfd waits[2];
    ck_assert_uint_le(listeners->len, G_N_ELEMENTS(waits));
    for (guint i = 0; i < listeners->len; i++)
        waits[i] = (struct pollfd){ .fd = g_array_index(listeners, int, i), .events = POLLIN };
    ck_assert_int_eq(poll(waits, listeners->len, -1), 1);
    return spry_accept(g_array_index(listeners, int, waits[0].revents ? 0 : 1), peer);
}

static void assert_usual_options(int fd) {
    int no_delay = 0;
    ck_assert_int_eq(getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &no_delay, &(socklen_t){ sizeof no_delay }), 0);
    ck_assert(no_delay);
    ck_assert(fcntl(fd, F_GETFL) & O_NONBLOCK);
    ck_assert(fcntl(fd, F_GETFD) & FD_CLOEXEC);
}

/* The server's side closes first, which leaves the port in TIME_WAIT. */
static void assert_reachable(const GArray *listeners, const char *host, uint16_t port) {
    SpryAddress address = address_of(host, port), own;
    SpryAddressText seen;
    int client;
    ck_assert_int_eq(connect_to(&address, &client), 0);
    int server = accept_any(listeners, &seen);
    ck_assert_int_ge(server, 0);
    assert_usual_options(client);
    assert_usual_options(server);

    ck_assert_int_eq(getsockname(client, &own.any, &(socklen_t){ sizeof own }), 0);
    SpryAddressText expected = spry_address_text(&own);
    ck_assert_str_eq(seen.text, expected.text);
    close(server);
    close(client);
}

static bool has_ipv6(void) {
    int fd = socket(AF_INET6, SOCK_STREAM, 0);
    if (fd < 0)
        return false;
    SpryAddress loopback = { .v6 = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT } };
    bool bound = bind(fd, &loopback.any, sizeof loopback.v6) == 0;
    close(fd);
    return bound;
}

START_TEST(port_0_picks_a_free_one) {
    uint16_t port = 0, other_port = 0;
    GArray *listeners = listen_on("127.0.0.1", &port), *others = listen_on("127.0.0.1", &other_port);
    ck_assert(port && other_port && port != other_port);
    assert_reachable(listeners, "127.0.0.1", port);

    ck_assert_int_eq(spry_accept(g_array_index(others, int, 0), &(SpryAddressText){ 0 }), -1);
    ck_assert_int_eq(errno, EAGAIN);
    close_all(listeners);
    close_all(others);
}
END_TEST

START_TEST(a_port_in_use_is_named) {
    uint16_t port = 0;
    GArray *listeners = listen_on("127.0.0.1", &port);
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_listen("127.0.0.1", &port, BACKLOG, listeners, &error));
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_SYSTEM));
    g_autofree char *expected = g_strdup_printf("cannot listen on 127.0.0.1:%u: Address already in use", port);
    assert_contains(error->message, expected);
    close_all(listeners);
}
END_TEST

START_TEST(a_restart_gets_its_port_back_at_once) {
    uint16_t port = 0;
    for (int run = 0; run < 2; run++) {
        GArray *listeners = listen_on("127.0.0.1", &port);
        assert_reachable(listeners, "127.0.0.1", port);
        close_all(listeners);
    }
}
END_TEST

static const char *const wildcards[] = { "*", "::" };

START_TEST(a_wildcard_covers_each_family_on_one_port) {
    uint16_t port = 0;
    GArray *listeners = listen_on(wildcards[_i], &port);
    assert_reachable(listeners, "127.0.0.1", port);
    if (has_ipv6())
        assert_reachable(listeners, "::1", port);
    close_all(listeners);
}
END_TEST

START_TEST(a_wildcard_takes_both_families_or_neither) {
    static const char *const hosts[] = { "127.0.0.1", "::1" };
    uint16_t port = 0;
    close_all(listen_on("*", &port));
    GArray *taken = listen_on(hosts[_i], &port);
    ck_assert(!spry_listen("*", &port, BACKLOG, taken, NULL));
    close_all(listen_on(hosts[1 - _i], &port));
    close_all(taken);
}
END_TEST

START_TEST(a_refused_connection_says_so) {
    SpryAddress address = address_of("127.0.0.1", 0);
    int deaf = socket(AF_INET, SOCK_STREAM, 0), client;
    ck_assert_int_eq(bind(deaf, &address.any, sizeof address.v4), 0);
    ck_assert_int_eq(getsockname(deaf, &address.any, &(socklen_t){ sizeof address }), 0);
    ck_assert_int_eq(connect_to(&address, &client), ECONNREFUSED);
    close(client);
    close(deaf);
}
END_TEST

static const struct {
    const char *text, *host;
    uint16_t port;
} addresses[] = {
    { "127.0.0.1:1", "127.0.0.1", 1 },
    { "[::1]:65535", "::1", 65535 },
    { "[::ffff:127.0.0.1]:9090", "::ffff:127.0.0.1", 9090 },
};

START_TEST(addresses_join_and_print_alike) {
    const char *host = addresses[_i].host;
    uint16_t port = addresses[_i].port;
    g_autofree char *joined = spry_address_join(host, port);
    ck_assert_str_eq(joined, addresses[_i].text);
    SpryAddress address = address_of(host, port);
    SpryAddressText printed = spry_address_text(&address);
    ck_assert_str_eq(printed.text, addresses[_i].text);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, port_0_picks_a_free_one);
    tcase_add_test(tests, a_port_in_use_is_named);
    tcase_add_test(tests, a_restart_gets_its_port_back_at_once);
    tcase_add_loop_test(tests, a_wildcard_covers_each_family_on_one_port, 0, G_N_ELEMENTS(wildcards));
    if (has_ipv6())
        tcase_add_loop_test(tests, a_wildcard_takes_both_families_or_neither, 0, 2);
    else
        puts("This machine has no IPv6 loopback, so only IPv4 is tested.");
    tcase_add_test(tests, a_refused_connection_says_so);
    tcase_add_loop_test(tests, addresses_join_and_print_alike, 0, G_N_ELEMENTS(addresses));
}
