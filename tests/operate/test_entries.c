/* The program's own settings, of each kind that GOption has. */
#include "tests/support/suite.h"

#include <spry/spry.h>

#define ARGV(...) ((char **)(const char *[]){ "program", __VA_ARGS__, NULL })

START_TEST(the_highest_source_replaces_each_value) {
    g_auto(GStrv) hosts = NULL, tags = NULL, rest = NULL;
    g_autofree char *name = NULL;
    gboolean is_loud = true, is_cached = true;
    int port = 0;
    const GOptionEntry entries[] = {
        { "host-list", 0, 0, G_OPTION_ARG_STRING_ARRAY, &hosts, NULL, NULL },
        { "tag", 't', 0, G_OPTION_ARG_STRING_ARRAY, &tags, NULL, NULL },
        { "name", 0, 0, G_OPTION_ARG_STRING, &name, NULL, NULL },
        { "loud", 0, 0, G_OPTION_ARG_NONE, &is_loud, NULL, NULL },
        { "cache", 0, 0, G_OPTION_ARG_NONE, &is_cached, NULL, NULL },
        { "no-cache", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &is_cached, NULL, NULL },
        { "port", 0, 0, G_OPTION_ARG_INT, &port, NULL, NULL },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest, NULL, NULL },
        { 0 },
    };
    const char *const variables[][2] = {
        { "OWN_HOST_LIST", "a, b" }, { "OWN_TAG", "old" },       { "OWN_NAME", "Zoë" },
        { "OWN_LOUD", "false" },     { "OWN_NO_CACHE", "true" }, { "OWN_REFLECTION", "0" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_setenv(variables[i][0], variables[i][1], true);

    SpryServerOptions options = SPRY_SERVER_OPTIONS(.reflection = true);
    g_autoptr(GError) error = NULL;
    char **argv = ARGV("-t", "x,y", "--tag=z", "--cache", "--port", "7", "one", "--", "-two");
    assert_ok(spry_server_configure(&options, "OWN", entries, argv, &error), error);
    ck_assert(g_strv_equal((const char **)hosts, (const char *[]){ "a", "b", NULL }));
    ck_assert(g_strv_equal((const char **)tags, (const char *[]){ "x,y", "z", NULL }));
    ck_assert(g_strv_equal((const char **)rest, (const char *[]){ "one", "-two", NULL }));
    ck_assert_str_eq(name, "Zoë");
    ck_assert(!is_loud && is_cached && !options.reflection);
    ck_assert_int_eq(port, 7);
    ck_assert_uint_eq(options.port, 0);
}
END_TEST

START_TEST(variables_that_are_not_settings_are_left_alone) {
    const char *const names[] = { "SPRY_PORT",          "SPRY_ADMIN_PORT",
                                  "SPRY_PORT_9090_TCP", "SPRY_PORT_9090_TCP_ADDR",
                                  "SPRY_SERVICE_HOST",  "SPRY_SERVICE_PORT_THRIFT",
                                  "SPRY_PASSWORD",      "SPRY_TOKEN" };
    g_auto(GStrv) all = g_listenv();
    for (char **name = all; *name; name++)
        if (g_str_has_prefix(*name, "SPRY_"))
            g_unsetenv(*name);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_setenv(names[i], "tcp://192.0.2.1:9090", true);
    g_setenv("SPRY_WORKERS", "3", true);

    SpryServerOptions options = SPRY_SERVER_OPTIONS(.port = 0), only_flags = options;
    g_autoptr(GError) error = NULL;
    assert_ok(spry_server_configure(&options, "SPRY", NULL, NULL, &error), error);
    ck_assert(options.workers == 3 && !options.port && !options.admin_port);
    ck_assert(spry_server_configure(&only_flags, NULL, NULL, NULL, NULL));
    ck_assert_uint_eq(only_flags.workers, 0);
    ck_assert(!spry_server_configure(&only_flags, "SPRY_", NULL, NULL, &error));
    assert_contains(error->message, "no _ at its end");
}
END_TEST

START_TEST(the_options_of_an_older_program_are_not_overrun) {
    SpryServerOptions options = { .size = offsetof(SpryServerOptions, access_log) };
    ck_assert(spry_server_configure(&options, NULL, NULL, ARGV("--workers=3"), NULL));
    ck_assert(!spry_server_configure(&options, NULL, NULL, ARGV("--access-log=-"), NULL));
    ck_assert(options.workers == 3 && !options.setting_origins && !options.access_log);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_highest_source_replaces_each_value);
    tcase_add_test(tests, variables_that_are_not_settings_are_left_alone);
    tcase_add_test(tests, the_options_of_an_older_program_are_not_overrun);
}
