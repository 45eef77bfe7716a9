#include "server/connection/deadlines.h"

#include "pool/pool.h"
#include "server/server.h"
#include "wire/codec/exception.h"

#define LINGER_POLL (10 * SPRY_MS)
#define PAUSE (50 * SPRY_MS) /* A loop that is this late for a deadline was not running. */

/* Says whether `deadline` has passed. If not, the connection will be updated when it does. */
static bool has_passed(SpryConnection *connection, SpryTime deadline) {
    if (deadline <= connection->shard->loop->now)
        return true;
    spry_timer_set_by(&connection->timer, deadline);
    return false;
}

/* Says whether the handler is now certain never to run. */
static bool cancel(SpryCall *call) {
    return !(atomic_fetch_or(&call->state, SPRY_CALL_CANCELLED) & SPRY_CALL_STARTED);
}

/* The same, but leaves a call that has started as it is. */
static bool cancel_if_queued(SpryCall *call) {
    unsigned queued = 0;
    return atomic_compare_exchange_strong(&call->state, &queued, SPRY_CALL_CANCELLED);
}

static bool is_queued(SpryCall *call) {
    return !(atomic_load(&call->state) & SPRY_CALL_STARTED);
}

/* Stops waiting for a call that is out, and returns the one to give the error to, or NULL. That is the call itself if
 * its pool gives it back, which frees its place there for a call that still has time. Flush the shard first, or the
 * call may yet join the queue. */
static SpryCall *give_up_on(SpryCall *call) {
    if (!is_queued(call) || !spry_pool_withdraw(call->route->pool, &call->task))
        return spry_connection_detach(call);
    spry_histogram_record(&call->tally->queue_wait, call->loop->now - call->read_at);
    spry_connection_take_back(call);
    return call;
}

/* A oneway runs however long it waits. Its timeout only lets the connection go on without it. */
static void expire(SpryCall *call) {
    SpryTime now = call->loop->now;
    if (call->oneway && is_queued(call)) {
        spry_watch_call(call);
        return;
    }
    bool in_queue = call->queue_timeout_ms <= call->timeout_ms
                    && now >= spry_after(call->read_at, call->queue_timeout_ms) && cancel_if_queued(call);
    if (!in_queue && now < spry_call_deadline(call)) {
        spry_watch_call(call);
        return;
    }
    cancel(call);
    SpryCall *answering = give_up_on(call);
    if (answering)
        spry_call_set_expired(answering, call, in_queue);
}

static void expire_calls(SpryConnection *connection) {
    if (!has_passed(connection, connection->next_expiry))
        return;
    connection->next_expiry = SPRY_NEVER;
    spry_shard_flush(connection->shard);
    SpryCall *next;
    for (SpryCall *call = connection->calls; call; call = next) {
        next = call->next;
        if (call->out)
            expire(call);
    }
    spry_timer_set_by(&connection->timer, connection->next_expiry);
}

void spry_watch_call(SpryCall *call) {
    SpryTime due = !is_queued(call) ? spry_call_deadline(call)
                   : call->oneway   ? spry_after(call->loop->now, call->timeout_ms)
                                    : spry_after(call->read_at, MIN(call->queue_timeout_ms, call->timeout_ms));
    call->connection->next_expiry = MIN(call->connection->next_expiry, due);
}

unsigned spry_abandon_calls(SpryConnection *connection) {
    spry_shard_flush(connection->shard);
    unsigned count = 0;
    SpryCall *next;
    for (SpryCall *call = connection->calls; call; call = next) {
        next = call->next;
        if (!call->out)
            continue;
        count++;
        bool not_run = cancel(call);
        SpryCall *answering = give_up_on(call);
        if (answering && not_run)
            spry_call_set_error(answering, SPRY_RESULT_SHUTTING_DOWN, SPRY_TEXT_SHUTTING_DOWN);
        else if (answering)
            spry_call_set_error(answering, SPRY_RESULT_TIMEOUT, "The call timed out: the server's drain is over");
    }
    return count;
}

void spry_excuse_call(void *call) {
    SpryCall *own = call;
    SpryCall *stand_in = own->detached ? NULL : spry_connection_detach(own);
    if (!stand_in)
        return;
    if (atomic_load(&own->state) & SPRY_CALL_ANSWERED) {
        stand_in->result = own->result;
        spry_buffer_append(&stand_in->reply, own->reply.data, own->reply.len);
    } else {
        spry_call_set_error(stand_in, SPRY_RESULT_FAILED,
                            SPRY_TEXT_HANDLER_FAILED "it shut the server down before answering");
    }
}

/* The kernel reports room only once much of its buffer is free, so a slow reader is told from a dead one by looking at
 * what it has acknowledged. */
static bool reader_has_stalled(SpryConnection *connection, uint32_t timeout_ms) {
    SpryChannel *channel = connection->channel;
    SpryTime now = connection->shard->loop->now;
    if (!spry_channel_status(channel)->unsent && !(connection->lingering && spry_channel_output_is_at_risk(channel))) {
        connection->taken_at = 0;
        return false;
    }

    uint64_t taken = spry_channel_status(channel)->sent - spry_channel_unacknowledged(channel);
    if (!connection->taken_at || taken != connection->taken) {
        connection->taken = taken;
        connection->taken_at = connection->active_at = now;
    }
    spry_timer_set_by(&connection->timer, now + (connection->lingering ? LINGER_POLL : timeout_ms * SPRY_MS / 4));
    return has_passed(connection, spry_after(connection->taken_at, timeout_ms));
}

static void follow_farewell(SpryConnection *connection) {
    SpryChannel *channel = connection->channel;
    const SpryCall *first = connection->calls;
    bool has_more =
        spry_channel_unread(channel) || (spry_channel_is_paused(channel) && spry_channel_status(channel)->held_input);
    bool may_hold_output = first && (first != connection->oneway || spry_call_is_acknowledged(first));
    SpryTraffic traffic = {
        .owes_answers =
            may_hold_output || (has_more && spry_channel_status(channel)->delivered < connection->serve_until),
        .has_input = first || has_more,
        .is_behind_on_oneways =
            connection->sent_oneway_last && (has_more || spry_channel_status(channel)->partial_since),
        .has_unsent = spry_channel_status(channel)->unsent,
        .output_is_at_risk = connection->lingering && spry_channel_output_is_at_risk(channel),
        .active_at = connection->active_at,
        .replied_at = connection->replied_at,
    };
    SpryTime due = spry_farewell_advance(&connection->farewell, &traffic, connection->shard->loop->now);
    spry_timer_set_by(&connection->timer, due);
    if (connection->farewell.stage >= SPRY_FAREWELL_OUTPUT_ENDED && !connection->lingering) {
        spry_connection_end_output(connection);
        spry_connection_schedule(connection);
    }
    if (connection->farewell.stage == SPRY_FAREWELL_INPUT_ENDED)
        spry_channel_end_input(channel);
}

static bool has_idled(SpryConnection *connection, uint32_t timeout_ms) {
    return timeout_ms != SPRY_UNLIMITED && !connection->calls
           && !spry_channel_status(connection->channel)->partial_since
           && has_passed(connection, spry_after(connection->active_at, timeout_ms))
           && spry_connection_is_idle(connection);
}

/* After a pause of the process the peer gets its time again, since it could send no more than the kernel holds. */
static bool sender_has_stalled(SpryConnection *connection, uint32_t timeout_ms) {
    const SpryChannelStatus *status = spry_channel_status(connection->channel);
    if (!status->partial_since)
        return false;
    if (status->read_at - PAUSE > spry_after(MAX(status->partial_since, connection->resumed_at), timeout_ms))
        connection->resumed_at = status->read_at;
    return has_passed(connection, spry_after(MAX(status->partial_since, connection->resumed_at), timeout_ms));
}

void spry_apply_deadlines(SpryConnection *connection) {
    const SpryServerOptions *settings = &connection->shard->server->settings;
    SpryChannel *channel = connection->channel;
    SpryTally *tally = &connection->shard->tally;
    expire_calls(connection);
    if (spry_channel_status(channel)->state == SPRY_CHANNEL_CLOSED)
        return;

    if (reader_has_stalled(connection, settings->read_timeout_ms)) {
        spry_count(&tally->dropped_stalled, 1);
        spry_connection_give_up(connection, "it took none of its replies within the read timeout");
        spry_channel_close(channel);
    } else if (sender_has_stalled(connection, settings->read_timeout_ms)) {
        spry_count(&tally->dropped_stalled, 1);
        const char *negotiation = spry_channel_negotiation(channel);
        g_autofree char *why =
            negotiation ? g_strdup_printf("its %s did not finish within the read timeout", negotiation) : NULL;
        spry_connection_give_up(connection, why ? why : "a message did not arrive in full within the read timeout");
    } else if (!spry_channel_can_deliver(channel)) {
        return;
    } else if (connection->farewell.stage) {
        follow_farewell(connection);
        return;
    } else if (has_idled(connection, settings->idle_timeout_ms)) {
        spry_count(&tally->dropped_idle, 1);
        spry_farewell_begin(&connection->farewell, true, connection->shard->loop->now);
    } else {
        return;
    }
    spry_connection_schedule(connection);
}
