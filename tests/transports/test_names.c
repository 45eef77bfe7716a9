/* A name with several addresses, as `localhost` has on many machines. */
#include "net/socket/socket.h"
#include "tests/probe/fixture.h"
#include "tests/probe/peer.h"

#include <netdb.h>

#define NAME "several.test"

static const char *const addresses[] = { "::1", "127.0.0.2", "127.0.0.1" };

/* The linker sends the library's lookups to the second. */
__typeof__(getaddrinfo) system_lookup __asm__("__real_getaddrinfo");
__typeof__(getaddrinfo) test_lookup __asm__("__wrap_getaddrinfo");

int test_lookup(const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **found) {
    if (g_strcmp0(host, NAME) != 0)
        return system_lookup(host, port, hints, found);
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        if (system_lookup(addresses[i], port, hints, found) == 0)
            found = &(*found)->ai_next;
    return 0;
}

/* Holds the port without listening, so that it refuses. Gives -1 if the machine lacks the address. */
static Peer occupy(const char *host, uint16_t port) {
    g_autoptr(GArray) resolved = spry_resolve(host, port, NULL);
    const SpryAddress *address = &g_array_index(resolved, SpryAddress, 0);
    int fd = spry_socket_open(address);
    return fd < 0 || bind(fd, &address->any, spry_address_length(address)) == 0 ? fd : spry_socket_discard(fd);
}

static void assert_answers(const char *host, uint16_t port) {
    g_autofree char *address = spry_address_join(host, port);
    g_autoptr(GError) error = NULL;
    g_autoptr(SpryClient) client = spry_client_new(address, NULL, &error);
    assert_ok(client && probe_ping(client, NULL, &error), error);
}

START_TEST(server_binds_every_address) {
    g_autoptr(Fixture) fixture = SERVE(.host = NAME);
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        g_auto(Peer) exists = occupy(addresses[i], 0);
        if (exists >= 0 || i > 0)
            assert_answers(addresses[i], fixture->port);
    }
}
END_TEST

START_TEST(client_tries_every_address) {
    g_autoptr(Fixture) fixture = SERVE(.host = "127.0.0.1");
    G_GNUC_UNUSED g_auto(Peer) first = occupy(addresses[0], fixture->port);
    g_auto(Peer) second = occupy(addresses[1], fixture->port);
    ck_assert_int_ge(second, 0);
    assert_answers(NAME, fixture->port);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, server_binds_every_address);
    tcase_add_test(tests, client_tries_every_address);
}
