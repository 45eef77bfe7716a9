#include "net/loop/loop.h"

#include "base/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* How often the loop's own thread looks after a loop that it has vacated. */
#define LOOK_IN (4 * SPRY_MS)

static _Thread_local SpryLoop *current;

static void run_jobs(SpryJob *job) {
    while (job) {
        SpryJob *next = job->next;
        job->deferred = false;
        job->run(job);
        job = next;
    }
}

/* A turn serves only so many descriptors, each in its turn. So one that finds no new ones has seen them all. */
static void follow_catching_up(SpryLoop *loop) {
    if (!loop->is_behind) {
        loop->caught_up_to = loop->catching_up_to;
        loop->catching_up_to = 0;
    }
    loop->is_behind = false;
}

static inline void run_deferred(SpryLoop *loop) {
    while (loop->deferred && loop->runner != SPRY_RUN_BY_DISMISSED_GUEST) {
        SpryJob *deferred = g_steal_pointer(&loop->deferred);
        loop->deferred_end = &loop->deferred;
        run_jobs(deferred);
    }
}

static inline void run_events(SpryLoop *loop, bool may_wait) {
    event_base_loop(loop->base, may_wait ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
    if (G_UNLIKELY(loop->catching_up_to))
        follow_catching_up(loop);
}

static inline void serve_events(SpryLoop *loop) {
    run_events(loop, !loop->chores.waiting && !loop->deferred && spry_mailbox_sleep(&loop->mailbox));
}

/* Guests. */

/* Says whether the loop is vacant now, and so no longer this thread's. */
static bool vacate_if_asked(SpryLoop *loop) {
    if (!loop->expects_guest)
        return false;
    sem_t *bell = g_steal_pointer(&loop->guest_bell);
    loop->expects_guest = false;
    bool is_vacant = !loop->stopped && !loop->deferred && !loop->chores.waiting && spry_mailbox_vacate(&loop->mailbox);
    if (bell)
        sem_post(bell);
    return is_vacant;
}

static void on_recall(SpryJob *job) {
    atomic_flag_clear(&SPRY_CONTAINER_OF(job, SpryLoop, recall)->is_recalled);
}

static void post_recall(SpryLoop *loop) {
    if (!atomic_flag_test_and_set(&loop->is_recalled))
        spry_loop_post(loop, &loop->recall);
}

void spry_loop_recall(SpryLoop *loop) {
    if (current != loop)
        post_recall(loop);
    else if (loop->runner == SPRY_RUN_BY_GUEST)
        loop->runner = SPRY_RUN_BY_RECALLED_GUEST;
}

/* A guest that has stayed from one look to the next has nothing to do, and is sent away so that all can sleep. */
static void await_return(SpryLoop *loop) {
    for (unsigned seen = loop->visits; !spry_mailbox_await_hand_back(&loop->mailbox, spry_now() + LOOK_IN);) {
        if (spry_mailbox_occupy(&loop->mailbox))
            return;
        unsigned visits = loop->visits;
        if (visits == seen)
            post_recall(loop);
        seen = visits;
    }
}

bool spry_loop_enter(SpryLoop *loop) {
    if (current || !spry_mailbox_occupy(&loop->mailbox))
        return false;
    current = loop;
    loop->runner = SPRY_RUN_BY_GUEST;
    loop->now = spry_now();
    atomic_fetch_add_explicit(&loop->visits, 1, memory_order_relaxed);
    return true;
}

void spry_loop_poll(SpryLoop *loop) {
    run_events(loop, false);
}

static bool guest_stays(const SpryLoop *loop) {
    return loop->runner == SPRY_RUN_BY_GUEST && !loop->expects_guest && !loop->chores.waiting
           && spry_mailbox_is_empty(&loop->mailbox);
}

bool spry_loop_spin(SpryLoop *loop, SpryTime until) {
    run_deferred(loop);
    while (guest_stays(loop) && spry_now() < until) {
        run_events(loop, false);
        run_deferred(loop);
    }
    return !guest_stays(loop);
}

void spry_loop_serve(SpryLoop *loop) {
    run_deferred(loop);
    while (guest_stays(loop)) {
        serve_events(loop);
        spry_mailbox_wake(&loop->mailbox);
        run_deferred(loop);
    }
}

bool spry_loop_dismiss_guest(SpryLoop *loop) {
    if (loop->runner != SPRY_RUN_BY_OWN_THREAD)
        loop->runner = SPRY_RUN_BY_DISMISSED_GUEST;
    return loop->runner != SPRY_RUN_BY_OWN_THREAD;
}

void spry_loop_leave(SpryLoop *loop) {
    current = NULL;
    loop->runner = SPRY_RUN_BY_OWN_THREAD;
    if (!vacate_if_asked(loop))
        spry_mailbox_hand_back(&loop->mailbox);
}

/* The loop's own thread. */

static void run_loop(void *data) {
    SpryLoop *loop = current = data;
    while (!loop->stopped) {
        serve_events(loop);
        SpryJob *posted = spry_mailbox_take(&loop->mailbox);
        loop->now = spry_now();
        run_jobs(posted);
        run_deferred(loop);
        if (G_UNLIKELY(loop->chores.waiting)) {
            spry_chores_run(&loop->chores, &loop->now);
            run_deferred(loop);
        }
        if (vacate_if_asked(loop))
            await_return(loop);
    }
}

/* Ending the wait is all that the signal is for. */
static void on_mail(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data G_GNUC_UNUSED) {}

static void on_stop(SpryJob *job) {
    SPRY_CONTAINER_OF(job, SpryLoop, stop)->stopped = true;
}

/* libevent exits the process if it gets no descriptors for a base's signal pipe, so look for them first. */
static bool has_descriptors(int count) {
    int fd = eventfd(0, EFD_CLOEXEC);
    if (fd < 0)
        return false;
    bool enough = count == 1 || has_descriptors(count - 1);
    close(fd);
    return enough;
}

static struct event_base *new_base(void) {
    if (!has_descriptors(3))
        return NULL;
    struct event_config *config = event_config_new();
    event_config_require_features(config, EV_FEATURE_ET);
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NO_CACHE_TIME);
    struct event_base *base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static void free_loop(SpryLoop *loop) {
    if (loop->base)
        event_base_free(loop->base);
    if (loop->mailbox.fd >= 0)
        spry_mailbox_clear(&loop->mailbox);
    spry_block_free(loop->spare);
    g_free(loop);
}

static bool watch_mailbox(SpryLoop *loop) {
    event_assign(&loop->mail, loop->base, loop->mailbox.fd, EV_READ | EV_PERSIST | EV_ET, on_mail, NULL);
    return event_add(&loop->mail, NULL) == 0;
}

SpryLoop *spry_loop_start(const char *name, GError **error) {
    SpryLoop *loop = g_new0(SpryLoop, 1);
    loop->stop.run = on_stop;
    loop->recall.run = on_recall;
    loop->chores.slice = SPRY_CHORE_SLICE;
    loop->deferred_end = &loop->deferred;
    if (spry_mailbox_init(&loop->mailbox))
        loop->base = new_base();

    if (!loop->base || !watch_mailbox(loop))
        g_set_error(error, SPRY_ERROR, SPRY_ERROR_SYSTEM, "cannot create the event loop of %s: %s", name,
                    g_strerror(errno));
    else if (spry_thread_start(&loop->thread, name, run_loop, loop, error))
        return loop;
    free_loop(loop);
    return NULL;
}

void spry_loop_stop(SpryLoop *loop) {
    if (!loop)
        return;
    spry_loop_post(loop, &loop->stop);
    pthread_join(loop->thread, NULL);
    free_loop(loop);
}

SpryLoop *spry_loop_current(void) {
    return current;
}

typedef struct {
    SpryJob job;
    void (*function)(void *data);
    void *data;
} Invocation;

static void invoke(SpryJob *job) {
    g_autofree Invocation *invocation = SPRY_CONTAINER_OF(job, Invocation, job);
    invocation->function(invocation->data);
}

void spry_loop_call(SpryLoop *loop, void (*function)(void *data), void *data) {
    Invocation *invocation = g_new(Invocation, 1);
    *invocation = (Invocation){ { .run = invoke }, function, data };
    spry_loop_post(loop, &invocation->job);
}

typedef struct {
    SpryJob job;
    sem_t reached;
} Sync;

static void end_sync(SpryJob *job) {
    sem_post(&SPRY_CONTAINER_OF(job, Sync, job)->reached);
}

static void begin_sync(SpryJob *job) {
    job->run = end_sync;
    spry_loop_defer(current, job);
}

void spry_loop_sync(SpryLoop *loop) {
    Sync sync = { .job.run = begin_sync };
    sem_init(&sync.reached, 0, 0);
    spry_loop_post(loop, &sync.job);
    spry_sem_wait(&sync.reached);
    sem_destroy(&sync.reached);
}
