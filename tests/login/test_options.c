/* What addresses, options and files may say of a login. */
#include "client/config/settings.h"
#include "net/login/accounts.h"
#include "tests/probe/fixture.h"

#include <glib/gstdio.h>
#include <unistd.h>

static const char *const bad_addresses[][2] = {
    { "h:1?sasl=plain", "needs a user" },
    { "h:1?sasl=plain&user=a%0Ab", "no control character" },
    { "h:1?sasl=plain&user=a", "set the variable SPRY_PASSWORD" },
    { "h:1?sasl=plain&user=a&password=x", "takes no password" },
    { "h:1?sasl=plain&user=a&password-file=/no/such", "cannot read /no/such" },
    { "h:1?sasl=plain&user=a&qop=auth-conf", "cannot give the protection auth-conf" },
    { "h:1?sasl=plain&user=a&keytab=k", "takes no keytab" },
    { "h:1?sasl=anonymous&password-file=f", "takes no password" },
    { "h:1?sasl=gssapi", "needs the server's principal" },
    { "h:1?sasl=gssapi&principal=p&qop=best", "must be one of" },
    { "h:1?sasl=ntlm", "must be one of" },
    { "h:1?user=a", "asks for no login" },
    { "h:1?qop=auth-conf", "asks for no login" },
    { "h:1?auth=negotiate", "is HTTP's" },
    { "http://h?sasl=anonymous", "HTTP does not carry" },
    { "http://h?auth=basci", "must be one of" },
    { "http://h?auth=negotiate&principl=p", "looks like one of spry's" },
    { "h:1?proxy=me@p", "SPRY_PROXY_PASSWORD" },
};

START_TEST(bad_address_is_explained) {
    g_unsetenv("SPRY_PASSWORD");
    g_unsetenv("SPRY_PROXY_PASSWORD");
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_client_new(bad_addresses[_i][0], NULL, &error));
    ck_assert_int_eq(error->code, SPRY_ERROR_OPTION);
    assert_contains(error->message, bad_addresses[_i][1]);
}
END_TEST

static const char *const addresses_with_passwords[] = {
    "me:hunter2@h:1",
    "http://me:hun/ter2@h/",
    "http://me:hun#ter2@h/",
    "thrift://me:hun,ter2@h:1",
    "me:hun?ter2@h:1",
    "h:1/default;user=me;password=hunter2",
    "h:1?sasl=plain;user=me;password=hunter2",
};

START_TEST(password_in_an_address_is_not_shown) {
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_client_new(addresses_with_passwords[_i], NULL, &error));
    assert_contains(error->message, "SPRY_PASSWORD");
    ck_assert(!strstr(error->message, "hun") && !strstr(error->message, "ter2"));
}
END_TEST

START_TEST(at_sign_elsewhere_is_no_password) {
    static const char *const addresses[] = { "http://h/a:b@c", "http://h:80/a@b", "http://[::1]:80?a=b@c", "unix:@name",
                                             "h:1 , i:2?proxy=me:pw@p" };
    SpryClientSettings settings;
    ck_assert(spry_client_settings_init(&settings, addresses[_i], NULL, NULL));
    spry_client_settings_clear(&settings);
}
END_TEST

START_TEST(http_server_keeps_its_own_parameters) {
    SpryClientSettings settings;
    ck_assert(spry_client_settings_init(&settings, "http://h/p?user=a&auth=xyz&password=b&users=c", NULL, NULL));
    ck_assert_str_eq(settings.url.http_path, "p?user=a&auth=xyz&password=b&users=c");
    ck_assert(!settings.credentials);
    spry_client_settings_clear(&settings);
}
END_TEST

START_TEST(proxy_password_comes_from_the_environment) {
    SpryClientSettings settings;
    g_setenv("SPRY_PROXY_PASSWORD", "se@same", true);
    ck_assert(spry_client_settings_init(&settings, "h:1?proxy=me@p", NULL, NULL));
    ck_assert_str_eq(settings.proxy.password, "se@same");
    spry_client_settings_clear(&settings);
}
END_TEST

static const struct {
    SpryServerOptions options;
    const char *words;
} bad_servers[] = {
    { { .login = "" }, "takes a list of" },
    { { .login = "anonymous,ntlm" }, "\"ntlm\"" },
    { { .login = "plain" }, "needs login_file or check_password" },
    { { .login = "digest-md5" }, "needs login_file or find_password" },
    { { .login = "plain", .login_file = "/no/such" }, "cannot read /no/such" },
    { { .login = "anonymous", .login_qop = "auth-int" }, "cannot give the protection" },
    { { .login = "anonymous", .login_qop = "conf" }, "must be auth, auth-int or auth-conf" },
    { { .login_file = "users" }, "add --login plain," },
    { { .login_keytab = "keys" }, "add --login gssapi," },
    { { .login_file = "users", .login_qop = "auth-conf" }, "add --login digest-md5," },
};

START_TEST(bad_server_option_is_explained) {
    SpryServerOptions options = bad_servers[_i].options;
    options.size = sizeof options;
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_new(&options, &error));
    assert_contains(error->message, bad_servers[_i].words);
}
END_TEST

static char *saved(const char *text) {
    char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    ck_assert(g_file_set_contents(path, text, -1, NULL));
    return path;
}

START_TEST(secret_file_is_read_as_it_was_saved) {
    static const char *const cases[][2] = {
        { "sé same", "sé same" }, { "\uFEFFsé same\r\n\r\n", "sé same" },
        { " a \n", " a " },       { "\n", NULL },
        { "a\nb\n", NULL },       { "\xe9", NULL },
    };
    g_autofree char *path = saved(cases[_i][0]);
    g_autoptr(SprySecretText) secret = spry_secret_fetch(&(SprySecret){ .file = path }, NULL, NULL);
    g_unlink(path);
    ck_assert_pstr_eq(secret, cases[_i][1]);
}
END_TEST

START_TEST(accounts_are_read_as_they_were_saved) {
    g_autofree char *path = saved("\uFEFFzoë:se:same\r\n\r\n# a:b\r\n  bob :token"), *bad = saved("a:b\nhunter2\n");
    SpryAccounts accounts = { .file = path };
    ck_assert(spry_accounts_check_password(&accounts, "zoë", "se:same", NULL));
    const char *const wrong[][2] = {
        { "zoë", "se" }, { "zoë", "token" }, { "# a", "b" }, { "nobody", "" }, { "", "" }
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        ck_assert(!spry_accounts_check_password(&accounts, wrong[i][0], wrong[i][1], NULL));
    g_autofree char *user = spry_accounts_check_token(&accounts, "token", NULL);
    ck_assert_pstr_eq(user, "bob");
    g_autoptr(GError) error = NULL;
    ck_assert(!spry_accounts_check_file(&(SpryAccounts){ .file = bad }, &error));
    assert_contains(error->message, "line 2 of");
    ck_assert(!strstr(error->message, "hunter2"));
    g_unlink(path);
    g_unlink(bad);
}
END_TEST

START_TEST(token_that_two_users_share_names_neither) {
    g_autofree char *path = saved("ann:same\nbob:same\nbob:own\nbob:own\n");
    SpryAccounts accounts = { .file = path };
    g_autofree char *shared = spry_accounts_check_token(&accounts, "same", NULL),
                    *own = spry_accounts_check_token(&accounts, "own", NULL);
    g_unlink(path);
    ck_assert_pstr_eq(shared, NULL);
    ck_assert_pstr_eq(own, "bob");
}
END_TEST

static void refuse_login_pool(const char *name, const SpryPoolStats *stats G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    ck_assert(!strstr(name, "login"));
}

static void expect_identity_of_nobody(SpryCall *call) {
    if (spry_call_identity(call))
        spry_call_fail(call, "somebody");
    else
        probe_ping_reply(call);
}

START_TEST(program_without_logins_loads_and_starts_nothing) {
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS());
    ck_assert(spry_server_add(fixture->server,
                              probe_service_new(&(ProbeHandlers){ .ping = expect_identity_of_nobody }, NULL), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(probe_ping(client, NULL, NULL));
    g_autofree char *maps = NULL;
    ck_assert(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    ck_assert(!strstr(maps, "libgssapi") && !strstr(maps, "libsasl"));
    spry_pool_stats_each(refuse_login_pool, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, bad_address_is_explained, 0, G_N_ELEMENTS(bad_addresses));
    tcase_add_loop_test(tests, password_in_an_address_is_not_shown, 0, G_N_ELEMENTS(addresses_with_passwords));
    tcase_add_loop_test(tests, at_sign_elsewhere_is_no_password, 0, 5);
    tcase_add_test(tests, http_server_keeps_its_own_parameters);
    tcase_add_test(tests, proxy_password_comes_from_the_environment);
    tcase_add_loop_test(tests, bad_server_option_is_explained, 0, G_N_ELEMENTS(bad_servers));
    tcase_add_loop_test(tests, secret_file_is_read_as_it_was_saved, 0, 6);
    tcase_add_test(tests, accounts_are_read_as_they_were_saved);
    tcase_add_test(tests, token_that_two_users_share_names_neither);
    tcase_add_test(tests, program_without_logins_loads_and_starts_nothing);
}
