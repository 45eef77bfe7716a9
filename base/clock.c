#include "base/clock.h"

#include <errno.h>

uint32_t spry_ms_until(SpryTime deadline) {
    if (deadline == SPRY_NEVER)
        return SPRY_UNLIMITED;
    SpryTime ms = (deadline - spry_now() + SPRY_MS - 1) / SPRY_MS;
    return (uint32_t)CLAMP(ms, 0, SPRY_NONE - 1);
}

bool spry_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, SpryTime deadline) {
    if (deadline == SPRY_NEVER)
        return pthread_cond_wait(cond, lock) == 0;
    struct timespec until = spry_timespec(deadline);
    return pthread_cond_clockwait(cond, lock, CLOCK_MONOTONIC, &until) == 0;
}

/* ThreadSanitizer knows sem_post and sem_wait, but not sem_clockwait. Passing the token through them shows it the
 * order. */
bool spry_sem_wait_until(sem_t *semaphore, SpryTime deadline) {
    if (sem_trywait(semaphore) == 0)
        return true;
    struct timespec until = spry_timespec(deadline);
    while (sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) != 0)
        if (errno != EINTR)
            return false;
    sem_post(semaphore);
    return sem_trywait(semaphore) == 0;
}
