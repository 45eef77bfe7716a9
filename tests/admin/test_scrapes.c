/* A web server whose large page is built only when the test lets it. */
#include "net/socket/listen.h"
#include "server/admin/web.h"
#include "tests/support/ideal_clock.h"
#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <pthread.h>
#include <unistd.h>

enum {
    PAGE = 12 << 20, /* More than the kernel takes from a reader that has stopped. */
};

static SpryWeb *web;
static uint16_t port;
static Latch asked = LATCH, begun = LATCH, allowed = LATCH;

/* The first page is all 'a', the second 'b', and so on. */
static char *build(void) {
    unsigned earlier = latch_count(&begun);
    latch_open(&begun);
    latch_wait_for(&allowed, earlier + 1);
    return g_strnfill(PAGE, (char)('a' + earlier));
}

static void route(SpryWebRequest *request, void *data G_GNUC_UNUSED) {
    if (g_str_equal(request->path, "/healthz")) {
        spry_web_say(request, HTTP_STATUS_OK, "ok");
        return;
    }
    spry_web_reply_with_scrape(request, SPRY_PLAIN_TEXT);
    latch_open(&asked);
}

static void set_up(void) {
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(int));
    ck_assert(spry_listen("127.0.0.1", &port, 64, fds, NULL));
    web = spry_web_new("web", fds, build, NULL);
    spry_web_open(web, route, NULL);
}

static void tear_down(void) {
    spry_web_free(web);
}

static int ask(const char *request) {
    struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(write(fd, request, strlen(request)), (ssize_t)strlen(request));
    return fd;
}

static int scrape(void) {
    unsigned earlier = latch_count(&asked);
    int fd = ask("GET /metrics HTTP/1.0\r\n\r\n");
    latch_wait_for(&asked, earlier + 1);
    return fd;
}

static char *read_to_end(int fd) {
    GString *text = g_string_new(NULL);
    char bytes[65536];
    for (ssize_t got; (got = read(fd, bytes, sizeof bytes)) > 0;)
        g_string_append_len(text, bytes, got);
    close(fd);
    return g_string_free(text, false);
}

/* How much of that page arrives. */
static size_t read_page(int fd, const char *letter) {
    g_autofree char *response = read_to_end(fd);
    return strspn(strstr(response, "\r\n\r\n") + 4, letter);
}

static void assert_healthy(void) {
    g_autofree char *response = read_to_end(ask("GET /healthz HTTP/1.0\r\n\r\n"));
    ck_assert(g_str_has_suffix(response, "\r\n\r\nok\n"));
}

START_TEST(build_delays_no_health_check_and_the_next_serves_all_who_asked_meanwhile) {
    int first = scrape(), later[10];
    latch_wait(&begun);
    for (size_t i = 0; i < G_N_ELEMENTS(later); i++)
        later[i] = scrape();
    assert_healthy();
    latch_open(&allowed);
    latch_open(&allowed);
    ck_assert_uint_eq(read_page(first, "a"), PAGE);
    for (size_t i = 0; i < G_N_ELEMENTS(later); i++)
        ck_assert_uint_eq(read_page(later[i], "b"), PAGE);
    ck_assert_uint_eq(latch_count(&begun), 2);
}
END_TEST

START_TEST(only_two_large_pages_are_held_for_readers_that_have_stopped) {
    int stopped[3];
    for (size_t i = 0; i < G_N_ELEMENTS(stopped); i++) {
        stopped[i] = scrape();
        latch_open(&allowed);
        ck_assert_int_eq(recv(stopped[i], &(char){ 0 }, 1, MSG_PEEK), 1);
        assert_healthy();
    }
    ck_assert_uint_eq(read_page(stopped[2], "c"), PAGE);
    ck_assert_int_eq((read_page(stopped[0], "a") == PAGE) + (read_page(stopped[1], "b") == PAGE), 1);
}
END_TEST

START_TEST(requests_behind_a_scrape_are_answered_in_order) {
    latch_open(&allowed);
    latch_open(&allowed);
    int fd = ask("HEAD /metrics HTTP/1.1\r\nHost: a\r\n\r\nGET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"
                 "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n");
    shutdown(fd, SHUT_WR);
    g_autofree char *responses = read_to_end(fd);
    const char *second = strstr(responses, "\r\n\r\n") + 4, *page = strstr(second, "\r\n\r\n") + 4;
    ck_assert(g_strstr_len(responses, second - responses, "Content-Length: 12582912\r\n"));
    ck_assert(g_str_has_prefix(second, "HTTP/1.1 200") && strspn(page, "b") == PAGE);
    ck_assert(g_str_has_suffix(page + PAGE, "\r\n\r\nok\n"));
}
END_TEST

static void *stop(void *data) {
    spry_web_free(g_steal_pointer(&web));
    return data;
}

START_TEST(server_may_stop_during_a_build) {
    close(scrape());
    latch_wait(&begun);
    int waiting = scrape();
    pthread_t stopper;
    ck_assert_int_eq(pthread_create(&stopper, NULL, stop, NULL), 0);
    g_autofree char *response = read_to_end(waiting);
    ck_assert_str_eq(response, "");
    latch_open(&allowed);
    pthread_join(stopper, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, use_ideal_clock, NULL);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, build_delays_no_health_check_and_the_next_serves_all_who_asked_meanwhile);
    tcase_add_test(tests, only_two_large_pages_are_held_for_readers_that_have_stopped);
    tcase_add_test(tests, requests_behind_a_scrape_are_answered_in_order);
    tcase_add_test(tests, server_may_stop_during_a_build);
}
