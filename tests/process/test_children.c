/* The signals of spry's threads, and of the programs that a user's code starts on them. */
#include "tests/pool/support.h"
#include "tests/probe/fixture.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <spry/shutdown.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Ends with SIGTERM, unless that is blocked. */
#define SCRIPT "kill -TERM $$"
static char *const shell[] = { (char *)"/bin/sh", (char *)"-c", (char *)SCRIPT, NULL };

static int wait_for(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

static int by_fork(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(execv(shell[0], shell));
    return wait_for(child);
}

static int by_system(void) {
    return system(SCRIPT);
}

static int by_popen(void) {
    return pclose(popen(SCRIPT, "r"));
}

static int by_posix_spawn(void) {
    pid_t child;
    return posix_spawn(&child, shell[0], NULL, NULL, shell, environ) ? 0 : wait_for(child);
}

static int by_g_spawn(void) {
    int status = 0;
    g_spawn_sync(NULL, (char **)shell, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL, &status, NULL);
    return status;
}

static int (*const ways[])(void) = { by_fork, by_system, by_popen, by_posix_spawn, by_g_spawn };
static int (*act)(void);
static int outcome;
static Latch acted = LATCH;

static void act_here(void) {
    outcome = act();
    latch_open(&acted);
}

static void ping(SpryCall *call) {
    act_here();
    probe_ping_reply(call);
}

static void call_handler(bool run_inline) {
    static const ProbeHandlers handlers = { .ping = ping };
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.run_inline = run_inline));
    ck_assert(spry_server_add(fixture->server, probe_service_new(&handlers, NULL), NULL));
    fixture_start(fixture);
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(probe_ping(client, NULL, NULL));
}

static void in_a_handler(void) {
    call_handler(false);
}

static void in_an_inline_handler(void) {
    call_handler(true);
}

static void on_reply(const GError *error G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {
    act_here();
}

static void in_a_callback(void) {
    g_autoptr(Fixture) fixture = fixture_serve(SPRY_SERVER_OPTIONS());
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(probe_ping_async(client, NULL, on_reply, NULL, NULL));
    latch_wait(&acted);
}

static bool hook(void *data G_GNUC_UNUSED, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    act_here();
    return true;
}

static void in_a_shutdown_hook(void) {
    spry_shutdown_add(SPRY_STAGE_LAST, hook, NULL, NULL);
    raise(SIGTERM);
    ck_assert(spry_shutdown_wait(NULL));
}

static void (*const places[])(void) = { in_a_handler, in_an_inline_handler, in_a_callback, in_a_shutdown_hook };

static int outcome_of(int (*function)(void), void (*place)(void)) {
    signal(SIGTERM, SIG_DFL); /* Check has its own handler. */
    ck_assert(spry_shutdown_on_signals(SPRY_UNLIMITED, NULL));
    act = function;
    place();
    latch_wait(&acted);
    return outcome;
}

static void assert_ended_by(int status, int number) {
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == number, "its wait status is %d", status);
}

START_TEST(sigterm_ends_a_program_that_was_started) {
    size_t way = (size_t)_i % G_N_ELEMENTS(ways), place = (size_t)_i / G_N_ELEMENTS(ways);
    assert_ended_by(outcome_of(ways[way], places[place]), SIGTERM);
}
END_TEST

static void terminate_self(void) {
    kill(getpid(), SIGTERM);
}

static int fork_and_exit(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return wait_for(child);
}

/* This fork handler runs before spry's, while the child still has the parent's signal handler. */
START_TEST(sigterm_ends_a_child_in_its_first_moment) {
    pthread_atfork(NULL, NULL, terminate_self);
    assert_ended_by(outcome_of(fork_and_exit, in_a_handler), SIGTERM);
}
END_TEST

static int write_to_closed_pipe(void) {
    int ends[2];
    if (pipe(ends) != 0)
        return 0;
    close(ends[0]);
    int failure = write(ends[1], "x", 1) < 0 ? errno : 0;
    close(ends[1]);
    return failure;
}

START_TEST(writing_to_a_closed_pipe_is_an_error_and_not_the_end) {
    signal(SIGPIPE, SIG_DFL);
    ck_assert_int_eq(outcome_of(write_to_closed_pipe, places[_i]), EPIPE);
    ck_assert(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}
END_TEST

static int write_in_a_child(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(write_to_closed_pipe());
    return wait_for(child);
}

START_TEST(a_forked_child_gets_its_sigpipe) {
    signal(SIGPIPE, SIG_DFL);
    assert_ended_by(outcome_of(write_in_a_child, in_a_handler), SIGPIPE);
}
END_TEST

START_TEST(a_signal_that_the_program_blocks_waits_for_the_program) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    g_autoptr(Fixture) fixture = fixture_serve(SPRY_SERVER_OPTIONS());
    g_autoptr(SpryClient) client = fixture_client(fixture, NULL);
    ck_assert(probe_ping(client, NULL, NULL));

    kill(getpid(), SIGUSR1);
    int fd = signalfd(-1, &wanted, 0);
    struct signalfd_siginfo info;
    ck_assert(read(fd, &info, sizeof info) == sizeof info && info.ssi_signo == SIGUSR1);
    close(fd);
}
END_TEST

void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, sigterm_ends_a_program_that_was_started, 0, G_N_ELEMENTS(ways) * G_N_ELEMENTS(places));
    if (!thread_sanitizer) /* It puts off a signal's handler until that moment has passed. */
        tcase_add_test(tests, sigterm_ends_a_child_in_its_first_moment);
    tcase_add_loop_test(tests, writing_to_a_closed_pipe_is_an_error_and_not_the_end, 0, G_N_ELEMENTS(places));
    tcase_add_test(tests, a_forked_child_gets_its_sigpipe);
    tcase_add_test(tests, a_signal_that_the_program_blocks_waits_for_the_program);
}
