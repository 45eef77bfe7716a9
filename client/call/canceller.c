#include "client/call/canceller.h"

#include "client/client.h"

struct SpryCanceller {
    atomic_uint references;
    pthread_mutex_t lock; /* Guards the rest. */
    bool has_cancelled;
    GQueue requests;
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

bool spry_canceller_add(SpryRequest *request) {
    SpryCanceller *canceller = request->canceller;
    pthread_mutex_lock(&canceller->lock);
    bool in_time = !canceller->has_cancelled;
    if (in_time) {
        request->cancel_place.data = request;
        g_queue_push_tail_link(&canceller->requests, &request->cancel_place);
    }
    pthread_mutex_unlock(&canceller->lock);
    return in_time;
}

void spry_canceller_remove(SpryRequest *request) {
    pthread_mutex_lock(&request->canceller->lock);
    g_queue_unlink(&request->canceller->requests, &request->cancel_place);
    pthread_mutex_unlock(&request->canceller->lock);
}

/* Only this loop can complete its requests, so they stay valid once the lock is released. */
static void cancel_on_this_loop(void *data) {
    g_autoptr(SpryCanceller) canceller = data;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    pthread_mutex_lock(&canceller->lock);
    for (GList *place = canceller->requests.head; place; place = place->next)
        if (((SpryRequest *)place->data)->client->loop == spry_loop_current())
            g_ptr_array_add(own, place->data);
    pthread_mutex_unlock(&canceller->lock);
    for (guint i = 0; i < own->len; i++)
        spry_client_cancel_request(own->pdata[i]);
}

void spry_canceller_cancel(SpryCanceller *canceller) {
    g_return_if_fail(canceller);
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    pthread_mutex_lock(&canceller->lock);
    canceller->has_cancelled = true;
    for (GList *place = canceller->requests.head; place; place = place->next) {
        SpryLoop *loop = ((SpryRequest *)place->data)->client->loop;
        if (!g_ptr_array_find(loops, loop, NULL)) {
            g_ptr_array_add(loops, loop);
            spry_loop_call(loop, cancel_on_this_loop, spry_canceller_ref(canceller));
        }
    }
    pthread_mutex_unlock(&canceller->lock);
}
