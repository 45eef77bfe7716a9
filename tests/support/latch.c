#include "tests/support/latch.h"

void latch_open(Latch *latch) {
    pthread_mutex_lock(&latch->lock);
    latch->count++;
    pthread_cond_broadcast(&latch->raised);
    pthread_mutex_unlock(&latch->lock);
}

void latch_wait(Latch *latch) {
    latch_wait_for(latch, 1);
}

void latch_wait_for(Latch *latch, unsigned count) {
    pthread_mutex_lock(&latch->lock);
    while (latch->count < count)
        pthread_cond_wait(&latch->raised, &latch->lock);
    pthread_mutex_unlock(&latch->lock);
}

unsigned latch_count(Latch *latch) {
    pthread_mutex_lock(&latch->lock);
    unsigned count = latch->count;
    pthread_mutex_unlock(&latch->lock);
    return count;
}
