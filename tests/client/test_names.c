/* A client follows what its servers' names resolve to. */
#include "tests/probe/fleet.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "tests/support/ideal_clock.h"

#include <dlfcn.h>
#include <netdb.h>
#include <poll.h>

/* Names that end in ".test" resolve to what the test says, and never leave this process. */
static _Atomic(const char *) answers[2];
static atomic_bool resolved_on_a_loop;
static Latch stuck_lookup = LATCH;

int resolve(const char *name, const char *service, const struct addrinfo *hints,
            struct addrinfo **found) __asm__("getaddrinfo");

int resolve(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **);
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!g_str_has_suffix(name, ".test"))
        return real(name, service, hints, found);
    if (g_str_equal(name, "stuck.test"))
        latch_wait(&stuck_lookup);
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    resolved_on_a_loop |= !g_str_has_prefix(thread, "thrift-dns");
    const char *first = answers[0], *second = answers[1];
    if (!first || real(first, service, hints, found) != 0)
        return EAI_NONAME;
    return second ? real(second, service, hints, &(*found)->ai_next) : 0;
}

static SpryClient *client_of_name(uint16_t port, uint32_t resolve_interval_ms) {
    g_autofree char *address = g_strdup_printf("store.test:%u", port);
    return spry_client_new(address, &SPRY_CLIENT_OPTIONS(.resolve_interval_ms = resolve_interval_ms), NULL);
}

START_TEST(name_that_moves_is_followed) {
    Fixture *old = SERVE();
    g_autoptr(Fixture) new = SERVE(.host = "127.0.0.2", .port = old->port);
    g_autoptr(SpryClient) client = client_of_name(old->port, _i ? 10 : SPRY_UNLIMITED);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "cannot resolve \"store.test\"");

    answers[0] = "127.0.0.1";
    add_times(client, 1);
    answers[0] = "127.0.0.2";
    if (_i)
        add_until_it_reaches(client, new);
    fixture_free(old);
    while (!_i && backend_on(client, new->port).connections)
        sched_yield();
    add_times(client, 1);
    ck_assert(!resolved_on_a_loop);
}
END_TEST

START_TEST(every_address_of_a_name_is_used) {
    g_autoptr(Fixture) a = SERVE(), b = SERVE(.host = "127.0.0.2", .port = a->port);
    answers[0] = _i ? "::1" : "127.0.0.1";
    answers[1] = "127.0.0.2";
    g_autoptr(SpryClient) client = client_of_name(a->port, 0);
    add_until_it_reaches(client, b);
    if (!_i)
        add_until_it_reaches(client, a);
}
END_TEST

START_TEST(family_that_is_slow_to_connect_holds_no_call_up) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    listen(listener, 0); /* The kernel ignores a connection that finds the backlog full. */
    g_auto(Peer) filler G_GNUC_UNUSED = peer_connect(port);
    poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, -1);
    g_autoptr(Fixture) fallback = SERVE(.host = "127.0.0.2", .port = port);
    answers[0] = "::ffff:127.0.0.1";
    answers[1] = "127.0.0.2";
    g_autofree char *address = g_strdup_printf("store.test:%u", port);
    g_autoptr(SpryClient) client =
        spry_client_new(address, &SPRY_CLIENT_OPTIONS(.connect_timeout_ms = SPRY_NONE), NULL);
    add_times(client, 1);
    ck_assert_uint_eq(fallback->added, 1);
}
END_TEST

START_TEST(lookup_of_the_proxy_is_within_the_connect_timeout) {
    g_autoptr(SpryClient) client =
        spry_client_new("unused.test:1", &SPRY_CLIENT_OPTIONS(.proxy = "stuck.test:1", .connect_timeout_ms = 50), NULL);
    g_autoptr(GError) error = NULL;
    ck_assert(!probe_ping(client, NULL, &error));
    expect_error(&error, SPRY_ERROR_TRANSPORT, true, "looking the proxy's name up timed out");
    latch_open(&stuck_lookup);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_test(tests, family_that_is_slow_to_connect_holds_no_call_up);
    tcase_add_test(tests, lookup_of_the_proxy_is_within_the_connect_timeout);
    tcase_add_loop_test(tests, name_that_moves_is_followed, 0, 2);
    tcase_add_loop_test(tests, every_address_of_a_name_is_used, 0, 2);
}
