/* A clock for tests whose verdict depends on what happens before a timeout. It stands still while a thread waits for a
 * core, so a busy machine only makes such a test take longer. */
#ifndef SPRY_TESTS_IDEAL_CLOCK_H
#define SPRY_TESTS_IDEAL_CLOCK_H

/* From now on, time passes for spry and for the test while all threads of the process sleep, in steps of 5 ms. Work
 * takes a tenth of its CPU time, so sleep or call sched_yield when you poll. Another process's work still takes real
 * time.
 *
 * Call it first, or make it a suite's checked fixture. It adds a thread, which opens descriptors. */
void use_ideal_clock(void);

#endif
