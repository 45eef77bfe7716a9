#include "server/deadlines.h"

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
    SpryStream *stream = &connection->stream;
    SpryTime now = stream->loop->now;
    if (!stream->out.unsent && !(connection->lingering && spry_stream_output_is_at_risk(stream))) {
        connection->taken_at = 0;
        return false;
    }

    uint64_t taken = stream->out.sent - spry_stream_unacknowledged(stream);
    if (!connection->taken_at || taken != connection->taken) {
        connection->taken = taken;
        connection->taken_at = connection->active_at = now;
    }
    spry_timer_set_by(&connection->timer, now + (connection->lingering ? LINGER_POLL : timeout_ms * SPRY_MS / 4));
    return has_passed(connection, spry_after(connection->taken_at, timeout_ms));
}

static void follow_farewell(SpryConnection *connection) {
    SpryStream *stream = &connection->stream;
    const SpryCall *first = connection->calls;
    bool has_more = spry_stream_unread(stream) || (stream->in.paused && stream->in.waiting.len);
    bool may_hold_output = first && (first != connection->oneway || spry_call_is_acknowledged(first));
    SpryTraffic traffic = {
        .owes_answers = may_hold_output || (has_more && stream->in.delivered < connection->serve_until),
        .has_input = first || has_more,
        .is_behind_on_oneways = connection->sent_oneway_last && (has_more || stream->in.partial_since),
        .has_unsent = stream->out.unsent,
        .output_is_at_risk = connection->lingering && spry_stream_output_is_at_risk(stream),
        .active_at = connection->active_at,
        .replied_at = connection->replied_at,
    };
    SpryTime due = spry_farewell_advance(&connection->farewell, &traffic, stream->loop->now);
    spry_timer_set_by(&connection->timer, due);
    if (connection->farewell.stage >= SPRY_FAREWELL_OUTPUT_ENDED && !connection->lingering) {
        spry_connection_end_output(connection);
        spry_connection_schedule(connection);
    }
    if (connection->farewell.stage == SPRY_FAREWELL_INPUT_ENDED)
        spry_stream_end_input(stream);
}

static bool has_idled(SpryConnection *connection, uint32_t timeout_ms) {
    return timeout_ms != SPRY_UNLIMITED && !connection->calls && !connection->stream.in.partial_since
           && has_passed(connection, spry_after(connection->active_at, timeout_ms))
           && spry_connection_is_idle(connection);
}

/* After a pause of the process the peer gets its time again, since it could send no more than the kernel holds. */
static bool sender_has_stalled(SpryConnection *connection, uint32_t timeout_ms) {
    SpryInput *in = &connection->stream.in;
    if (in->partial_since && in->read_at - PAUSE > spry_after(in->partial_since, timeout_ms))
        in->partial_since = in->read_at;
    return in->partial_since && has_passed(connection, spry_after(in->partial_since, timeout_ms));
}

void spry_apply_deadlines(SpryConnection *connection) {
    const SpryServerOptions *settings = &connection->shard->server->settings;
    SpryStream *stream = &connection->stream;
    SpryTally *tally = &connection->shard->tally;
    expire_calls(connection);
    if (stream->fd < 0)
        return;

    if (reader_has_stalled(connection, settings->read_timeout_ms)) {
        spry_count(&tally->dropped_stalled, 1);
        spry_connection_give_up(connection, "it took none of its replies within the read timeout");
        spry_stream_close(stream);
    } else if (sender_has_stalled(connection, settings->read_timeout_ms)) {
        spry_count(&tally->dropped_stalled, 1);
        spry_connection_give_up(connection, stream->tls.session && !stream->tls.info
                                                ? "its TLS handshake did not finish within the read timeout"
                                                : "a message did not arrive in full within the read timeout");
    } else if (stream->in.stopped) {
        return;
    } else if (connection->farewell.stage) {
        follow_farewell(connection);
        return;
    } else if (has_idled(connection, settings->idle_timeout_ms)) {
        spry_count(&tally->dropped_idle, 1);
        spry_farewell_begin(&connection->farewell, true, stream->loop->now);
    } else {
        return;
    }
    spry_connection_schedule(connection);
}
