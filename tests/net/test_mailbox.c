#include "net/loop/mailbox.h"
#include "tests/support/suite.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static SpryMailbox mailbox;

static void set_up(void) {
    ck_assert(spry_mailbox_init(&mailbox));
}

static void tear_down(void) {
    spry_mailbox_clear(&mailbox);
}

/* Leaves the count as it was. */
static eventfd_t signals(void) {
    eventfd_t count = 0;
    if (poll(&(struct pollfd){ .fd = mailbox.fd, .events = POLLIN }, 1, 0) == 1) {
        ck_assert_int_eq(eventfd_read(mailbox.fd, &count), 0);
        ck_assert_int_eq(eventfd_write(mailbox.fd, count), 0);
    }
    return count;
}

START_TEST(jobs_come_out_oldest_first) {
    SpryJob jobs[3] = { 0 };
    for (int i = 0; i < 3; i++)
        spry_mailbox_post(&mailbox, &jobs[i]);
    ck_assert_ptr_eq(spry_mailbox_take(&mailbox), &jobs[0]);
    ck_assert(jobs[0].next == &jobs[1] && jobs[1].next == &jobs[2] && !jobs[2].next);
    ck_assert_ptr_null(spry_mailbox_take(&mailbox));
}
END_TEST

START_TEST(a_busy_loop_is_not_signalled_and_may_not_sleep) {
    SpryJob job = { 0 };
    spry_mailbox_post(&mailbox, &job);
    ck_assert_uint_eq(signals(), 0);
    ck_assert(!spry_mailbox_sleep(&mailbox));
    ck_assert_ptr_eq(spry_mailbox_take(&mailbox), &job);
}
END_TEST

START_TEST(a_burst_signals_a_sleeping_loop_once) {
    SpryJob jobs[3] = { 0 };
    for (unsigned sleeps = 1; sleeps <= 2; sleeps++) {
        ck_assert(spry_mailbox_sleep(&mailbox));
        for (int i = 0; i < 3; i++)
            spry_mailbox_post(&mailbox, &jobs[i]);
        ck_assert_uint_eq(signals(), sleeps);
        ck_assert_ptr_eq(spry_mailbox_take(&mailbox), &jobs[0]);
    }
}
END_TEST

START_TEST(a_loop_that_woke_for_another_reason_is_not_signalled) {
    ck_assert(spry_mailbox_sleep(&mailbox));
    ck_assert_ptr_null(spry_mailbox_take(&mailbox));

    SpryJob job = { 0 };
    ck_assert(spry_mailbox_sleep(&mailbox));
    spry_mailbox_wake(&mailbox);
    spry_mailbox_post(&mailbox, &job);
    ck_assert_uint_eq(signals(), 0);
    ck_assert_ptr_eq(spry_mailbox_take(&mailbox), &job);
}
END_TEST

enum {
    POSTERS = 4,
    LETTERS = 20000,
};

static SpryJob letters[POSTERS * LETTERS];

static void *post_letters(void *first) {
    for (int i = 0; i < LETTERS; i++)
        spry_mailbox_post(&mailbox, (SpryJob *)first + i);
    return NULL;
}

/* A lost signal hangs this test. */
START_TEST(racing_posters_lose_nothing_and_keep_their_order) {
    int epoll = epoll_create1(0);
    struct epoll_event event = { .events = EPOLLIN | EPOLLET };
    ck_assert_int_eq(epoll_ctl(epoll, EPOLL_CTL_ADD, mailbox.fd, &event), 0);
    pthread_t posters[POSTERS];
    for (int i = 0; i < POSTERS; i++)
        ck_assert_int_eq(pthread_create(&posters[i], NULL, post_letters, &letters[i * LETTERS]), 0);

    ptrdiff_t next[POSTERS] = { 0 };
    int out_of_order = 0;
    for (int taken = 0; taken < POSTERS * LETTERS;) {
        if (spry_mailbox_sleep(&mailbox))
            epoll_wait(epoll, &event, 1, -1);
        for (SpryJob *job = spry_mailbox_take(&mailbox); job; job = job->next, taken++)
            out_of_order += (job - letters) % LETTERS != next[(job - letters) / LETTERS]++;
    }
    ck_assert_int_eq(out_of_order, 0);

    for (int i = 0; i < POSTERS; i++)
        pthread_join(posters[i], NULL);
    ck_assert_uint_eq(signals(), mailbox.signals_due);
    close(epoll);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, jobs_come_out_oldest_first);
    tcase_add_test(tests, a_busy_loop_is_not_signalled_and_may_not_sleep);
    tcase_add_test(tests, a_burst_signals_a_sleeping_loop_once);
    tcase_add_test(tests, a_loop_that_woke_for_another_reason_is_not_signalled);
    tcase_add_test(tests, racing_posters_lose_nothing_and_keep_their_order);
}
