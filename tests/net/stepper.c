#include "tests/net/stepper.h"

#include "tests/support/latch.h"

static SpryLoop *loop;
static Latch held = LATCH, released = LATCH;

static void hold(SpryJob *job G_GNUC_UNUSED) {
    unsigned turn = latch_count(&held) + 1;
    latch_open(&held);
    latch_wait_for(&released, turn);
}

/* Deferred now, the hold comes after whatever this turn's events have deferred. */
static void defer_hold(void *data G_GNUC_UNUSED) {
    static SpryJob job = { .run = hold };
    spry_loop_defer(loop, &job);
}

SpryLoop *stepper_start(void) {
    loop = spry_loop_start("stepper", NULL);
    g_assert(loop);
    spry_loop_call(loop, defer_hold, NULL);
    latch_wait_for(&held, latch_count(&released) + 1);
    return loop;
}

void step(void) {
    spry_loop_call(loop, defer_hold, NULL);
    latch_open(&released);
    latch_wait_for(&held, latch_count(&released) + 1);
}

void stepper_stop(void) {
    latch_open(&released);
    spry_loop_stop(loop);
}
