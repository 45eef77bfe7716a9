#include "server/deadlines.h"

#include "pool/pool.h"
#include "server/server.h"
#include "wire/exception.h"

#define QUIET (250 * SPRY_MS)
#define LONGEST_WAIT_FOR_QUIET (2 * SPRY_SECOND)
#define LINGER_POLL (10 * SPRY_MS)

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

static void expire(SpryCall *call) {
    SpryTime now = call->loop->now;
    bool in_queue = call->queue_timeout_ms <= call->timeout_ms
                    && now >= spry_after(call->read_at, call->queue_timeout_ms) && cancel_if_queued(call);
    if (!in_queue && now < spry_after(call->read_at, call->timeout_ms)) {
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
    uint32_t limit_ms = is_queued(call) ? MIN(call->queue_timeout_ms, call->timeout_ms) : call->timeout_ms;
    call->connection->next_expiry = MIN(call->connection->next_expiry, spry_after(call->read_at, limit_ms));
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
    if (!stream->out.unsent && !connection->lingering) {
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

/* A client that never pauses must not hold the drain up, and one that does should not be cut off in mid-request. */
static bool is_drained(SpryConnection *connection) {
    const SpryStream *stream = &connection->stream;
    bool all_served = !connection->calls && (!stream->in.paused || stream->in.delivered >= connection->serve_until);
    if (all_served && connection->quiet_by == SPRY_NEVER)
        connection->quiet_by = stream->loop->now + LONGEST_WAIT_FOR_QUIET;
    return has_passed(connection, connection->quiet_by)
           || (all_served && !stream->out.unsent && has_passed(connection, connection->active_at + QUIET));
}

static bool is_idle(SpryConnection *connection, uint32_t timeout_ms) {
    const SpryStream *stream = &connection->stream;
    return !connection->calls && !stream->out.unsent && !stream->in.partial_since
           && has_passed(connection, spry_after(connection->active_at, timeout_ms));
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
    } else if (stream->in.partial_since
               && has_passed(connection, spry_after(stream->in.partial_since, settings->read_timeout_ms))) {
        spry_count(&tally->dropped_stalled, 1);
        spry_connection_give_up(connection, stream->tls.session && !stream->tls.info
                                                ? "its TLS handshake did not finish within the read timeout"
                                                : "a message did not arrive in full within the read timeout");
    } else if (!stream->in.stopped
               && ((connection->shard->draining && is_drained(connection))
                   || is_idle(connection, settings->idle_timeout_ms))) {
        spry_count(&tally->dropped_idle, !connection->shard->draining);
        spry_stream_stop_input(stream);
    } else {
        return;
    }
    spry_connection_schedule(connection);
}
