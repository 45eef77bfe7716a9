/* A thread that runs another's loop. */
#include "base/thread.h"
#include "net/loop/loop.h"
#include "net/loop/rally.h"
#include "tests/support/latch.h"
#include "tests/support/suite.h"

#include <sys/eventfd.h>
#include <unistd.h>

static SpryLoop *loop;
static int bell;
static SpryWatch watch;
static Latch ran = LATCH;
static pthread_t runner; /* Of what opened `ran` last. */
static void (*on_bell)(void);

static void note_runner(void *data G_GNUC_UNUSED) {
    runner = pthread_self();
    latch_open(&ran);
}

static void note_job(SpryJob *job) {
    note_runner(job);
}

static void on_ready(SpryWatch *ready G_GNUC_UNUSED) {
    eventfd_read(bell, &(eventfd_t){ 0 });
    if (on_bell)
        on_bell();
    note_runner(NULL);
}

static void set_watch(void *on) {
    if (on)
        spry_watch_init(&watch, loop, bell, EV_READ, on_ready);
    spry_watch_set(&watch, on);
}

static void set_up(void) {
    loop = spry_loop_start("host", NULL);
    bell = eventfd(0, EFD_CLOEXEC);
    spry_loop_call(loop, set_watch, &watch);
}

static void tear_down(void) {
    spry_loop_call(loop, set_watch, NULL);
    spry_loop_stop(loop);
    close(bell);
}

static void expect_guest(void *data G_GNUC_UNUSED) {
    spry_loop_expect_guest(loop);
}

/* A vacancy is short, and this thread may miss it. */
static void enter(void) {
    while (!spry_loop_enter(loop)) {
        spry_loop_call(loop, expect_guest, NULL);
        g_usleep(200);
    }
}

static void vacate(void) {
    enter();
    spry_loop_expect_guest(loop);
    spry_loop_leave(loop);
}

/* A guest that was slow to begin has been sent away, and tries again. */
static void serve_bell(void) {
    for (bool has_served = false; !has_served; spry_loop_leave(loop)) {
        enter();
        unsigned before = latch_count(&ran);
        eventfd_write(bell, 1);
        spry_loop_serve(loop);
        has_served = latch_count(&ran) > before;
        if (!has_served)
            eventfd_read(bell, &(eventfd_t){ 0 });
    }
}

START_TEST(busy_loop_cannot_be_entered) {
    spry_loop_sync(loop);
    ck_assert(!spry_loop_enter(loop));
    ck_assert_ptr_null(spry_loop_current());
}
END_TEST

START_TEST(guest_serves_descriptors_and_is_sent_away_when_idle) {
    serve_bell();
    ck_assert(pthread_equal(runner, pthread_self()));
    ck_assert_ptr_null(spry_loop_current());
}
END_TEST

START_TEST(guest_leaves_posted_jobs_to_the_loops_thread) {
    enter();
    ck_assert_ptr_eq(spry_loop_current(), loop);
    spry_loop_call(loop, note_runner, NULL);
    spry_loop_serve(loop);
    ck_assert_uint_eq(latch_count(&ran), 0);
    spry_loop_expect_guest(loop);
    spry_loop_leave(loop);
    latch_wait(&ran);
    ck_assert(pthread_equal(runner, loop->thread));
}
END_TEST

static void dismiss_and_defer(void) {
    static SpryJob job = { .run = note_job };
    if (spry_loop_dismiss_guest(loop))
        spry_loop_defer(loop, &job);
}

START_TEST(dismissed_guest_leaves_deferred_jobs_too) {
    on_bell = dismiss_and_defer;
    serve_bell();
    latch_wait_for(&ran, 2);
    ck_assert(pthread_equal(runner, loop->thread));
}
END_TEST

START_TEST(vacant_loop_is_served_without_a_guest) {
    vacate();
    if (_i)
        eventfd_write(bell, 1);
    else
        spry_loop_call(loop, note_runner, NULL);
    latch_wait(&ran);
    ck_assert(pthread_equal(runner, loop->thread));
}
END_TEST

START_TEST(rally_takes_a_run_of_quick_lone_calls) {
    SpryRally rally = { 0 };
    SpryTime now = SPRY_SECOND;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < SPRY_RALLY_LENGTH; i++)
            ck_assert(!spry_rally_note(&rally, true, now += SPRY_RALLY_GAP / 2));
        ck_assert(spry_rally_note(&rally, true, now += SPRY_RALLY_GAP / 2));
        now += SPRY_RALLY_GAP;
    }
    for (int i = 0; i <= SPRY_RALLY_LENGTH; i++)
        spry_rally_note(&rally, true, now);
    ck_assert(!spry_rally_note(&rally, false, now));
    ck_assert(!spry_rally_note(&rally, true, now));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, busy_loop_cannot_be_entered);
    tcase_add_test(tests, guest_serves_descriptors_and_is_sent_away_when_idle);
    tcase_add_test(tests, guest_leaves_posted_jobs_to_the_loops_thread);
    tcase_add_test(tests, dismissed_guest_leaves_deferred_jobs_too);
    tcase_add_loop_test(tests, vacant_loop_is_served_without_a_guest, 0, 2);
    tcase_add_test(tests, rally_takes_a_run_of_quick_lone_calls);
}
