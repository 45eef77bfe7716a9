/* An event loop on a thread of its own. A turn waits for events and runs their callbacks, then the posted jobs, then
 * the deferred ones, then some of the chores and what those defer. Only that thread touches the loop, its watches,
 * timers and chores, unless a function says otherwise.
 *
 * A thread that would only wait for the loop, and be waited for in turn, may run it as a guest. The loop is that
 * thread's meanwhile, and two wake-ups are saved. A guest runs neither posted jobs nor chores: when one comes it
 * leaves, and the loop's own thread goes on. */
#ifndef SPRY_NET_LOOP_LOOP_H
#define SPRY_NET_LOOP_LOOP_H

#include "base/block.h"
#include "base/clock.h"
#include "net/loop/chores.h"
#include "net/loop/mailbox.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <spry/error.h>

enum {
    SPRY_SCRATCH_SIZE = 64 << 10,
};

typedef enum {
    SPRY_RUN_BY_OWN_THREAD,
    SPRY_RUN_BY_GUEST,
    SPRY_RUN_BY_RECALLED_GUEST,  /* It leaves after this turn. */
    SPRY_RUN_BY_DISMISSED_GUEST, /* It leaves without running what is deferred. */
} SpryLoopRunner;

typedef struct {
    SpryMailbox mailbox;
    pthread_t thread;
    struct event_base *base;
    struct event mail;
    SpryJob stop;
    bool stopped;
    SpryTime now; /* As of the start of the running callback or of the jobs, or later. */
    SpryJob *deferred, **deferred_end;
    SpryChores chores;
    SpryLoopRunner runner;
    bool expects_guest; /* It is to be vacated after this turn. */
    sem_t *guest_bell;  /* To post then, or NULL. */
    SpryJob recall;
    atomic_flag is_recalled; /* That job is posted. */
    atomic_uint visits;
    SpryTime caught_up_to;              /* What had arrived by then has been read. */
    SpryTime catching_up_to;            /* While late timers wait for the same to hold of this time; else 0. */
    bool is_behind;                     /* This turn has not shown that it does. */
    SpryBlock *spare;                   /* Lent to each stream in turn, to gather its output. */
    uint8_t scratch[SPRY_SCRATCH_SIZE]; /* Lent likewise, for input. */
} SpryLoop;

/* Any thread. NULL with `error` set. */
SpryLoop *spry_loop_start(const char *name, GError **error);
/* Any other thread. Runs the jobs posted so far, then joins and frees the loop. Accepts NULL. */
void spry_loop_stop(SpryLoop *loop);

/* The loop that this thread runs, or NULL. */
SpryLoop *spry_loop_current(void);

/* Any thread. Jobs of one poster run in order. */
static inline void spry_loop_post(SpryLoop *loop, SpryJob *job) {
    spry_mailbox_post(&loop->mailbox, job);
}

/* The same for what is too rare to embed a job. */
void spry_loop_call(SpryLoop *loop, void (*function)(void *data), void *data);

/* Any other thread. Waits for the jobs posted so far, and for those that they defer. */
void spry_loop_sync(SpryLoop *loop);

/* Runs `job` once at the end of this turn, however often it is deferred until then. */
static inline void spry_loop_defer(SpryLoop *loop, SpryJob *job) {
    if (job->deferred)
        return;
    job->deferred = true;
    job->next = NULL;
    *loop->deferred_end = job;
    loop->deferred_end = &job->next;
}

/* Leaves the loop vacant at the end of this turn. A post ends that at once, but a descriptor or a timer waits for a
 * guest or for up to 4 ms. */
static inline void spry_loop_expect_guest(SpryLoop *loop) {
    loop->expects_guest = true;
}

/* The same, if none is expected yet, for a guest that waits on `bell`. Woken any sooner, it could find the loop taken.
 */
static inline void spry_loop_invite(SpryLoop *loop, sem_t *bell) {
    loop->expects_guest = true;
    loop->guest_bell = bell;
}

/* Any other thread. True if the loop was vacant: it is now this guest's, which may call the next three and must leave.
 */
bool spry_loop_enter(SpryLoop *loop);
/* Runs the callbacks of the events that have come while it was vacant, and waits for none. */
void spry_loop_poll(SpryLoop *loop);
/* Runs turns until the loop is to be vacated or needs its own thread. That is soon so if nothing happens. */
void spry_loop_serve(SpryLoop *loop);
/* The same without sleeping. False if `until` comes first. */
bool spry_loop_spin(SpryLoop *loop, SpryTime until);
/* Vacates the loop if a turn has asked for that, and else returns it to its own thread. It may be gone afterwards. */
void spry_loop_leave(SpryLoop *loop);

/* Any thread. Has spry_loop_serve return soon. */
void spry_loop_recall(SpryLoop *loop);
/* Says whether a guest runs the loop. If so, what is deferred from now on runs on the loop's own thread. */
bool spry_loop_dismiss_guest(SpryLoop *loop);

/* Calls `ready` in each turn in which a descriptor is ready, while it is on. */
typedef struct SpryWatch SpryWatch;
struct SpryWatch {
    struct event event;
    SpryLoop *loop;
    void (*ready)(SpryWatch *watch);
    SpryTime served_at;
    bool on;
};

/* `what` is EV_READ or EV_WRITE. The watch starts off. */
void spry_watch_init(SpryWatch *watch, SpryLoop *loop, int fd, short what, void (*ready)(SpryWatch *watch));
/* Turning it on fails, with errno set, when the kernel has no room for another. It then stays off. */
bool spry_watch_set(SpryWatch *watch, bool on);

/* Calls `due` once, and never before its deadline. After a pause of the process or the loop, the descriptors that
 * became ready meanwhile are served first, so that no peer is blamed for that time. */
typedef struct SpryTimer SpryTimer;
struct SpryTimer {
    struct event event;
    SpryLoop *loop;
    void (*due)(SpryTimer *timer);
    SpryTime deadline;
};

void spry_timer_init(SpryTimer *timer, SpryLoop *loop, void (*due)(SpryTimer *timer));
/* SPRY_NEVER cancels. */
void spry_timer_set(SpryTimer *timer, SpryTime deadline);

/* Makes the timer fire no later than `deadline`. A deadline that keeps receding then costs nothing,
 * and its owner looks again when the timer fires. */
static inline void spry_timer_set_by(SpryTimer *timer, SpryTime deadline) {
    if (deadline < timer->deadline)
        spry_timer_set(timer, deadline);
}

#endif
