/* What an HTTP response says about its call and its server. */
#include "client/policy/status.h"
#include "tests/support/suite.h"

START_TEST(status_says_whether_the_call_ran_and_whether_to_try_again) {
    static const struct {
        unsigned status;
        SpryStatusMeaning meaning;
    } cases[] = {
        { 429, { SPRY_ERROR_OVERLOADED, true, true } },  { 408, { SPRY_ERROR_TRANSPORT, true, true } },
        { 503, { SPRY_ERROR_TRANSPORT, false, true } },  { 404, { SPRY_ERROR_TRANSPORT, true, false } },
        { 303, { SPRY_ERROR_TRANSPORT, false, false } }, { 500, { SPRY_ERROR_TRANSPORT, false, false } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        SpryStatusMeaning got = spry_http_status_meaning(cases[i].status), wanted = cases[i].meaning;
        ck_assert_msg(got.code == wanted.code && got.not_run == wanted.not_run && got.is_passing == wanted.is_passing,
                      "status %u", cases[i].status);
    }
}
END_TEST

static SpryOnewayManner manner(const char *name, const char *value, bool was_probed) {
    SpryHeaderField field = { spry_str(name), spry_str(value) };
    return spry_http_oneway_manner((SpryHeaders){ .items = &field, .len = 1 }, was_probed);
}

START_TEST(only_an_old_cpp_server_leaves_oneways_unanswered) {
    ck_assert_int_eq(manner("Server", "Thrift/0.23.0", false), SPRY_ONEWAYS_UNACKNOWLEDGED);
    ck_assert_int_eq(manner("Server", "Thrift/0.24.0", false), SPRY_ONEWAYS_ACKNOWLEDGED);
    ck_assert_int_eq(manner("Server", "nginx", true), SPRY_ONEWAYS_ACKNOWLEDGED);
    ck_assert_int_eq(manner("Access-Control-Allow-Methods", "POST, OPTIONS", true), SPRY_ONEWAYS_UNACKNOWLEDGED);
    ck_assert_int_eq(manner("Access-Control-Allow-Methods", "POST, OPTIONS", false), SPRY_ONEWAYS_ACKNOWLEDGED);
}
END_TEST

START_TEST(retry_after_is_seconds_or_a_date) {
    static const struct {
        unsigned status;
        const char *value;
        SpryTime ms;
    } cases[] = {
        { 429, "7", 7000 },
        { 503, "0", 50 },
        { 429, "99999999999999999999999", 60000 },
        { 500, "7", 0 },
        { 429, "-7", 0 },
        { 429, "soon", 0 },
        { 429, "", 0 },
        { 503, "Sun, 06 Nov 1994 08:49:47 GMT", 10000 },
        { 503, "Sunday, 06-Nov-94 08:49:47 GMT", 10000 },
        { 503, "Sun Nov  6 08:49:47 1994", 10000 },
        { 503, "Sun, 06 Nov 1994 08:00:00 GMT", 50 },
        { 503, "Sun, 31 Nov 1994 08:49:47 GMT", 0 },
        { 503, "Sun, 06 Now 1994 08:49:47 GMT", 0 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        SpryHeaderField fields[] = { { SPRY_STR("Retry-After"), spry_str(cases[i].value) },
                                     { SPRY_STR("Date"), SPRY_STR("Sun, 06 Nov 1994 08:49:37 GMT") } };
        SpryTime by_own_clock = spry_http_retry_after(cases[i].status, (SpryHeaders){ fields, 1 }, 784111777);
        SpryTime by_servers = spry_http_retry_after(cases[i].status, (SpryHeaders){ fields, 2 }, 0);
        ck_assert_msg(by_own_clock == cases[i].ms * SPRY_MS && by_servers == by_own_clock, "%s", cases[i].value);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, retry_after_is_seconds_or_a_date);
    tcase_add_test(tests, status_says_whether_the_call_ran_and_whether_to_try_again);
    tcase_add_test(tests, only_an_old_cpp_server_leaves_oneways_unanswered);
}
