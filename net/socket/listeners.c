#include "net/socket/listeners.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define BACKOFF (100 * SPRY_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue claimed; /* Guarded by `lock`, as is the closing of their descriptors. */

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void give_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void close_descriptors(const SpryListeners *listeners) {
    for (unsigned i = 0; i < listeners->count; i++)
        close(listeners->each[i].fd);
}

static void after_fork_in_child(void) {
    while (claimed.head)
        close_descriptors(g_queue_pop_head_link(&claimed)->data);
    give_lock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(take_lock, give_lock, after_fork_in_child);
}

void spry_listeners_claim(SpryListeners *listeners) {
    listeners->claim.data = listeners;
    take_lock();
    g_queue_push_tail_link(&claimed, &listeners->claim);
    give_lock();
}

void spry_listeners_init(SpryListeners *listeners, GArray *fds) {
    *listeners = (SpryListeners){ .each = g_new0(SpryListener, fds->len), .count = fds->len };
    for (guint i = 0; i < fds->len; i++) {
        int fd = g_array_index(fds, int, i);
        SpryAddress address = spry_socket_address(fd);
        listeners->each[i] =
            (SpryListener){ .group = listeners, .fd = fd, .is_loopback = spry_address_is_loopback(&address) };
    }
    g_array_set_size(fds, 0);
}

static bool set_watches(SpryListeners *listeners, bool on) {
    for (unsigned i = 0; i < listeners->count; i++)
        if (!spry_watch_set(&listeners->each[i].watch, on))
            return false;
    return true;
}

void spry_listeners_pause(SpryListeners *listeners, SpryTime time) {
    set_watches(listeners, false);
    spry_timer_set(&listeners->pause, spry_now() + time);
}

void spry_listeners_back_off(SpryListeners *listeners, int cause) {
    spry_warn_limited(&listeners->log, "cannot accept connections for now: %s", g_strerror(cause));
    spry_listeners_pause(listeners, BACKOFF);
}

static void resume(SpryTimer *timer) {
    SpryListeners *listeners = SPRY_CONTAINER_OF(timer, SpryListeners, pause);
    if (!set_watches(listeners, true))
        spry_listeners_back_off(listeners, errno);
}

static void on_ready(SpryWatch *watch) {
    SpryListener *listener = SPRY_CONTAINER_OF(watch, SpryListener, watch);
    listener->group->ready(listener);
}

void spry_listeners_watch(SpryListeners *listeners, SpryLoop *loop, void (*ready)(SpryListener *listener)) {
    listeners->ready = ready;
    spry_timer_init(&listeners->pause, loop, resume);
    for (unsigned i = 0; i < listeners->count; i++)
        spry_watch_init(&listeners->each[i].watch, loop, listeners->each[i].fd, EV_READ, on_ready);
    resume(&listeners->pause);
}

bool spry_listener_has_waiting(const SpryListener *listener) {
    return poll(&(struct pollfd){ .fd = listener->fd, .events = POLLIN }, 1, 0) > 0;
}

void spry_listeners_close(SpryListeners *listeners) {
    if (listeners->ready)
        spry_timer_set(&listeners->pause, SPRY_NEVER);
    set_watches(listeners, false);
    take_lock();
    if (listeners->claim.data)
        g_queue_unlink(&claimed, &listeners->claim);
    close_descriptors(listeners);
    give_lock();
    g_free(listeners->each);
    *listeners = (SpryListeners){ 0 };
}
