/* The shutdown hooks. Each case is a small program, judged by its output and its exit status. */
#include "tests/pool/support.h"

#include "base/thread.h"

#include <signal.h>
#include <spry/shutdown.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static Latch entered = LATCH, go = LATCH, never = LATCH;
static SpryPool *pool;

#define HOOK(name)                                                                                                     \
    static bool name(void *data G_GNUC_UNUSED, uint32_t timeout_ms G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)

HOOK(say) {
    printf("%s ", (const char *)data);
    return true;
}

HOOK(complain) {
    if (data)
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, data);
    return false;
}

HOOK(hold) {
    latch_open(&entered);
    latch_wait(&go);
    return true;
}

HOOK(drain_pool) {
    spry_pool_shutdown(pool);
    printf("drained=%d ", spry_pool_wait(pool, SPRY_UNLIMITED));
    return true;
}

static void say_released(void *data) {
    printf("~%s ", (const char *)data);
}

static uint64_t add(SpryStage stage, SpryShutdownHook hook, const char *data) {
    return spry_shutdown_add(stage, hook, (void *)data, NULL);
}

static uint64_t add_with_release(SpryStage stage, const char *word) {
    return spry_shutdown_add(stage, say, (void *)word, say_released);
}

static int report(bool clean, GError **error) {
    printf("[%s]", clean ? "clean" : (*error)->message);
    bool abandoned = g_error_matches(*error, SPRY_ERROR, SPRY_ERROR_ABANDONED);
    g_clear_error(error);
    return abandoned;
}

static int shut_down(uint32_t timeout_ms) {
    GError *error = NULL;
    return report(spry_shutdown(timeout_ms, &error), &error);
}

static int await_shutdown(void) {
    GError *error = NULL;
    return report(spry_shutdown_wait(&error), &error);
}

static int stages_in_order_and_once(void) {
    add(SPRY_STAGE_LAST, say, "e");
    add(SPRY_STAGE_WORKERS, say, "b");
    add(SPRY_STAGE_WORKERS + 1, say, "d");
    add(SPRY_STAGE_ANNOUNCE, say, "a");
    add(SPRY_STAGE_WORKERS, say, "c");
    return shut_down(0) + shut_down(0) + await_shutdown();
}

static int failures_stop_nothing(void) {
    add(SPRY_STAGE_SERVERS, complain, "one");
    add(SPRY_STAGE_WORKERS, complain, NULL);
    add(SPRY_STAGE_LAST, say, "last");
    return shut_down(1000);
}

static uint64_t doomed;

HOOK(edit_hooks) {
    spry_shutdown_remove(doomed);
    printf("id=%d ", add_with_release(SPRY_STAGE_SERVERS, "passed") != 0);
    add_with_release(SPRY_STAGE_WORKERS, "same");
    return true;
}

static int adding_and_removing(void) {
    uint64_t id = add_with_release(SPRY_STAGE_SERVERS, "removed");
    spry_shutdown_remove(id);
    spry_shutdown_remove(id);
    spry_shutdown_remove(0);
    add(SPRY_STAGE_WORKERS, edit_hooks, NULL);
    doomed = add_with_release(SPRY_STAGE_LAST, "doomed");
    return shut_down(1000) + (add_with_release(SPRY_STAGE_LAST, "late") != 0);
}

HOOK(use_up_the_time) {
    g_autoptr(SpryPool) idle = spry_pool_new(NULL, NULL);
    return timeout_ms <= 20 && !spry_pool_wait(idle, timeout_ms);
}

HOOK(say_timeout) {
    printf("%u ", timeout_ms);
    return true;
}

static int one_timeout_for_all(void) {
    add(SPRY_STAGE_SERVERS, use_up_the_time, NULL);
    add(SPRY_STAGE_LAST, say_timeout, NULL);
    return shut_down(20);
}

static void *shut_down_quietly(void *data) {
    spry_shutdown(SPRY_UNLIMITED, NULL);
    return data;
}

static int second_caller_waits(void) {
    add(SPRY_STAGE_SERVERS, hold, NULL);
    add(SPRY_STAGE_LAST, say, "last");
    pthread_t first;
    pthread_create(&first, NULL, shut_down_quietly, NULL);
    latch_wait(&entered);
    shut_down(10);
    latch_open(&go);
    int status = shut_down(SPRY_UNLIMITED);
    pthread_join(first, NULL);
    return status;
}

HOOK(ask_again) {
    return shut_down(SPRY_UNLIMITED) + await_shutdown() == 0;
}

static int hook_asks_for_shutdown(void) {
    add(SPRY_STAGE_SERVERS, ask_again, NULL);
    add(SPRY_STAGE_LAST, say, "last");
    return shut_down(SPRY_UNLIMITED);
}

static int return_from_main(void) {
    add(SPRY_STAGE_LAST, say, "last");
    return 7;
}

HOOK(call_exit) {
    exit(3);
}

static int exit_in_hooks_at_exit(void) {
    add(SPRY_STAGE_ANNOUNCE, say, "first");
    add(SPRY_STAGE_SERVERS, call_exit, NULL);
    add(SPRY_STAGE_WORKERS, call_exit, NULL);
    add(SPRY_STAGE_LAST, say, "last");
    return 0;
}

static int exit_in_hooks_on_request(void) {
    exit_in_hooks_at_exit();
    return shut_down(1000);
}

static void exit_on_go(SpryTask *task G_GNUC_UNUSED) {
    latch_wait(&go);
    exit(4);
}

static void say_queued(SpryTask *task G_GNUC_UNUSED) {
    printf("queued ");
}

static void start_pool_whose_worker_exits(void) {
    static SpryTask first = { .run = exit_on_go }, second = { .run = say_queued };
    pool = spry_pool_new(&SPRY_POOL_OPTIONS(.max_threads = 1), NULL);
    spry_pool_submit(pool, &first);
    spry_pool_submit(pool, &second);
    add(SPRY_STAGE_WORKERS, drain_pool, NULL);
}

static int exit_on_the_only_worker(void) {
    start_pool_whose_worker_exits();
    latch_open(&go);
    return await_shutdown();
}

HOOK(open_go) {
    latch_open(&go);
    return true;
}

static int exit_on_a_worker_while_hooks_run(void) {
    start_pool_whose_worker_exits();
    add(SPRY_STAGE_ANNOUNCE, open_go, NULL);
    return shut_down(SPRY_UNLIMITED);
}

static int wait_for_child(void) {
    int status = 0;
    wait(&status);
    printf("child=%d ", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    return 0;
}

static int child_has_its_own_hooks(void) {
    add_with_release(SPRY_STAGE_LAST, "parent");
    if (fork() == 0)
        return 0;
    wait_for_child();
    if (fork() == 0)
        return add(SPRY_STAGE_LAST, say, "own") == 0;
    return wait_for_child();
}

static int signal_without_opting_in(void) {
    add(SPRY_STAGE_LAST, say, "last");
    return raise(SIGTERM);
}

HOOK(say_thread) {
    printf("%s ", spry_thread_name());
    return timeout_ms == SPRY_UNLIMITED;
}

static int await_signal(int number) {
    add(SPRY_STAGE_LAST, say_thread, NULL);
    spry_shutdown_on_signals(SPRY_NONE, NULL);
    spry_shutdown_on_signals(SPRY_UNLIMITED, NULL);
    spry_shutdown_on_signals(5, NULL);
    kill(getpid(), number);
    return await_shutdown();
}

static int sigterm(void) {
    return await_signal(SIGTERM);
}

static int sigint_that_the_program_blocks(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return await_signal(SIGINT);
}

static int second_signal(void) {
    add(SPRY_STAGE_SERVERS, hold, NULL);
    add(SPRY_STAGE_LAST, say, "last");
    spry_shutdown_on_signals(SPRY_UNLIMITED, NULL);
    raise(SIGTERM);
    latch_wait(&entered);
    raise(SIGINT);
    return await_shutdown();
}

static int third_signal(void) {
    second_signal();
    raise(SIGTERM);
    latch_wait(&never);
    return 0;
}

static int child_does_not_inherit_the_handler(void) {
    spry_shutdown_on_signals(1000, NULL);
    if (fork() == 0) {
        struct sigaction action;
        sigaction(SIGTERM, NULL, &action);
        _exit(action.sa_handler == SIG_DFL ? 0 : 1);
    }
    return wait_for_child();
}

#define CASE(program, status, output)                                                                                  \
    { #program, program, status, output }

static const struct {
    const char *name;
    int (*program)(void);
    int status;
    const char *output;
} cases[] = {
    CASE(stages_in_order_and_once, 0, "a b c d e [clean][clean][clean]"),
    CASE(failures_stop_nothing, 1, "last [one; a shutdown hook failed without saying why]"),
    CASE(adding_and_removing, 0, "~removed ~doomed ~passed id=0 same ~same [clean]~late "),
    CASE(one_timeout_for_all, 0, "0 [clean]"),
    CASE(second_caller_waits, 0, "[the shutdown hooks are still running on another thread]last [clean]"),
    CASE(hook_asks_for_shutdown, 0, "[clean][clean]last [clean]"),
    CASE(return_from_main, 7, "last "),
    CASE(exit_in_hooks_at_exit, 3, "first last "),
    CASE(exit_in_hooks_on_request, 3, "first last "),
    CASE(exit_on_the_only_worker, 4, "queued drained=1 "),
    CASE(exit_on_a_worker_while_hooks_run, 4, "queued drained=1 "),
    CASE(child_has_its_own_hooks, 0, "child=0 own child=0 parent ~parent "),
    CASE(signal_without_opting_in, -SIGTERM, ""),
    CASE(sigterm, 0, "spry-shutdown [clean]"),
    CASE(sigint_that_the_program_blocks, 0, "spry-shutdown [clean]"),
    CASE(second_signal, 1, "[a second signal abandoned the shutdown]"),
    CASE(third_signal, -SIGTERM, "[a second signal abandoned the shutdown]"),
    CASE(child_does_not_inherit_the_handler, 0, "child=0 "),
};

START_TEST(a_program_ends_as_expected) {
    g_autofree char *output = NULL;
    signal(SIGTERM, SIG_DFL); /* Check has its own handler. */
    int status = run_program(cases[_i].program, &output);
    ck_assert_msg(status == cases[_i].status && strcmp(output, cases[_i].output) == 0,
                  "%s ended with %d and \"%.1500s\"", cases[_i].name, status, output);
}
END_TEST

static int fail_at_exit(void) {
    add(SPRY_STAGE_LAST, complain, "3 rows unsaved");
    return 0;
}

START_TEST(a_failure_at_exit_is_logged) {
    g_autofree char *output = NULL;
    ck_assert_int_eq(run_program(fail_at_exit, &output), 0);
    assert_contains(output, "at exit: 3 rows unsaved");
}
END_TEST

START_TEST(opting_in_without_threads_leaves_signals_alone) {
    g_autoptr(GError) error = NULL;
    signal(SIGTERM, SIG_DFL);
    refuse_threads(true);
    ck_assert(!spry_shutdown_on_signals(1000, &error));
    refuse_threads(false);
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_SYSTEM));
    ck_assert(signal(SIGTERM, SIG_DFL) == SIG_DFL);

    ck_assert(spry_shutdown_on_signals(1000, NULL));
    raise(SIGTERM);
    ck_assert(spry_shutdown_wait(NULL));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_program_ends_as_expected, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, a_failure_at_exit_is_logged);
    tcase_add_test(tests, opting_in_without_threads_leaves_signals_alone);
}
