/* A fan-out holds its calls back until it runs, so that one which cannot run has sent nothing.
 *
 * A call that ends on its loop only counts down. The last one wakes the one thread that decodes all results and runs
 * all callbacks, so a fan-out takes one place in the callback pool, or none, however many calls it has. */
#include "client/fan_out.h"

#include "base/error.h"
#include "base/options.h"
#include "base/thread.h"
#include "client/call/admission.h"
#include "client/client.h"
#include "pool/pool.h"

typedef struct Member Member;
struct Member {
    SpryFanOut *fan_out;
    Member *next;
    SpryClient *client; /* A reference. */
    SpryFunction callback;
    void *data;
    const void *result;
    SpryClientCall call;
};

struct SpryFanOut {
    atomic_uint references;
    SpryCanceller *canceller;
    Member *first, **end;
    GError *refusal; /* Of a call that could not become a member. */
    bool has_run, keeps_going;
    atomic_size_t unfinished; /* Its calls in flight, and one more while they are being sent. */
    _Atomic(Member *) failed_first;

    /* What follows the last call: this task, or without a pool the thread that waits. */
    SpryPool *pool;
    SpryTask task;
    SpryFanOutCallback callback;
    void *data;
    SpryAmbient ambient;
    sem_t has_ended;
};

SpryFanOut *spry_fan_out_new(void) {
    SpryFanOut *fan_out = g_new(SpryFanOut, 1);
    *fan_out = (SpryFanOut){ .references = 1, .canceller = spry_canceller_new(), .end = &fan_out->first };
    sem_init(&fan_out->has_ended, 0, 0);
    return fan_out;
}

/* The interceptors of a call that was never sent are still owed their `after`. */
static void free_member(Member *member) {
    SpryRequest *request = &member->call.request;
    if (!member->fan_out->has_run) {
        if (!request->error)
            spry_request_refuse(request, SPRY_ERROR_CANCELLED, "its fan-out did not run");
        spry_request_conclude(request);
    }
    spry_request_clear(request, NULL);
    spry_client_unref(member->client);
    spry_block_free(SPRY_CONTAINER_OF(member, SpryBlock, data));
}

void spry_fan_out_free(SpryFanOut *fan_out) {
    if (!fan_out || atomic_fetch_sub(&fan_out->references, 1) != 1)
        return;
    for (Member *member = fan_out->first, *next; member; member = next) {
        next = member->next;
        free_member(member);
    }
    g_clear_error(&fan_out->refusal);
    spry_trace_unref(fan_out->ambient.trace);
    spry_canceller_free(fan_out->canceller);
    sem_destroy(&fan_out->has_ended);
    g_free(fan_out);
}

void spry_fan_out_cancel(SpryFanOut *fan_out) {
    g_return_if_fail(fan_out);
    spry_canceller_cancel(fan_out->canceller);
}

static bool refuse(SpryErrorCode code, const char *why, GError **error) {
    GError *refusal = g_error_new(SPRY_ERROR, (int)code, "running a fan-out: %s", why);
    spry_error_detail(refusal)->not_run = true;
    g_propagate_error(error, refusal);
    return false;
}

/* Options that have a canceller keep their fan-out, for the request to refuse. */
bool spry_fan_out_add(SpryClient *client, const SpryCallOptions *options, const SpryMethod *method, const void *args,
                      SpryFunction callback, void *data, GError **error) {
    SpryFanOut *fan_out = options->fan_out;
    g_return_val_if_fail(!fan_out->has_run, false);
    SpryBlock *block = spry_block_new(sizeof(Member));
    if (!block) {
        if (!fan_out->refusal)
            refuse(SPRY_ERROR_SYSTEM, "memory has run out", &fan_out->refusal);
        return refuse(SPRY_ERROR_SYSTEM, "memory has run out", error);
    }
    Member *member = *fan_out->end = (Member *)(void *)block->data;
    fan_out->end = &member->next;
    member->fan_out = fan_out;
    member->next = NULL;
    member->client = client;
    member->callback = callback;
    member->data = data;
    spry_client_ref(client);

    SpryCallOptions own;
    bool is_sound = spry_options_copy(&own, sizeof own, options, "SPRY_CALL_OPTIONS", NULL) && !own.canceller;
    own.size = sizeof own;
    own.canceller = fan_out->canceller;
    own.fan_out = NULL;
    spry_request_init(&member->call.request, &client->requests, is_sound ? &own : options, method, args, NULL);
    return true;
}

/* Running. */

static void note_failure(Member *member) {
    SpryFanOut *fan_out = member->fan_out;
    Member *none = NULL;
    if (atomic_compare_exchange_strong(&fan_out->failed_first, &none, member) && !fan_out->keeps_going)
        spry_canceller_cancel(fan_out->canceller);
}

/* The fan-out may be gone afterwards. */
static void count_down(SpryFanOut *fan_out) {
    if (atomic_fetch_sub(&fan_out->unfinished, 1) != 1)
        return;
    if (fan_out->pool)
        spry_pool_submit_reserved(fan_out->pool, &fan_out->task);
    else
        sem_post(&fan_out->has_ended);
}

static void on_call_done(SpryClientCall *call) {
    Member *member = SPRY_CONTAINER_OF(call, Member, call);
    if (call->request.error || spry_reply_looks_thrown(&call->request.reply))
        note_failure(member);
    spry_admission_leave(&call->request);
    count_down(member->fan_out);
}

/* All are admitted first. If one fails, the others then find their canceller used, and end unsent. */
static void send_calls(SpryFanOut *fan_out, const SpryFanOutOptions *options) {
    SpryTime now = spry_now(), deadline = spry_after(now, spry_limit_option(options->timeout_ms, SPRY_UNLIMITED));
    fan_out->has_run = true;
    fan_out->keeps_going = options->keep_going;
    fan_out->unfinished = 1;
    for (Member *member = fan_out->first; member; member = member->next) {
        if (!member->call.request.error && spry_admission_enter(&member->call.request, !fan_out->pool))
            fan_out->unfinished++;
        else
            note_failure(member);
    }
    for (Member *member = fan_out->first; member; member = member->next) {
        if (member->call.request.error)
            continue;
        spry_request_limit(&member->call.request, deadline, now);
        spry_client_call_init(&member->call, member->client->calls, on_call_done);
        spry_loop_post(spry_client_dispatcher_loop(member->client->dispatcher), &member->call.arrival);
    }
    count_down(fan_out);
}

/* Returns the first failure. A reply that cannot be decoded shows only now. */
static const GError *run_callbacks(SpryFanOut *fan_out) {
    for (Member *member = fan_out->first; member; member = member->next)
        member->result = spry_request_conclude(&member->call.request);
    const Member *failed = fan_out->failed_first;
    const GError *failure = failed ? failed->call.request.error : NULL;
    for (const Member *member = fan_out->first; member; member = member->next) {
        const SpryRequest *request = &member->call.request;
        failure = failure ? failure : request->error;
        if (member->callback)
            request->method->complete(member->callback, request->error, member->result, member->data);
    }
    return failure;
}

static bool prepare(const SpryFanOut *fan_out, const SpryFanOutOptions *given, SpryFanOutOptions *options,
                    GError **error) {
    if (fan_out->refusal) {
        g_propagate_error(error, g_error_copy(fan_out->refusal));
        return false;
    }
    return spry_options_copy(options, sizeof *options, given, "SPRY_FAN_OUT_OPTIONS", error)
           && (!spry_client_threads_are_gone() || refuse(SPRY_ERROR_SYSTEM, SPRY_TEXT_FORKED, error));
}

bool spry_fan_out_run(SpryFanOut *fan_out, const SpryFanOutOptions *options, GError **error) {
    g_return_val_if_fail(fan_out && !fan_out->has_run, false);
    SpryFanOutOptions copy;
    if (!prepare(fan_out, options, &copy, error))
        return false;
    if (spry_loop_current())
        return refuse(SPRY_ERROR_WOULD_BLOCK, SPRY_TEXT_WOULD_BLOCK, error);
    send_calls(fan_out, &copy);
    spry_sem_wait(&fan_out->has_ended);
    const GError *failure = run_callbacks(fan_out);
    if (failure)
        g_propagate_error(error, g_error_copy(failure));
    return !failure;
}

static void run_task(SpryTask *task) {
    SpryFanOut *fan_out = SPRY_CONTAINER_OF(task, SpryFanOut, task);
    SpryAmbient outer = spry_ambient;
    spry_ambient = fan_out->ambient;
    spry_calls_set_in_callback(true);
    const GError *failure = run_callbacks(fan_out);
    if (fan_out->callback)
        fan_out->callback(failure, fan_out->data);
    spry_calls_set_in_callback(false);
    spry_ambient = outer;
    spry_fan_out_free(fan_out);
    spry_calls_leave();
}

/* On success the fan-out counts as a call for a shutdown, until its callback has returned. */
static bool reserve_callback(SpryFanOut *fan_out, GError **error) {
    SpryPool *pool = spry_callback_pool(error);
    if (!pool)
        return false;
    if (!spry_calls_enter(false))
        return refuse(SPRY_ERROR_SHUTTING_DOWN, SPRY_TEXT_PROCESS_ENDS, error);
    SpryStatus status = spry_pool_reserve_from_stock(pool);
    if (status == SPRY_OK) {
        fan_out->pool = pool;
        return true;
    }
    spry_calls_leave();
    return status == SPRY_OVERLOADED ? refuse(SPRY_ERROR_OVERLOADED, "the callback pool has no room", error)
                                     : refuse(SPRY_ERROR_SHUTTING_DOWN, SPRY_TEXT_PROCESS_ENDS, error);
}

bool spry_fan_out_run_async(SpryFanOut *fan_out, const SpryFanOutOptions *options, SpryFanOutCallback callback,
                            void *data, GError **error) {
    g_return_val_if_fail(fan_out && !fan_out->has_run, false);
    SpryFanOutOptions copy;
    if (!prepare(fan_out, options, &copy, error) || !reserve_callback(fan_out, error))
        return false;
    fan_out->references++;
    fan_out->task = (SpryTask){ .run = run_task };
    fan_out->callback = callback;
    fan_out->data = data;
    fan_out->ambient = spry_ambient_capture();
    spry_trace_ref(fan_out->ambient.trace);
    send_calls(fan_out, &copy);
    return true;
}
