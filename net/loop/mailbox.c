#include "net/loop/mailbox.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static SpryJob sleep_mark, vacancy_mark;

bool spry_mailbox_init(SpryMailbox *mailbox) {
    *mailbox = (SpryMailbox){ .fd = eventfd(0, EFD_CLOEXEC) };
    sem_init(&mailbox->handed_back, 0, 0);
    return mailbox->fd >= 0;
}

void spry_mailbox_clear(SpryMailbox *mailbox) {
    while (mailbox->signals_due) {
        eventfd_t signals = 0;
        if (eventfd_read(mailbox->fd, &signals) != 0 && errno != EINTR)
            break;
        mailbox->signals_due -= signals;
    }
    close(mailbox->fd);
    sem_destroy(&mailbox->handed_back);
}

void spry_mailbox_post(SpryMailbox *mailbox, SpryJob *job) {
    int fd = mailbox->fd; /* The job may be the one that ends the loop. */
    SpryJob *newest = atomic_load_explicit(&mailbox->newest, memory_order_relaxed);
    do
        job->next = newest == &sleep_mark || newest == &vacancy_mark ? NULL : newest;
    while (!atomic_compare_exchange_weak(&mailbox->newest, &newest, job));
    if (newest == &sleep_mark)
        eventfd_write(fd, 1);
    else if (newest == &vacancy_mark)
        spry_mailbox_hand_back(mailbox);
}

bool spry_mailbox_sleep(SpryMailbox *mailbox) {
    SpryJob *empty = NULL;
    mailbox->marked = atomic_compare_exchange_strong(&mailbox->newest, &empty, &sleep_mark);
    return mailbox->marked;
}

void spry_mailbox_wake(SpryMailbox *mailbox) {
    SpryJob *mark = &sleep_mark;
    if (mailbox->marked && !atomic_compare_exchange_strong(&mailbox->newest, &mark, NULL))
        mailbox->signals_due++;
    mailbox->marked = false;
}

SpryJob *spry_mailbox_take(SpryMailbox *mailbox) {
    spry_mailbox_wake(mailbox);
    SpryJob *oldest = NULL, *next;
    for (SpryJob *job = atomic_exchange(&mailbox->newest, NULL); job; job = next) {
        next = job->next;
        job->next = oldest;
        oldest = job;
    }
    return oldest;
}

bool spry_mailbox_vacate(SpryMailbox *mailbox) {
    SpryJob *empty = NULL;
    return atomic_compare_exchange_strong(&mailbox->newest, &empty, &vacancy_mark);
}

void spry_mailbox_hand_back(SpryMailbox *mailbox) {
    sem_post(&mailbox->handed_back);
}

bool spry_mailbox_occupy(SpryMailbox *mailbox) {
    SpryJob *mark = &vacancy_mark;
    return atomic_compare_exchange_strong(&mailbox->newest, &mark, NULL);
}

bool spry_mailbox_await_hand_back(SpryMailbox *mailbox, SpryTime deadline) {
    return spry_sem_wait_until(&mailbox->handed_back, deadline);
}
