/* A group of loops, which stops with its last reference. spry_loops_free drops one, and never on one of the loops. */
#ifndef SPRY_NET_LOOP_LOOPS_H
#define SPRY_NET_LOOP_LOOPS_H

#include "net/loop/loop.h"

#include <spry/loops.h>

enum {
    SPRY_MAX_LOOPS = 1024,
};

struct SpryLoops {
    atomic_uint references;
    uint32_t count;
    pid_t owner; /* A forked child has none of the threads. */
    SpryLoop *loops[];
};

SpryLoops *spry_loops_ref(SpryLoops *loops);

#endif
