/* A counter that threads raise and wait on, so that tests wait for events and never for time. */
#ifndef SPRY_TESTS_LATCH_H
#define SPRY_TESTS_LATCH_H

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t raised;
    unsigned count;
} Latch;

#define LATCH                                                                                                          \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 }

void latch_open(Latch *latch);
/* Until the latch has been opened once. */
void latch_wait(Latch *latch);
/* Until it has been opened `count` times. */
void latch_wait_for(Latch *latch, unsigned count);
unsigned latch_count(Latch *latch);

#endif
