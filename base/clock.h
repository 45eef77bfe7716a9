/* Time, as nanoseconds on the monotonic clock. */
#ifndef SPRY_BASE_CLOCK_H
#define SPRY_BASE_CLOCK_H

#include <pthread.h>
#include <semaphore.h>
#include <spry/base.h>
#include <time.h>

typedef int64_t SpryTime;

#define SPRY_MS INT64_C(1000000)
#define SPRY_SECOND (1000 * SPRY_MS)
#define SPRY_NEVER INT64_MAX

static inline SpryTime spry_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SPRY_SECOND + now.tv_nsec;
}

/* SPRY_UNLIMITED gives SPRY_NEVER, and SPRY_NONE gives `start`. */
static inline SpryTime spry_after(SpryTime start, uint32_t ms) {
    if (ms >= SPRY_NONE)
        return ms == SPRY_NONE ? start : SPRY_NEVER;
    return start + ms * SPRY_MS;
}

static inline struct timespec spry_timespec(SpryTime time) {
    return (struct timespec){ .tv_sec = time / SPRY_SECOND, .tv_nsec = time % SPRY_SECOND };
}

/* Rounds up. 0 once `deadline` has passed, and SPRY_UNLIMITED for SPRY_NEVER. */
uint32_t spry_ms_until(SpryTime deadline);

/* Waits once, as pthread_cond_wait does. False if `deadline` has passed. */
bool spry_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, SpryTime deadline);

/* For a semaphore's only waiter. False if `deadline` passes first. A signal's handler does not end the wait. */
bool spry_sem_wait_until(sem_t *semaphore, SpryTime deadline);

#endif
