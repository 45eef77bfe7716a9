#include "server/observe/roll.h"

void spry_roll_add(SpryRoll *roll, GList *entry) {
    pthread_mutex_lock(&roll->lock);
    g_queue_push_tail_link(&roll->calls, entry);
    pthread_mutex_unlock(&roll->lock);
}

void spry_roll_remove(SpryRoll *roll, GList *entry) {
    pthread_mutex_lock(&roll->lock);
    g_queue_unlink(&roll->calls, entry);
    pthread_mutex_unlock(&roll->lock);
}

void spry_roll_await_readers(SpryRoll *roll) {
    pthread_mutex_lock(&roll->lock);
    pthread_mutex_unlock(&roll->lock);
}

void spry_roll_read(SpryRoll *roll, SpryTime now, SpryTime least_age, GArray *samples) {
    pthread_mutex_lock(&roll->lock);
    for (const GList *entry = roll->calls.head; entry; entry = entry->next) {
        SpryCallSample sample;
        if (roll->sample(entry->data, now, &sample) && sample.age >= least_age)
            g_array_append_val(samples, sample);
    }
    pthread_mutex_unlock(&roll->lock);
}
