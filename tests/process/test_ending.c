/* How a process ends: its servers after a second signal, and its pools and its log at exit. */
#include "tests/pool/support.h"
#include "tests/probe/fixture.h"

#include "base/log.h"

#include <signal.h>
#include <spry/shutdown.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static Latch entered = LATCH, go = LATCH, never = LATCH;

#define HOOK(name)                                                                                                     \
    static bool name(void *data G_GNUC_UNUSED, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)

HOOK(signal_again_and_hang) {
    kill(getpid(), SIGTERM);
    latch_wait(&never);
    return true;
}

START_TEST(a_second_signal_stops_a_server_that_the_hooks_have_not_reached) {
    spry_shutdown_add(SPRY_STAGE_ANNOUNCE, signal_again_and_hang, NULL, NULL);
    g_autoptr(Fixture) fixture = fixture_serve(SPRY_SERVER_OPTIONS(.drain_delay_ms = 3600 * 1000));
    ck_assert(spry_shutdown_on_signals(SPRY_UNLIMITED, NULL));
    raise(SIGTERM);

    g_autoptr(GError) error = NULL;
    ck_assert(!spry_server_run(fixture->server, &error));
    assert_contains(error->message, "a second signal");
}
END_TEST

static void assert_program(int (*program)(void), int status, const char *expected) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(program, &output), status);
    ck_assert_str_eq(output, expected);
}

HOOK(open_go) {
    latch_open(&go);
    return true;
}

HOOK(say_last) {
    printf("last");
    return true;
}

static SpryPool *pools[2];
static SpryTask relay;
static unsigned legs;

/* Each run hands the task to the other pool, so neither is busy all the time. */
static void pass_on(SpryTask *task, bool ran G_GNUC_UNUSED) {
    if (++legs < 1000)
        spry_pool_submit(pools[legs % 2], task);
    else
        printf("%u legs, ", legs);
}

static void await_go(SpryTask *task G_GNUC_UNUSED) {
    latch_wait(&go);
}

static int return_with_work_left(void) {
    pools[0] = spry_pool_new(NULL, NULL);
    pools[1] = spry_pool_new(NULL, NULL);
    relay = (SpryTask){ .run = await_go, .finish = pass_on };
    spry_pool_submit(pools[0], &relay);
    spry_shutdown_add(SPRY_STAGE_ANNOUNCE, open_go, NULL, NULL);
    spry_shutdown_add(SPRY_STAGE_LAST, say_last, NULL, NULL);
    return 5;
}

static int return_after_a_shutdown_with_work_left(void) {
    spry_shutdown(0, NULL);
    latch_open(&go);
    return return_with_work_left();
}

static void exit_on_go(SpryTask *task G_GNUC_UNUSED) {
    latch_wait(&go);
    exit(6);
}

static void say_queued(SpryTask *task G_GNUC_UNUSED) {
    printf("queued");
}

static int exit_in_a_task(void) {
    static SpryTask first = { .run = exit_on_go }, second = { .run = say_queued };
    pools[0] = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = 1), NULL);
    spry_pool_submit(pools[0], &first);
    spry_pool_submit(pools[0], &second);
    latch_open(&go);
    latch_wait(&never);
    return 0;
}

START_TEST(exit_waits_for_the_tasks_that_pools_have_accepted) {
    assert_program(return_with_work_left, 5, "1000 legs, last");
    assert_program(return_after_a_shutdown_with_work_left, 5, "1000 legs, ");
    assert_program(exit_in_a_task, 6, "queued");
}
END_TEST

START_TEST(a_forked_child_is_refused_by_a_pool_whose_threads_it_lacks) {
    Held first, second;
    g_autoptr(SpryPool) pool = NEW_POOL(.max_threads = 1);
    ck_assert_int_eq(spry_pool_submit(pool, held(&first)), SPRY_OK);
    latch_wait(&first.started);
    if (fork() == 0)
        _exit(spry_pool_submit(pool, quick(&second)) != SPRY_SHUT_DOWN || !spry_pool_wait(pool, 0));
    int status;
    wait(&status);
    release_all(&first, 1);
    ck_assert_int_eq(status, 0);
}
END_TEST

static void warn(const char *text) {
    spry_warn_limited(&(SpryLogLimit){ 0 }, "%s", text);
}

static void print_line(const char *domain, GLogLevelFlags level G_GNUC_UNUSED, const char *text,
                       void *data G_GNUC_UNUSED) {
    printf("%s: %s. ", domain, text);
}

static void warn_at_exit(void) {
    warn("two");
}

static int warn_and_return(void) {
    g_log_set_handler("spry", G_LOG_LEVEL_WARNING, print_line, NULL);
    atexit(warn_at_exit);
    warn("one");
    return 0;
}

START_TEST(the_last_lines_are_logged_before_the_process_ends) {
    assert_program(warn_and_return, 0, "spry: one. spry: two. ");
}
END_TEST

/* As a write to a full pipe does. */
static void hang_in_stderr(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                           const char *text G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    flockfile(stderr);
    latch_open(&entered);
    latch_wait(&never);
}

/* As exit itself does from glibc 2.38 on, this takes the lock of each stream. */
static void flush_streams(void) {
    fflush(NULL);
}

static int return_with_a_stuck_log(void) {
    g_log_set_handler("spry", G_LOG_LEVEL_WARNING, hang_in_stderr, NULL);
    atexit(flush_streams);
    warn("one");
    latch_wait(&entered);
    warn("two");
    return 7;
}

START_TEST(a_stuck_log_handler_does_not_hold_up_the_exit) {
    assert_program(return_with_a_stuck_log, 7, "");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_second_signal_stops_a_server_that_the_hooks_have_not_reached);
    tcase_add_test(tests, exit_waits_for_the_tasks_that_pools_have_accepted);
    tcase_add_test(tests, a_forked_child_is_refused_by_a_pool_whose_threads_it_lacks);
    tcase_add_test(tests, the_last_lines_are_logged_before_the_process_ends);
    tcase_add_test(tests, a_stuck_log_handler_does_not_hold_up_the_exit);
}
