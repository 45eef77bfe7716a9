/* A loop's watches and timers. */
#include "net/loop/loop.h"

#define LATE (10 * SPRY_MS) /* More than libevent's coarse clock explains. */

static void wake(SpryLoop *loop) {
    spry_mailbox_wake(&loop->mailbox);
    loop->now = spry_now();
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
