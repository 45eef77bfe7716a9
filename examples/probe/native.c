#include "native.h"

#include "probe.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_llong counter;

static void ping(SpryCall *call) {
    probe_ping_reply(call);
}

static void echo(SpryCall *call, SpryBytes data) {
    probe_echo_reply(call, data);
}

static void add(SpryCall *call, int64_t a, int64_t b) {
    probe_add_reply(call, (int64_t)((uint64_t)a + (uint64_t)b));
}

static void mirror(SpryCall *call, const Batch *batch) {
    probe_mirror_reply(call, batch);
}

static void block(SpryCall *call, int32_t millis) {
    g_usleep((gulong)MAX(millis, 0) * 1000);
    probe_block_reply(call, millis);
}

typedef struct {
    SpryTask task;
    SpryCall *call;
    int32_t millis;
} Deferred;

static void answer_later(SpryTask *task) {
    const Deferred *deferred = SPRY_CONTAINER_OF(task, Deferred, task);
    probe_later_reply(deferred->call, deferred->millis);
}

/* The task is in the call's arena, and goes with the answer. */
static void later(SpryCall *call, int32_t millis) {
    Deferred *deferred = spry_arena_alloc(spry_call_arena(call), 1, sizeof *deferred);
    if (deferred)
        *deferred = (Deferred){ { .run = answer_later }, call, millis };
    if (!deferred || spry_scheduler_after(spry_call_data(call), &deferred->task, (uint32_t)MAX(millis, 0)) != SPRY_OK)
        spry_call_fail(call, "too many calls are deferred");
}

static void refuse(SpryCall *call, int32_t code) {
    probe_refuse_throw_refused(call, &(Refused){ .code = code, .why = SPRY_STR("refused") });
}

static void fail(SpryCall *call) {
    spry_call_fail(call, "it was asked to");
}

static void note(SpryCall *call G_GNUC_UNUSED, int64_t amount) {
    atomic_fetch_add(&counter, amount);
}

static void noted(SpryCall *call) {
    probe_noted_reply(call, counter);
}

static void thread_name(SpryCall *call) {
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof name);
    probe_thread_name_reply(call, spry_str(name));
}

SpryService *native_probe_new(SpryScheduler *scheduler) {
    static const ProbeHandlers handlers = {
        .ping = ping,
        .echo = echo,
        .add = add,
        .mirror = mirror,
        .block = block,
        .later = later,
        .refuse = refuse,
        .fail = fail,
        .note = note,
        .noted = noted,
        .thread_name = thread_name,
    };
    return probe_service_new(&handlers, scheduler);
}
