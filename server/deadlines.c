#include "server/deadlines.h"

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

static bool is_queued(SpryCall *call) {
    return !(atomic_load(&call->state) & SPRY_CALL_STARTED);
}

static void expire_calls(SpryConnection *connection, const SpryServerOptions *settings) {
    uint32_t queue_ms = settings->queue_timeout_ms, task_ms = settings->task_timeout_ms;
    if (MIN(queue_ms, task_ms) == SPRY_UNLIMITED)
        return;

    SpryCall *next;
    for (SpryCall *call = connection->calls; call; call = next) {
        next = call->next;
        if (!call->out)
            continue;
        if (!has_passed(connection, spry_after(call->read_at, MIN(queue_ms, task_ms))))
            break; /* The later ones are younger still. */

        bool in_queue = queue_ms <= task_ms && is_queued(call) && cancel(call);
        if (!in_queue && !has_passed(connection, spry_after(call->read_at, task_ms)))
            continue;
        cancel(call);
        SpryCall *stand_in = spry_connection_detach(call);
        if (stand_in)
            spry_call_set_error(stand_in, SPRY_EXCEPTION_INTERNAL_ERROR,
                                in_queue ? SPRY_TEXT_QUEUE_TIMEOUT : SPRY_TEXT_TASK_TIMEOUT,
                                in_queue ? queue_ms : task_ms);
    }
}

unsigned spry_abandon_calls(SpryConnection *connection) {
    unsigned count = 0;
    SpryCall *next;
    for (SpryCall *call = connection->calls; call; call = next) {
        next = call->next;
        if (!call->out)
            continue;
        count++;
        const char *text = cancel(call) ? SPRY_TEXT_SHUTTING_DOWN : "The call timed out: the server's drain is over";
        SpryCall *stand_in = spry_connection_detach(call);
        if (stand_in)
            spry_call_set_error(stand_in, SPRY_EXCEPTION_INTERNAL_ERROR, "%s", text);
    }
    return count;
}

void spry_excuse_call(void *call) {
    SpryCall *own = call;
    SpryCall *stand_in = own->detached ? NULL : spry_connection_detach(own);
    if (!stand_in)
        return;
    if (atomic_load(&own->state) & SPRY_CALL_ANSWERED)
        spry_buffer_append(&stand_in->reply, own->reply.data, own->reply.len);
    else
        spry_call_set_error(stand_in, SPRY_EXCEPTION_INTERNAL_ERROR,
                            SPRY_TEXT_HANDLER_FAILED "it shut the server down before answering");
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
    expire_calls(connection, settings);
    if (stream->fd < 0)
        return;

    if (reader_has_stalled(connection, settings->read_timeout_ms)) {
        spry_connection_give_up(connection, "it took none of its replies within the read timeout");
        spry_stream_close(stream);
    } else if (stream->in.partial_since
               && has_passed(connection, spry_after(stream->in.partial_since, settings->read_timeout_ms))) {
        spry_connection_give_up(connection, "a message did not arrive in full within the read timeout");
    } else if (!stream->in.stopped
               && ((connection->shard->draining && is_drained(connection))
                   || is_idle(connection, settings->idle_timeout_ms))) {
        spry_stream_stop_input(stream);
    } else {
        return;
    }
    spry_connection_schedule(connection);
}
