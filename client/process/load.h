/* What is in flight on one loop, for all its clients together. It tells when a blocked caller may have the loop. */
#ifndef SPRY_CLIENT_PROCESS_LOAD_H
#define SPRY_CLIENT_PROCESS_LOAD_H

#include "client/policy/spin.h"
#include "net/loop/rally.h"

/* The loop's. It starts as all zero. */
typedef struct {
    _Alignas(64) unsigned calls; /* And attempts that their calls have left behind. */
    SpryRally rally;
    bool is_on_rally;
    SprySpin spin; /* Of its guests. */
} SpryLoopLoad;

static inline void spry_loop_load_add(SpryLoopLoad *load, SpryTime now) {
    load->is_on_rally = spry_rally_note(&load->rally, load->calls++ == 0, now);
}

static inline void spry_loop_load_remove(SpryLoopLoad *load) {
    load->calls--;
}

/* Whether nothing is in flight, and the next call is likely to come soon and alone. */
static inline bool spry_loop_load_invites_guest(const SpryLoopLoad *load) {
    return !load->calls && load->is_on_rally;
}

#endif
