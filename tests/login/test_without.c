/* A build without the libraries of Kerberos and DIGEST-MD5. */
#include "tests/probe/fixture.h"

START_TEST(mechanisms_that_need_one_say_so) {
    static const char *const cases[][3] = {
        { "host:1?sasl=gssapi&principal=hive", "gssapi", "built without Kerberos" },
        { "http://host?auth=negotiate", "negotiate", "built without Kerberos" },
        { "host:1?sasl=digest-md5&user=alice", "digest-md5", "built without DIGEST-MD5" },
    };
    g_setenv("SPRY_PASSWORD", "sesame", true);
    g_autoptr(GError) of_client = NULL, of_server = NULL;
    ck_assert(!spry_client_new(cases[_i][0], NULL, &of_client));
    assert_contains(of_client->message, cases[_i][2]);
    ck_assert(!spry_server_new(&SPRY_SERVER_OPTIONS(.login = cases[_i][1], .login_file = "/dev/null"), &of_server));
    assert_contains(of_server->message, cases[_i][2]);
}
END_TEST

START_TEST(others_work) {
    g_autoptr(Fixture) fixture = SERVE(.login = "anonymous");
    g_autoptr(SpryClient) client = fixture_client(
        fixture, &SPRY_CLIENT_OPTIONS(.login = &SPRY_LOGIN_OPTIONS(.mechanism = SPRY_MECHANISM_ANONYMOUS)));
    ck_assert(probe_ping(client, NULL, NULL));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, mechanisms_that_need_one_say_so, 0, 3);
    tcase_add_test(tests, others_work);
}
