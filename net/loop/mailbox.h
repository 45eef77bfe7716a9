/* Carries jobs from any thread to one loop, without a lock.
 *
 * Before the loop sleeps it leaves a mark in the empty mailbox. Only the post that replaces the mark signals the
 * eventfd, so a busy loop costs its posters no system call. The eventfd is watched edge-triggered and never read while
 * the loop runs: its count tells at the end whether a poster is still on its way to signal it.
 *
 * Another mark says that the loop is vacant. Whoever removes it decides who runs the loop: a guest keeps it, and a
 * poster hands it back to the loop's own thread. */
#ifndef SPRY_NET_LOOP_MAILBOX_H
#define SPRY_NET_LOOP_MAILBOX_H

#include "base/clock.h"

#include <semaphore.h>
#include <stdatomic.h>

/* Embedded in its owner, which zeroes it and sets `run`. A job is in one list at a time. */
typedef struct SpryJob SpryJob;
struct SpryJob {
    void (*run)(SpryJob *job);
    SpryJob *next;
    bool deferred;
};

typedef struct {
    _Atomic(SpryJob *) newest;
    int fd;
    bool marked;          /* The loop's, as is the next. */
    uint64_t signals_due; /* How many marks posters have replaced. */
    sem_t handed_back;
} SpryMailbox;

/* False with errno set. */
bool spry_mailbox_init(SpryMailbox *mailbox);
/* Once nobody will post again. */
void spry_mailbox_clear(SpryMailbox *mailbox);

/* Any thread; never blocks. */
void spry_mailbox_post(SpryMailbox *mailbox, SpryJob *job);

/* The rest is for the loop. This one says whether it may sleep, and if so the next post will signal. */
bool spry_mailbox_sleep(SpryMailbox *mailbox);
/* Posts need not signal any more. */
void spry_mailbox_wake(SpryMailbox *mailbox);
/* Returns the jobs, oldest first. */
SpryJob *spry_mailbox_take(SpryMailbox *mailbox);
static inline bool spry_mailbox_is_empty(const SpryMailbox *mailbox) {
    return !atomic_load_explicit(&mailbox->newest, memory_order_relaxed);
}

/* These two give up the loop. The first fails if there is a job. */
bool spry_mailbox_vacate(SpryMailbox *mailbox);
void spry_mailbox_hand_back(SpryMailbox *mailbox);
/* These two say whether the caller has got the loop. Any thread may try the first, and the loop's own the second. */
bool spry_mailbox_occupy(SpryMailbox *mailbox);
bool spry_mailbox_await_hand_back(SpryMailbox *mailbox, SpryTime deadline);

#endif
