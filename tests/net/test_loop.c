#include "base/thread.h"
#include "tests/net/stepper.h"
#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

static Latch done = LATCH;

/* A letter for each thing that ran, in order. */
static char history[16];

static void record(char letter) {
    history[strlen(history)] = letter;
}

static SpryLoop *start_loop(void) {
    g_autoptr(GError) error = NULL;
    SpryLoop *loop = spry_loop_start("test-loop", &error);
    assert_ok(loop != NULL, error);
    return loop;
}

typedef struct {
    SpryLoop *loop;
    char *thread;
} Place;

static void note_place(void *data) {
    *(Place *)data = (Place){ spry_loop_current(), g_strdup(spry_thread_name()) };
    latch_open(&done);
}

START_TEST(a_call_runs_on_the_loops_thread) {
    SpryLoop *loop = start_loop();
    Place place = { 0 };
    spry_loop_call(loop, note_place, &place);
    latch_wait(&done);
    ck_assert_ptr_eq(place.loop, loop);
    ck_assert_pstr_eq(place.thread, "test-loop");
    ck_assert_ptr_null(spry_loop_current());
    spry_loop_stop(loop);
    g_free(place.thread);
}
END_TEST

static void count(void *counter) {
    ++*(int *)counter;
}

START_TEST(stopping_runs_what_was_posted) {
    for (int posts = 0; posts < 100; posts++) {
        SpryLoop *loop = start_loop();
        int ran = 0;
        for (int i = 0; i < posts; i++)
            spry_loop_call(loop, count, &ran);
        spry_loop_stop(loop);
        ck_assert_int_eq(ran, posts);
    }
    spry_loop_stop(NULL);
}
END_TEST

static void open_done(void *data G_GNUC_UNUSED) {
    latch_open(&done);
}

/* Each post races with the loop on its way to sleep. A lost signal hangs this test. */
START_TEST(every_post_wakes_the_loop) {
    SpryLoop *loop = start_loop();
    for (unsigned posts = 1; posts <= 2000; posts++) {
        spry_loop_call(loop, open_done, NULL);
        latch_wait_for(&done, posts);
    }
    spry_loop_stop(loop);
    ck_assert_uint_eq(latch_count(&done), 2000);
}
END_TEST

static void record_second(SpryJob *job G_GNUC_UNUSED) {
    record('2');
}

static void record_first(SpryJob *job G_GNUC_UNUSED) {
    static SpryJob second = { .run = record_second };
    record('1');
    spry_loop_defer(spry_loop_current(), &second);
}

static void defer_first(void *data G_GNUC_UNUSED) {
    static SpryJob first = { .run = record_first };
    spry_loop_defer(spry_loop_current(), &first);
    record('p');
}

START_TEST(a_deferred_job_runs_once_at_the_end_of_each_turn) {
    SpryLoop *loop = stepper_start();
    for (int turn = 0; turn < 2; turn++) {
        spry_loop_call(loop, defer_first, NULL);
        spry_loop_call(loop, defer_first, NULL);
        step();
    }
    stepper_stop();
    ck_assert_str_eq(history, "pp12pp12");
}
END_TEST

static void record_ready(SpryWatch *watch G_GNUC_UNUSED) {
    record('w');
}

START_TEST(a_watch_fires_each_turn_while_on_and_ready) {
    SpryLoop *loop = stepper_start();
    int fd = eventfd(0, 0);
    SpryWatch watch;
    spry_watch_init(&watch, loop, fd, EV_READ, record_ready);
    spry_watch_set(&watch, true);
    step();
    ck_assert_str_eq(history, "");

    eventfd_write(fd, 1);
    step();
    spry_loop_call(loop, defer_first, NULL);
    step();
    ck_assert_str_eq(history, "wwp1");

    spry_watch_set(&watch, false);
    step();
    ck_assert_str_eq(history, "wwp12");
    stepper_stop();
    close(fd);
}
END_TEST

typedef struct {
    SpryTimer timer;
    SpryTime deadline, fired_at;
    int firings;
} Alarm;

static void ring(SpryTimer *timer) {
    Alarm *alarm = SPRY_CONTAINER_OF(timer, Alarm, timer);
    alarm->fired_at = spry_now();
    alarm->firings++;
    latch_open(&done);
}

static void set_alarm(Alarm *alarm, SpryLoop *loop, SpryTime delay) {
    *alarm = (Alarm){ .deadline = spry_now() + delay };
    spry_timer_init(&alarm->timer, loop, ring);
    spry_timer_set(&alarm->timer, alarm->deadline);
}

enum {
    ALARMS = 200,
};

/* The first deadlines have passed, and the rest fall between the ticks of a coarse clock. */
static void set_alarms(void *alarms) {
    for (int i = 0; i < ALARMS; i++)
        set_alarm((Alarm *)alarms + i, spry_loop_current(), (i - 5) * SPRY_MS / 7);
}

START_TEST(timers_wake_the_loop_once_and_never_early) {
    static Alarm alarms[ALARMS];
    SpryLoop *loop = start_loop();
    spry_loop_call(loop, set_alarms, alarms);
    latch_wait_for(&done, ALARMS);
    spry_loop_stop(loop);
    for (int i = 0; i < ALARMS; i++) {
        ck_assert_int_eq(alarms[i].firings, 1);
        ck_assert_int_ge(alarms[i].fired_at, alarms[i].deadline);
    }
}
END_TEST

START_TEST(timers_are_cancelled_and_moved) {
    SpryLoop *loop = stepper_start();
    Alarm cancelled, postponed, advanced, kept, last;
    set_alarm(&cancelled, loop, 0);
    spry_timer_set(&cancelled.timer, SPRY_NEVER);
    set_alarm(&postponed, loop, 0);
    spry_timer_set(&postponed.timer, spry_now() + 3600 * SPRY_SECOND);
    set_alarm(&advanced, loop, 3600 * SPRY_SECOND);
    spry_timer_set_by(&advanced.timer, spry_now());
    set_alarm(&kept, loop, 0);
    spry_timer_set_by(&kept.timer, spry_now() + 3600 * SPRY_SECOND);
    set_alarm(&last, loop, 20 * SPRY_MS);

    step_until(advanced.firings && kept.firings && last.firings);
    ck_assert_int_eq(cancelled.firings + postponed.firings, 0);

    spry_timer_set_by(&kept.timer, spry_now());
    step_until(kept.firings == 2);
    stepper_stop();
}
END_TEST

static int lowest_free_descriptor(void) {
    int fd = eventfd(0, 0);
    close(fd);
    return fd;
}

/* A loop takes four descriptors. Left to itself, libevent would exit the process. */
START_TEST(a_lack_of_descriptors_is_an_error) {
    int lowest = lowest_free_descriptor();
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)(lowest + _i), usual.rlim_max }), 0);
    g_autoptr(GError) error = NULL;
    SpryLoop *loop = spry_loop_start("starved", &error);
    setrlimit(RLIMIT_NOFILE, &usual);

    ck_assert_ptr_null(loop);
    ck_assert(g_error_matches(error, SPRY_ERROR, SPRY_ERROR_SYSTEM));
    assert_contains(error->message, "starved: Too many open files");
    ck_assert_int_eq(lowest_free_descriptor(), lowest);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_call_runs_on_the_loops_thread);
    tcase_add_test(tests, stopping_runs_what_was_posted);
    tcase_add_test(tests, every_post_wakes_the_loop);
    tcase_add_test(tests, a_deferred_job_runs_once_at_the_end_of_each_turn);
    tcase_add_test(tests, a_watch_fires_each_turn_while_on_and_ready);
    tcase_add_test(tests, timers_wake_the_loop_once_and_never_early);
    tcase_add_test(tests, timers_are_cancelled_and_moved);
    tcase_add_loop_test(tests, a_lack_of_descriptors_is_an_error, 0, 4);
}
