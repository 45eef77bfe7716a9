/* Which cookies go back to a server, on a clock that the test supplies. */
#include "client/policy/cookies.h"
#include "tests/support/suite.h"

#define UNIX_NOW 784111777 /* Sun, 06 Nov 1994 08:49:37 GMT */

static bool set(SpryCookieJar *jar, const char *text) {
    SpryHeaderField field = { SPRY_STR("Set-Cookie"), spry_str(text) };
    return spry_cookies_take(jar, (SpryHeaders){ &field, 1 }, 0, UNIX_NOW);
}

static char *sent_after(SpryCookieJar *jar, int seconds) {
    g_autoptr(GString) head = g_string_new(NULL);
    spry_cookies_write(jar, seconds * SPRY_SECOND, head);
    return head->len ? g_strndup(head->str + strlen("Cookie: "), head->len - strlen("Cookie: \r\n")) : g_strdup("");
}

static const struct {
    const char *set[3];
    const char *sent; /* After 10 s. */
} cases[] = {
    { { " a = 1 2 ;; HttpOnly; Domain=elsewhere", "b=" }, "a=1 2; b=" },
    { { "a", "=1", ";" }, "" },
    { { "a=1", "ab=2", "a=3" }, "ab=2; a=3" },
    { { "a=1", "a=2; Path=/gateway/default" }, "a=2" },
    { { "a=1", "a=; Path=/; Max-Age=0" }, "a=1" },
    { { "a=1; Path=/", "b=2; path=/gateway/", "c=3; Path=/gateway/default/hive" }, "a=1; b=2; c=3" },
    { { "a=1; Path=/gate", "b=2; Path=/other", "c=3; Path=/gateway/default/hive?x" }, "" },
    { { "a=1; Path=nonsense", "b=2; secure" }, "a=1" },
    { { "a=1; Max-Age=10", "b=2; Max-Age=11", "c=3; Max-Age=-1" }, "b=2" },
    { { "a=1; Max-Age=9223372036854775807", "b=2; Max-Age=soon", "c=3; Expires=soon" }, "a=1; b=2; c=3" },
    { { "a=1; Expires=Sun, 06-Nov-1994 08:49:47 GMT", "b=2; expires=Sun, 06 Nov 1994 08:49:48 GMT" }, "b=2" },
    { { "a=1", "a=1; Expires=Thu, 01-Jan-1970 00:00:00 GMT" }, "" },
    { { "a=1; Max-Age=60; Expires=Thu, 01-Jan-1970 00:00:00 GMT" }, "a=1" },
};

START_TEST(jar_follows_the_attributes) {
    SpryCookieJar jar = { .path = "gateway/default/hive?x=/y" };
    for (size_t i = 0; i < G_N_ELEMENTS(cases[_i].set) && cases[_i].set[i]; i++)
        set(&jar, cases[_i].set[i]);
    g_autofree char *sent = sent_after(&jar, 10);
    ck_assert_str_eq(sent, cases[_i].sent);
    spry_cookies_clear(&jar);
}
END_TEST

START_TEST(jar_says_whether_it_has_kept_a_value) {
    SpryCookieJar jar = { .path = "", .is_secure = true };
    ck_assert(set(&jar, "a=1; Secure"));
    ck_assert(!set(&jar, "a="));
    ck_assert(!set(&jar, "a=1; Max-Age=0"));
    ck_assert(spry_cookies_are_empty(&jar));
}
END_TEST

START_TEST(jar_is_bounded_and_keeps_the_newest) {
    static const size_t sizes[] = { 1, 1000, SPRY_MAX_COOKIE_BYTES }, kept[] = { SPRY_MAX_COOKIES, 8, 0 };
    SpryCookieJar jar = { .path = "" };
    g_autofree char *value = g_strnfill(sizes[_i], 'v');
    for (int i = 0; i < 1000; i++) {
        g_autofree char *text = g_strdup_printf("c%d=%s", i, value);
        set(&jar, text);
    }
    g_autofree char *sent = sent_after(&jar, 0);
    g_auto(GStrv) pairs = g_strsplit(sent, "; ", -1);
    ck_assert_uint_eq(g_strv_length(pairs), kept[_i]);
    ck_assert(!kept[_i] || g_str_has_prefix(pairs[kept[_i] - 1], "c999="));
    spry_cookies_clear(&jar);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, jar_follows_the_attributes, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, jar_says_whether_it_has_kept_a_value);
    tcase_add_loop_test(tests, jar_is_bounded_and_keeps_the_newest, 0, 3);
}
