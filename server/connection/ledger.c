#include "server/connection/ledger.h"

#include "pool/context.h"

/* How long after the deadline the loops get to close their connections and count what they left. */
#define LAST_WORDS (250 * SPRY_MS)
#define HANDLER_POLL (5 * SPRY_MS) /* So that a handler's return needs no lock. */

void spry_ledger_init(SpryLedger *ledger) {
    *ledger = (SpryLedger){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .busy_loops = g_ptr_array_new(),
    };
}

void spry_ledger_clear(SpryLedger *ledger) {
    g_ptr_array_unref(ledger->busy_loops);
    g_free(ledger->overdue);
}

static void announce_and_unlock(SpryLedger *ledger) {
    pthread_cond_broadcast(&ledger->changed);
    pthread_mutex_unlock(&ledger->lock);
}

void spry_ledger_stop(SpryLedger *ledger, SpryStopOrder order, bool is_by_shutdown) {
    pthread_mutex_lock(&ledger->lock);
    spry_drain_stop(&ledger->drain, order, spry_now());
    ledger->is_by_shutdown |= is_by_shutdown;
    ledger->is_stopping = true;
    announce_and_unlock(ledger);
}

SpryDrainStage spry_ledger_advance(SpryLedger *ledger, SpryTime *next) {
    pthread_mutex_lock(&ledger->lock);
    *next = spry_drain_advance(&ledger->drain, spry_now());
    SpryDrainStage stage = ledger->drain.stage;
    pthread_mutex_unlock(&ledger->lock);
    return stage;
}

void spry_ledger_add_shard(SpryLedger *ledger, SpryLoop *loop) {
    pthread_mutex_lock(&ledger->lock);
    g_ptr_array_add(ledger->busy_loops, loop);
    ledger->held_shards++;
    pthread_mutex_unlock(&ledger->lock);
}

void spry_ledger_note_drained(SpryLedger *ledger, SpryLoop *loop, bool is_empty) {
    pthread_mutex_lock(&ledger->lock);
    g_ptr_array_remove_fast(ledger->busy_loops, loop);
    ledger->held_shards -= is_empty;
    announce_and_unlock(ledger);
}

void spry_ledger_note_abandoned(SpryLedger *ledger, SpryAbandoned abandoned) {
    pthread_mutex_lock(&ledger->lock);
    ledger->abandoned.calls += abandoned.calls;
    ledger->abandoned.unsent += abandoned.unsent;
    ledger->abandoned.unread += abandoned.unread;
    pthread_mutex_unlock(&ledger->lock);
}

void spry_ledger_note_overdue(SpryLedger *ledger, char *text) {
    pthread_mutex_lock(&ledger->lock);
    g_free(ledger->overdue);
    ledger->overdue = text;
    pthread_mutex_unlock(&ledger->lock);
}

GList *spry_ledger_add_detached(SpryLedger *ledger, SpryCall *call) {
    pthread_mutex_lock(&ledger->lock);
    g_queue_push_head(&ledger->detached, call);
    GList *entry = ledger->detached.head;
    pthread_mutex_unlock(&ledger->lock);
    return entry;
}

void spry_ledger_remove_detached(SpryLedger *ledger, GList *entry) {
    pthread_mutex_lock(&ledger->lock);
    g_queue_delete_link(&ledger->detached, entry);
    pthread_mutex_unlock(&ledger->lock);
}

/* With the lock held, as for the next three. */
static bool awaits_other_loops(const SpryLedger *ledger) {
    return ledger->busy_loops->len > (guint)g_ptr_array_find(ledger->busy_loops, spry_loop_current(), NULL);
}

static bool await_change(SpryLedger *ledger, SpryTime past_deadline) {
    SpryTime deadline = spry_drain_deadline(&ledger->drain);
    return spry_contexts_wait(&ledger->changed, &ledger->lock,
                              MIN(deadline, SPRY_NEVER - past_deadline) + past_deadline);
}

/* No detached call is in a queue, so one that has not started is about to. */
static bool has_running_handlers(const SpryLedger *ledger) {
    for (const GList *entry = ledger->detached.head; entry; entry = entry->next)
        if (!spry_call_is(entry->data, SPRY_CALL_RETURNED) && !spry_call_is(entry->data, SPRY_CALL_EXCUSED))
            return true;
    return false;
}

static bool has_unfinished_calls(const SpryLedger *ledger) {
    for (const GList *entry = ledger->detached.head; entry; entry = entry->next)
        if (!spry_call_is(entry->data, SPRY_CALL_FINISHED))
            return true;
    return false;
}

static void describe(GString *text, unsigned count, const char *singular, const char *plural) {
    if (count)
        g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", count, count == 1 ? singular : plural);
}

bool spry_ledger_is_over(SpryLedger *ledger) {
    pthread_mutex_lock(&ledger->lock);
    SpryTime now = spry_now(), deadline = spry_drain_deadline(&ledger->drain);
    bool is_over =
        ledger->busy_loops->len ? now - LAST_WORDS >= deadline : now >= deadline || !has_running_handlers(ledger);
    pthread_mutex_unlock(&ledger->lock);
    return is_over;
}

void spry_ledger_await_connections(SpryLedger *ledger, GString *left) {
    pthread_mutex_lock(&ledger->lock);
    while (awaits_other_loops(ledger) && await_change(ledger, LAST_WORDS))
        continue;
    describe(left, ledger->abandoned.calls, "unanswered call", "unanswered calls");
    describe(left, ledger->abandoned.unsent, "connection with unsent replies", "connections with unsent replies");
    describe(left, ledger->abandoned.unread, "connection with unread requests", "connections with unread requests");
    describe(left, ledger->busy_loops->len, "IO loop stuck in a handler", "IO loops stuck in handlers");
    if (ledger->overdue && (ledger->abandoned.calls || ledger->busy_loops->len))
        g_string_append(left, ledger->overdue);
    pthread_mutex_unlock(&ledger->lock);
}

bool spry_ledger_await_shutdown(SpryLedger *ledger) {
    pthread_mutex_lock(&ledger->lock);
    while (!ledger->is_by_shutdown && awaits_other_loops(ledger) && await_change(ledger, 0))
        continue;
    bool is_by_shutdown = ledger->is_by_shutdown;
    pthread_mutex_unlock(&ledger->lock);
    return is_by_shutdown;
}

/* A user's pool has other work too, so this watches the calls and not the pools. */
bool spry_ledger_await_handlers(SpryLedger *ledger) {
    bool are_running;
    pthread_mutex_lock(&ledger->lock);
    while ((are_running = has_running_handlers(ledger)) && spry_now() < spry_drain_deadline(&ledger->drain))
        spry_contexts_wait(&ledger->changed, &ledger->lock, spry_now() + HANDLER_POLL);
    pthread_mutex_unlock(&ledger->lock);
    return !are_running;
}

void spry_ledger_await_empty(SpryLedger *ledger, uint32_t timeout_ms) {
    SpryTime until = spry_after(spry_now(), timeout_ms);
    pthread_mutex_lock(&ledger->lock);
    if (!spry_loop_current() && !ledger->busy_loops->len && !has_unfinished_calls(ledger))
        while (ledger->held_shards && spry_cond_wait_until(&ledger->changed, &ledger->lock, until))
            continue;
    pthread_mutex_unlock(&ledger->lock);
}
