/* The listening sockets of one port, watched by a loop. On that loop. */
#ifndef SPRY_NET_SOCKET_LISTENERS_H
#define SPRY_NET_SOCKET_LISTENERS_H

#include "base/log.h"
#include "net/loop/loop.h"
#include "net/socket/listen.h"

typedef struct SpryListeners SpryListeners;

typedef struct {
    SpryWatch watch;
    SpryListeners *group;
    int fd;
    bool is_loopback;
} SpryListener;

/* Starts as zeroes. */
struct SpryListeners {
    SpryListener *each;
    unsigned count;
    void (*ready)(SpryListener *listener);
    SpryTimer pause;
    SpryLogLimit log;
    GList claim; /* Its `data` is set once this process has claimed them. */
};

/* Any thread, before they are watched. Takes the descriptors, and empties `fds`. */
void spry_listeners_init(SpryListeners *listeners, GArray *fds);
/* Any thread, once. This process is to serve them, so a forked child closes its copies. It would hold the port and
 * never answer. */
void spry_listeners_claim(SpryListeners *listeners);
/* Calls `ready` while a connection waits. */
void spry_listeners_watch(SpryListeners *listeners, SpryLoop *loop, void (*ready)(SpryListener *listener));
/* For when none can be accepted: the listener stays readable, and would spin the loop. */
void spry_listeners_pause(SpryListeners *listeners, SpryTime time);
/* The same with a warning, for when the system has refused with the errno `cause`. */
void spry_listeners_back_off(SpryListeners *listeners, int cause);
/* Out of descriptors, accepting fails whether or not one does. */
bool spry_listener_has_waiting(const SpryListener *listener);
/* Any thread if they were never watched. Does nothing the second time. */
void spry_listeners_close(SpryListeners *listeners);

#endif
