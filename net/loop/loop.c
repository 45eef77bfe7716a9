#include "net/loop/loop.h"

#include "base/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define LATE (10 * SPRY_MS) /* More than libevent's coarse clock explains. */

static _Thread_local SpryLoop *current;

static void wake(SpryLoop *loop) {
    spry_mailbox_wake(&loop->mailbox);
    loop->now = spry_now();
}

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
    while (loop->deferred) {
        SpryJob *deferred = g_steal_pointer(&loop->deferred);
        loop->deferred_end = &loop->deferred;
        run_jobs(deferred);
    }
}

static void run_loop(void *data) {
    SpryLoop *loop = current = data;
    while (!loop->stopped) {
        bool may_wait = !loop->chores.waiting && spry_mailbox_sleep(&loop->mailbox);
        event_base_loop(loop->base, may_wait ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
        if (G_UNLIKELY(loop->catching_up_to))
            follow_catching_up(loop);
        SpryJob *posted = spry_mailbox_take(&loop->mailbox);
        loop->now = spry_now();
        run_jobs(posted);
        run_deferred(loop);
        if (G_UNLIKELY(loop->chores.waiting)) {
            spry_chores_run(&loop->chores, &loop->now);
            run_deferred(loop);
        }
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

static void on_ready(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data) {
    SpryWatch *watch = data;
    SpryLoop *loop = watch->loop;
    wake(loop);
    loop->is_behind |= watch->served_at < loop->catching_up_to;
    watch->served_at = loop->now;
    watch->ready(watch);
}

void spry_watch_init(SpryWatch *watch, SpryLoop *loop, int fd, short what, void (*ready)(SpryWatch *watch)) {
    *watch = (SpryWatch){ .loop = loop, .ready = ready, .served_at = loop->now };
    event_assign(&watch->event, loop->base, fd, (short)(what | EV_PERSIST), on_ready, watch);
}

bool spry_watch_set(SpryWatch *watch, bool on) {
    if (on == watch->on)
        return true;
    if (!on)
        event_del(&watch->event);
    else if (event_add(&watch->event, NULL) < 0)
        return false;
    watch->on = on;
    return true;
}

static bool must_catch_up(SpryLoop *loop, SpryTime deadline) {
    if (loop->now - deadline < LATE || deadline <= loop->caught_up_to)
        return false;
    if (!loop->catching_up_to) {
        loop->catching_up_to = loop->now;
        loop->is_behind = true;
    }
    return true;
}

/* libevent's clock is coarse, so its timers can fire early. */
static void on_timer(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data) {
    SpryTimer *timer = data;
    wake(timer->loop);
    if (timer->loop->now < timer->deadline || must_catch_up(timer->loop, timer->deadline)) {
        spry_timer_set(timer, timer->deadline);
        return;
    }
    timer->deadline = SPRY_NEVER;
    timer->due(timer);
}

void spry_timer_init(SpryTimer *timer, SpryLoop *loop, void (*due)(SpryTimer *timer)) {
    *timer = (SpryTimer){ .loop = loop, .due = due, .deadline = SPRY_NEVER };
    event_assign(&timer->event, loop->base, -1, 0, on_timer, timer);
}

void spry_timer_set(SpryTimer *timer, SpryTime deadline) {
    timer->deadline = deadline;
    if (deadline == SPRY_NEVER) {
        event_del(&timer->event);
        return;
    }
    SpryTime micros = (MAX(deadline - timer->loop->now, 0) + 999) / 1000;
    event_add(&timer->event, &(struct timeval){ .tv_sec = micros / 1000000, .tv_usec = micros % 1000000 });
}
