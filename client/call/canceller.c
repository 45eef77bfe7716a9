#include "client/call/canceller.h"

struct SpryCanceller {
    atomic_uint references;
    pthread_mutex_t lock; /* Guards the rest. */
    bool has_cancelled;
    GQueue calls;
};

SpryCanceller *spry_canceller_new(void) {
    SpryCanceller *canceller = g_new(SpryCanceller, 1);
    *canceller = (SpryCanceller){ .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER };
    return canceller;
}

SpryCanceller *spry_canceller_ref(SpryCanceller *canceller) {
    atomic_fetch_add(&canceller->references, 1);
    return canceller;
}

void spry_canceller_free(SpryCanceller *canceller) {
    if (canceller && atomic_fetch_sub(&canceller->references, 1) == 1)
        g_free(canceller);
}

void spry_canceller_add(SpryCanceller *canceller, SpryCancellable *cancellable, SpryLoop *loop,
                        void (*cancel)(SpryCancellable *cancellable)) {
    *cancellable = (SpryCancellable){ .place.data = cancellable, .loop = loop, .cancel = cancel };
    pthread_mutex_lock(&canceller->lock);
    bool is_late = canceller->has_cancelled;
    g_queue_push_tail_link(&canceller->calls, &cancellable->place);
    pthread_mutex_unlock(&canceller->lock);
    if (is_late)
        cancel(cancellable);
}

void spry_canceller_remove(SpryCanceller *canceller, SpryCancellable *cancellable) {
    pthread_mutex_lock(&canceller->lock);
    g_queue_unlink(&canceller->calls, &cancellable->place);
    pthread_mutex_unlock(&canceller->lock);
}

/* Only this loop can complete its calls, so they stay valid once the lock is released. */
static void cancel_on_this_loop(void *data) {
    g_autoptr(SpryCanceller) canceller = data;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    pthread_mutex_lock(&canceller->lock);
    for (GList *place = canceller->calls.head; place; place = place->next)
        if (((SpryCancellable *)place->data)->loop == spry_loop_current())
            g_ptr_array_add(own, place->data);
    pthread_mutex_unlock(&canceller->lock);
    for (guint i = 0; i < own->len; i++)
        ((SpryCancellable *)own->pdata[i])->cancel(own->pdata[i]);
}

void spry_canceller_cancel(SpryCanceller *canceller) {
    g_return_if_fail(canceller);
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    pthread_mutex_lock(&canceller->lock);
    canceller->has_cancelled = true;
    for (GList *place = canceller->calls.head; place; place = place->next) {
        SpryLoop *loop = ((SpryCancellable *)place->data)->loop;
        if (!g_ptr_array_find(loops, loop, NULL)) {
            g_ptr_array_add(loops, loop);
            spry_loop_call(loop, cancel_on_this_loop, spry_canceller_ref(canceller));
        }
    }
    pthread_mutex_unlock(&canceller->lock);
}
