#include "client/call/blocking.h"

#include "base/thread.h"

/* At the end of the turn, so that the calls which have arrived in it count. */
static void wake(SpryJob *job) {
    SpryBlockingCall *blocking = SPRY_CONTAINER_OF(job, SpryBlockingCall, wake);
    const SpryLinkContext *context = blocking->call.queue->context;
    if (spry_loop_load_invites_guest(context->load) && !context->loop->expects_guest) {
        spry_loop_invite(context->loop, &blocking->done);
    } else {
        spry_loop_recall(context->loop);
        sem_post(&blocking->done);
    }
}

static void on_done(SpryClientCall *call) {
    SpryBlockingCall *blocking = SPRY_CONTAINER_OF(call, SpryBlockingCall, call);
    blocking->wake = (SpryJob){ .run = wake };
    spry_loop_defer(call->queue->context->loop, &blocking->wake);
}

/* As in any turn, events come first: a connection that the server has closed meanwhile must not get the call. */
static void run_as_guest(const SpryLinkContext *context, SpryJob *arrival) {
    SpryLoop *loop = context->loop;
    spry_loop_poll(loop);
    arrival->run(arrival);
    if (spry_spin_is_due(&context->load->spin))
        spry_spin_on_end(&context->load->spin, spry_loop_spin(loop, loop->now + SPRY_SPIN_TIME));
    spry_loop_serve(loop);
    spry_loop_leave(loop);
}

void spry_blocking_call_run(SpryBlockingCall *blocking, SpryCallQueue *queue) {
    SpryLoop *loop = queue->context->loop;
    sem_init(&blocking->done, 0, 0);
    spry_client_call_init(&blocking->call, queue, on_done);
    if (spry_loop_enter(loop))
        run_as_guest(queue->context, &blocking->call.arrival);
    else
        spry_loop_post(loop, &blocking->call.arrival);
    spry_sem_wait(&blocking->done);
    sem_destroy(&blocking->done);
}
