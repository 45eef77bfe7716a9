#include "client/process/shutdown.h"

#include "client/process/threads.h"
#include "pool/context.h"
#include "pool/shutdown.h"

#define POLL (2 * SPRY_MS) /* The hooks poll, so that calls need no lock to be counted. */

enum {
    FOLLOW_UP_MS = 2000, /* How long callbacks may go on making calls. A chain of them could be endless. */
    LAST_CALLBACKS_MS = 1000,
    TALLIES = 64,
};

static void (*announce_phase)(SpryClientPhase phase);

static atomic_bool refusing;
static atomic_uint deliveries, failed_deliveries;
/* This thread's callbacks: on a main context, one that waits has others run inside it. The outer ones may be excused.
 */
static _Thread_local unsigned running, excused;

/* Counts the calls in flight, and those whose callbacks have yet to return. Threads write to different ones, so that no
 * cache line is written by every call of the process. A call may leave through another than it entered. */
typedef struct {
    _Alignas(64) atomic_uint entered;
    atomic_uint left;
} Tally;

static Tally tallies[TALLIES];

static Tally *own_tally(void) {
    static atomic_uint threads;
    static _Thread_local Tally *own;
    if (G_UNLIKELY(!own))
        own = &tallies[threads++ % TALLIES];
    return own;
}

/* In this order it may count a call that has ended, but misses none. */
static unsigned count_unfinished(void) {
    unsigned count = 0;
    for (size_t i = 0; i < TALLIES; i++)
        count -= tallies[i].left;
    for (size_t i = 0; i < TALLIES; i++)
        count += tallies[i].entered;
    return count;
}

static unsigned count_deliveries(void) {
    return deliveries;
}

/* The second look keeps a call from slipping past the shutdown, and the first keeps refusals out of its count. */
bool spry_calls_enter(bool blocking) {
    bool is_exempt = blocking && running;
    if (refusing && !is_exempt)
        return false;
    own_tally()->entered++;
    if (!refusing || is_exempt)
        return true;
    spry_calls_leave();
    return false;
}

void spry_calls_leave(void) {
    own_tally()->left++;
}

void spry_deliveries_enter(void) {
    deliveries++;
}

void spry_deliveries_leave(bool has_arrived) {
    failed_deliveries += !has_arrived;
    deliveries--;
}

static void set_excused(unsigned count) {
    if (count > excused)
        own_tally()->left += count - excused;
    else
        own_tally()->entered += excused - count;
    excused = count;
}

void spry_calls_set_in_callback(bool is_in) {
    running = is_in ? running + 1 : running - 1;
    if (G_UNLIKELY(excused > running))
        set_excused(running);
}

static void excuse_own_callbacks(bool entering, bool is_outermost) {
    if (entering || is_outermost)
        set_excused(entering ? running : 0);
}

/* Returns how many are left. */
static unsigned await_none(unsigned (*count)(void), SpryTime deadline) {
    unsigned left;
    while ((left = count()) && spry_now() < deadline)
        spry_contexts_pause(POLL);
    return left;
}

/* Calls are cancelled a little before the time is up, so that their callbacks still get to hear of it. */
static bool finish_calls(void *data G_GNUC_UNUSED, uint32_t timeout_ms, GError **error) {
    SpryTime now = spry_now(), deadline = spry_after(now, timeout_ms);
    SpryTime cancel_at = deadline - MIN(timeout_ms / 4, LAST_CALLBACKS_MS) * SPRY_MS;
    unsigned failed_before = failed_deliveries;
    await_none(count_unfinished, MIN(spry_after(now, FOLLOW_UP_MS), cancel_at));
    refusing = true;
    unsigned calls = await_none(count_unfinished, cancel_at);
    announce_phase(SPRY_CLIENT_FLUSHING);
    if (calls || await_none(count_deliveries, cancel_at)) {
        announce_phase(SPRY_CLIENT_ABORTING);
        await_none(count_unfinished, deadline);
    }
    unsigned undelivered = await_none(count_deliveries, deadline);
    undelivered += failed_deliveries - failed_before;

    g_autoptr(GString) left = g_string_new(NULL);
    if (calls)
        g_string_printf(left, "%u client %s not finish in time", calls, calls == 1 ? "call did" : "calls did");
    if (undelivered)
        g_string_append_printf(left, "%sthe oneways on %u %s may not have reached their server", calls ? ", and " : "",
                               undelivered, undelivered == 1 ? "connection" : "connections");
    if (left->len)
        g_set_error_literal(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, left->str);
    return !left->len;
}

static bool finish_callbacks(void *data G_GNUC_UNUSED, uint32_t timeout_ms, GError **error) {
    SpryPool *pool = spry_callback_pool_if_started();
    if (pool) {
        spry_pool_shutdown(pool);
        spry_pool_wait(pool, timeout_ms);
    }
    if (!count_unfinished())
        return true;
    g_set_error(error, SPRY_ERROR, SPRY_ERROR_ABANDONED, "client callbacks are still running");
    return false;
}

void spry_clients_hook_shutdown(void (*announce)(SpryClientPhase phase)) {
    announce_phase = announce;
    static SpryShutdownListener listener = { .notify = excuse_own_callbacks };
    spry_shutdown_listen(&listener);
    if (!spry_shutdown_add(SPRY_STAGE_CLIENTS, finish_calls, NULL, NULL))
        refusing = true;
    spry_shutdown_add(SPRY_STAGE_CALLBACKS, finish_callbacks, NULL, NULL);
}
