/* The code of docs/client.md and docs/fleet.md. */
#include "tests/probe/fixture.h"

#include <string.h>

static bool add_token(SpryRequest *request, void *token, GError **error) {
    return spry_request_set_header(request, "authorization", spry_str(token), error);
}

static bool always_send_token(SpryClient *client, char *token, GError **error) {
    return spry_client_intercept(client, &SPRY_CLIENT_INTERCEPTOR(.before = add_token, .data = token), error);
}

static bool add_for_user(SpryClient *client, const char *user, int64_t *sum, GError **error) {
    SpryCallOptions options = SPRY_CALL_OPTIONS(.key = { (const uint8_t *)user, strlen(user) });
    return probe_add(client, &options, 1, 2, sum, error);
}

static bool add_with_hedge(SpryClient *client, int64_t *sum, GError **error) {
    SpryCallOptions options = SPRY_CALL_OPTIONS(.idempotent = true, .hedge_after_ms = 20);
    return probe_add(client, &options, 1, 2, sum, error);
}

static SpryClient *client_of(const Fixture *one, const Fixture *other) {
    g_autofree char *address = g_strjoin(",", one->address, other->address, NULL);
    return spry_client_new(address, NULL, NULL);
}

static bool demand_token(SpryCall *call, void *data G_GNUC_UNUSED, GError **error) {
    if (g_strcmp0(spry_headers_get(spry_call_headers(call), "authorization").data, "sesame") == 0)
        return true;
    g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_LOGIN, "no token");
    return false;
}

START_TEST(an_interceptor_sends_the_token) {
    g_autoptr(Fixture) server = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(server->server, fixture_service(server), NULL));
    ck_assert(spry_server_intercept(server->server, &SPRY_SERVER_INTERCEPTOR(.before = demand_token), NULL));
    fixture_start(server);
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.transport = SPRY_TRANSPORT_HEADER);
    g_autoptr(SpryClient) without = fixture_client(server, &options), with = fixture_client(server, &options);
    static char token[] = "sesame";
    ck_assert(always_send_token(with, token, NULL));
    ck_assert(!probe_ping(without, NULL, NULL));
    ck_assert(probe_ping(with, NULL, NULL));
}
END_TEST

START_TEST(a_call_with_a_key_or_a_hedge_is_answered) {
    g_autoptr(Fixture) one = SERVE(), other = SERVE();
    g_autoptr(SpryClient) client = client_of(one, other);
    int64_t keyed = 0, hedged = 0;
    ck_assert(add_for_user(client, "ann", &keyed, NULL));
    ck_assert(add_with_hedge(client, &hedged, NULL));
    ck_assert_int_eq(keyed, 3);
    ck_assert_int_eq(hedged, 3);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_interceptor_sends_the_token);
    tcase_add_test(tests, a_call_with_a_key_or_a_hedge_is_answered);
}
