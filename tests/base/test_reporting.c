/* Errors and warnings. */
#include "tests/support/suite.h"

#include "base/error.h"
#include "base/log.h"

START_TEST(details_survive_a_copy) {
    GError *error = g_error_new_literal(SPRY_ERROR, SPRY_ERROR_APPLICATION, "no");
    ck_assert(!spry_error_not_run(error));
    ck_assert_int_eq(spry_error_exception_type(error), SPRY_EXCEPTION_NONE);
    *spry_error_detail(error) = (SpryErrorDetail){ .not_run = true,
                                                   .exception_type = SPRY_EXCEPTION_UNKNOWN_METHOD,
                                                   .thrown = g_bytes_new("abc", 3) };

    g_autoptr(GError) copy = g_error_copy(error);
    g_error_free(error);
    ck_assert(spry_error_not_run(copy));
    ck_assert_int_eq(spry_error_exception_type(copy), SPRY_EXCEPTION_UNKNOWN_METHOD);
    ck_assert_uint_eq(g_bytes_get_size(spry_error_detail(copy)->thrown), 3);
}
END_TEST

START_TEST(other_errors_have_no_details) {
    g_autoptr(GError) error = g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_IO, "no");
    ck_assert(!spry_error_not_run(error) && !spry_error_not_run(NULL));
    ck_assert_int_eq(spry_error_exception_type(error), SPRY_EXCEPTION_NONE);
    ck_assert_int_eq(spry_error_exception_type(NULL), SPRY_EXCEPTION_NONE);
}
END_TEST

static void collect(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED, const char *text, void *log) {
    g_string_append_printf(log, "%s\n", text);
}

START_TEST(repeated_warnings_are_counted_and_not_logged) {
    g_autoptr(GString) log = g_string_new(NULL);
    g_log_set_handler("spry", G_LOG_LEVEL_WARNING, collect, log);
    SpryLogLimit limit = { 0 };
    SpryTime start = spry_now();
    spry_warn_limited(&limit, "first %s", "100%s");
    ck_assert_int_ge(limit.quiet_until, start + SPRY_SECOND);

    limit.quiet_until = SPRY_NEVER;
    for (int i = 0; i < 3; i++)
        spry_warn_limited(&limit, "quiet");
    limit.quiet_until = start;
    spry_warn_limited(&limit, "again");
    ck_assert(spry_log_wait(30 * SPRY_SECOND));
    ck_assert_str_eq(log->str, "first 100%s\nagain (and 3 more like it)\n");
}
END_TEST

START_TEST(a_peers_text_is_made_printable) {
    char out[16];
    ck_assert_str_eq(spry_printable(out, sizeof out, "a\n\x1b[\0z\xff", 7), "a??[?z?");
    ck_assert_str_eq(spry_printable(out, sizeof out, "caf\xc3\xa9", 5), "caf\xc3\xa9");
    ck_assert_str_eq(spry_printable(out, sizeof out, "caf\xc3\xa9", 4), "caf?");
    ck_assert_str_eq(spry_printable(out, 5, "caf\xc3\xa9", 5), "caf");
    ck_assert_str_eq(spry_printable(out, 1, "a", 1), "");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, details_survive_a_copy);
    tcase_add_test(tests, other_errors_have_no_details);
    tcase_add_test(tests, repeated_warnings_are_counted_and_not_logged);
    tcase_add_test(tests, a_peers_text_is_made_printable);
}
