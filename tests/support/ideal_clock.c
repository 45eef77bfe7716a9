/* The ideal clock never runs faster than the real one. So a wait for the time that is left ends early if anything, and
 * is then repeated. spry's timers do that by themselves, and libevent keeps the real clock. */
#include "tests/support/ideal_clock.h"

#include "base/clock.h"
#include "tests/support/wrap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP (5 * SPRY_MS)
#define WORK_PER_STEP (10 * STEP)

static _Atomic SpryTime ideal; /* 0 while it is not in use. */

/* Relaxed, so that it gives ThreadSanitizer no ordering that spry itself lacks. */
static SpryTime ideal_now(void) {
    return atomic_load_explicit(&ideal, memory_order_relaxed);
}

static SpryTime time_of(const struct timespec *time) {
    return time->tv_sec * SPRY_SECOND + time->tv_nsec;
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *now) {
    if (clock != CLOCK_MONOTONIC || !ideal_now())
        return real_clock_gettime(clock, now);
    /* As on a real clock, no two readings are equal. */
    *now = spry_timespec(atomic_fetch_add_explicit(&ideal, 1, memory_order_relaxed));
    return 0;
}

WRAP(gint64, g_get_monotonic_time, void) {
    return spry_now() / 1000;
}

WRAP(void, g_usleep, gulong micros) {
    SpryTime end = ideal_now() + (SpryTime)micros * 1000;
    real_g_usleep(micros);
    while (ideal_now() && ideal_now() < end)
        real_g_usleep((gulong)MAX(end - ideal_now(), STEP) / 1000);
}

/* A thread that yields is polling, and would keep the clock from going on. */
WRAP(int, sched_yield, void) {
    return ideal_now() ? usleep(STEP / 1000) : real_sched_yield();
}

static bool is_early(const struct timespec *deadline) {
    return ideal_now() && ideal_now() < time_of(deadline);
}

static struct timespec on_real_clock(const struct timespec *deadline) {
    if (!ideal_now())
        return *deadline;
    struct timespec now;
    real_clock_gettime(CLOCK_MONOTONIC, &now);
    return spry_timespec(time_of(&now) + (is_early(deadline) ? MAX(time_of(deadline) - ideal_now(), STEP) : 0));
}

/* An early end is a spurious wake-up. */
WRAP(int, pthread_cond_clockwait, pthread_cond_t *cond, pthread_mutex_t *lock, clockid_t clock,
     const struct timespec *deadline) {
    struct timespec until = on_real_clock(deadline);
    int failure = real_pthread_cond_clockwait(cond, lock, clock, &until);
    return failure == ETIMEDOUT && is_early(deadline) ? 0 : failure;
}

WRAP(int, sem_clockwait, sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    for (;;) {
        struct timespec until = on_real_clock(deadline);
        int result = real_sem_clockwait(semaphore, clock, &until);
        if (result == 0 || errno != ETIMEDOUT || !is_early(deadline))
            return result;
    }
}

/* One that waits for a core is not asleep. */
static bool is_asleep(DIR *threads, const char *id) {
    char path[NAME_MAX + sizeof "/stat"], text[64] = "";
    g_snprintf(path, sizeof path, "%s/stat", id);
    int fd = openat(dirfd(threads), path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool was_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    return was_read && strstr(text, ") S ");
}

static bool others_are_asleep(DIR *threads) {
    rewinddir(threads);
    for (const struct dirent *thread; (thread = readdir(threads));)
        if (thread->d_name[0] != '.' && atoi(thread->d_name) != gettid() && !is_asleep(threads, thread->d_name))
            return false;
    return true;
}

static SpryTime work_done(void) {
    struct timespec used;
    real_clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return time_of(&used);
}

static void *keep_time(void *threads) {
    for (SpryTime work = work_done();; work = work_done()) {
        do
            real_g_usleep(STEP / 1000);
        while (!others_are_asleep(threads) && work_done() < work + WORK_PER_STEP);
        atomic_fetch_add_explicit(&ideal, STEP, memory_order_relaxed);
    }
    return NULL;
}

static void use_real_clock(void) {
    ideal = 0;
}

void use_ideal_clock(void) {
    ideal = spry_now();
    pthread_t keeper;
    DIR *threads = opendir("/proc/self/task");
    if (!threads || pthread_create(&keeper, NULL, keep_time, threads) != 0)
        g_error("cannot start the ideal clock");
    pthread_detach(keeper);
    pthread_atfork(NULL, NULL, use_real_clock);
}
