/* Runs a real loop one turn at a time. Between turns its thread is held, so the test may act in that thread's place. */
#ifndef SPRY_TESTS_STEPPER_H
#define SPRY_TESTS_STEPPER_H

#include "net/loop/loop.h"

/* One at a time in a process. */
SpryLoop *stepper_start(void);
void stepper_stop(void);

/* Runs what the test has deferred and one slice of the chores, and then a turn that does not wait for events, up to its
 * chores. */
void step(void);

#define step_until(condition)                                                                                          \
    while (!(condition))                                                                                               \
    step()

#endif
