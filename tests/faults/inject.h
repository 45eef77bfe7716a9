/* Stands between spry and the system, through the linker's --wrap, and disturbs the calls that a plan names. */
#ifndef SPRY_TESTS_INJECT_H
#define SPRY_TESTS_INJECT_H

#include <stdbool.h>

typedef enum {
    AT_ACCEPT = 1 << 0,
    AT_CONNECT = 1 << 1,
    AT_SOCKET = 1 << 2,
    AT_EVENTFD = 1 << 3,
    AT_RECV = 1 << 4,
    AT_SEND = 1 << 5, /* And sendmsg. */
    AT_THREAD = 1 << 6,
    AT_BLOCK = 1 << 7,
    AT_MALLOC = 1 << 8, /* On spry's threads only, since Check uses it too. */
    AT_WATCH = 1 << 9,  /* Adding a descriptor to an epoll set. */
} Point;

typedef struct {
    unsigned points;
    unsigned skip;       /* How many calls at those points go well first. */
    bool lasts;          /* All later calls are disturbed too. */
    unsigned period;     /* Or every so many of them. */
    int error;           /* The call fails with this, ... */
    unsigned most_bytes; /* ... or moves only so many bytes, ... */
    void (*act)(void);   /* ... or follows this. */
} Plan;

void inject(Plan plan);
/* Ends the plan. False if it never came to disturb a call. */
bool stop_injecting(void);

#endif
