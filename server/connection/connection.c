#include "server/connection/connection.h"

#include "server/connection/deadlines.h"
#include "server/connection/dispatch.h"
#include "server/drain/drain.h"
#include "server/overdraft.h"
#include "server/server.h"
#include "wire/frame/http_write.h"

#include <errno.h>

enum {
    MAX_CALLS = 128,
    MAX_BYTES = 4 << 20,
};

void spry_connection_give_up(SpryConnection *connection, const char *why) {
    spry_warn_limited(&connection->shard->server->peer_log, "closing the connection from %s: %s", connection->peer.text,
                      why);
    spry_channel_stop_input(connection->channel);
}

static void on_back(SpryJob *job) {
    spry_connection_take_back(SPRY_CONTAINER_OF(job, SpryCall, back));
}

static void on_accepted(SpryJob *job) {
    spry_connection_schedule(SPRY_CONTAINER_OF(job, SpryCall, accepted)->connection);
}

static SpryCall *new_call(SpryConnection *connection) {
    SpryShard *shard = connection->shard;
    SpryCall *call = spry_shard_new_call(shard);
    if (!call) {
        spry_connection_give_up(connection, "memory has run out");
        return NULL;
    }
    call->loop = shard->loop;
    call->server = shard->server;
    call->connection = connection;
    call->read_at = spry_channel_status(connection->channel)->read_at;
    call->queue_timeout_ms = shard->server->settings.queue_timeout_ms;
    call->timeout_ms = shard->server->settings.task_timeout_ms;
    call->back.run = on_back;
    call->accepted.run = on_accepted;
    return call;
}

SpryCall *spry_connection_add_call(SpryConnection *connection) {
    SpryCall *call = new_call(connection);
    if (call) {
        *connection->calls_end = call;
        connection->calls_end = &call->next;
        connection->call_count++;
        connection->active_at = call->loop->now;
    }
    return call;
}

static void free_call(SpryConnection *connection, SpryCall *call) {
    *(call->detached ? &connection->detached_bytes : &connection->call_bytes) -= call->charged;
    spry_shard_free_call(connection->shard, call);
}

void spry_connection_take_back(SpryCall *call) {
    SpryConnection *connection = call->connection;
    spry_connection_schedule(connection);
    if (call->started_at)
        spry_tally_time(&connection->shard->tally, call);
    if (call->detached) {
        spry_drain_forget(call);
        free_call(connection, call);
        return;
    }

    /* Its reply may have to wait for earlier ones, and its arguments need not. */
    if (call->arena.blocks)
        spry_arena_clear(&call->arena);
    connection->call_bytes += call->reply.len - call->charged;
    call->charged = call->reply.len;
    call->out = false;
    if (connection->oneway == call)
        connection->oneway = NULL;
}

SpryCall *spry_connection_detach(SpryCall *call) {
    SpryConnection *connection = call->connection;
    SpryCall *stand_in = new_call(connection), **place = &connection->calls;
    while (*place != call)
        place = &(*place)->next;
    if (stand_in) {
        stand_in->envelope = call->envelope;
        stand_in->header = call->header;
        stand_in->oneway = call->oneway;
        stand_in->tally = call->tally;
        stand_in->state = call->state & SPRY_CALL_ACCEPTED;
        stand_in->was_acknowledged = call->was_acknowledged;
        *place = stand_in;
        place = &stand_in->next;
    } else {
        connection->call_count--;
        spry_count(&call->tally->ended[SPRY_RESULT_TIMEOUT], 1);
        spry_channel_break_output(connection->channel, ENOMEM);
    }
    *place = call->next;
    if (!call->next)
        connection->calls_end = place;

    spry_drain_remember(call);
    connection->call_bytes -= call->charged;
    call->charged += sizeof *call; /* No cap on calls bounds these. */
    connection->detached_bytes += call->charged;
    if (connection->oneway == call)
        connection->oneway = NULL;
    spry_connection_schedule(connection);
    return stand_in;
}

size_t spry_connection_count_bytes(SpryConnection *connection) {
    const SpryChannel *channel = connection->channel;
    const SpryChannelStatus *status = spry_channel_status(channel);
    size_t bytes = connection->call_bytes + connection->detached_bytes + status->held_output + status->held_input;
    long long change = (long long)bytes - (long long)connection->counted_bytes;
    connection->counted_bytes = bytes;
    return spry_shard_count_bytes(connection->shard, change);
}

/* Each of these limits is lifted by the connection's own progress, so no other loop ever has to wake it. */
bool spry_connection_is_full(const SpryConnection *connection, size_t server_bytes) {
    size_t unsent = spry_channel_status(connection->channel)->unsent;
    return connection->oneway || connection->call_count >= MAX_CALLS
           || ((connection->calls || unsent) && connection->call_bytes + unsent >= MAX_BYTES)
           || (unsent && server_bytes > spry_soft_limit(&connection->shard->server->settings));
}

/* A server that is stopping ends an HTTP connection with the last response that it owes there. A balancer then never
 * sends a request that crosses the close. */
static void write_response(SpryConnection *connection, const SpryCall *call, SpryBuffer *response) {
    SpryChannel *channel = connection->channel;
    if (SPRY_UNLIKELY(call->envelope.transport == SPRY_TRANSPORT_HTTP) && response->len && !call->next
        && spry_drain_has_begun(call->server) && !spry_channel_status(channel)->held_input
        && !spry_channel_unread(channel)) {
        spry_http_mark_last(response);
        spry_channel_stop_input(channel);
    }
    if (SPRY_LIKELY(!connection->lingering))
        spry_channel_write(channel, response);
}

static void acknowledge_if_accepted(SpryConnection *connection, SpryCall *call) {
    if (call->was_acknowledged || !(call->state & SPRY_CALL_ACCEPTED))
        return;
    SpryBuffer response = { 0 };
    call->was_acknowledged = true;
    if (!spry_frame_seal(&response, &call->envelope, (SpryHeaders){ 0 }))
        spry_channel_break_output(connection->channel, ENOMEM);
    write_response(connection, call, &response);
    spry_buffer_clear(&response);
}

static void send_reply(SpryConnection *connection, SpryCall *call) {
    SpryChannel *channel = connection->channel;
    if (SPRY_UNLIKELY(call->oneway))
        acknowledge_if_accepted(connection, call);
    bool is_owed = !call->oneway || (spry_call_is_acknowledged(call) && !call->was_acknowledged);
    if (SPRY_UNLIKELY(!call->reply.len) && is_owed) { /* The next reply would be taken for this one. */
        spry_connection_give_up(connection, "memory has run out");
        spry_channel_close(channel);
    }
    spry_tally_close(call);
    connection->call_count--;
    connection->active_at = connection->shard->loop->now;
    if (!call->oneway)
        connection->replied_at = connection->shard->loop->now;
    write_response(connection, call, &call->reply);
    free_call(connection, call);
}

static void send_ready_replies(SpryConnection *connection) {
    SpryCall **place = &connection->calls;
    for (SpryCall *call; (call = *place) && (!call->out || connection->any_order);) {
        if (call->out || (place != &connection->calls && !call->envelope.any_order)) {
            place = &call->next;
        } else {
            *place = call->next;
            send_reply(connection, call);
        }
    }
    if (!*place)
        connection->calls_end = place;
    else if (SPRY_UNLIKELY(connection->calls == connection->oneway))
        acknowledge_if_accepted(connection, connection->oneway);
    spry_channel_flush(connection->channel);
}

static void apply_backpressure(SpryConnection *connection) {
    if (SPRY_UNLIKELY(connection->has_sent_oneways) && !spry_oneway_may_go_on(connection))
        return;
    if (spry_connection_is_full(connection, spry_connection_count_bytes(connection))) {
        spry_channel_pause(connection->channel);
    } else if (spry_channel_is_paused(connection->channel)) {
        spry_channel_resume(connection->channel);
        spry_connection_schedule(connection);
    }
}

void spry_connection_end_output(SpryConnection *connection) {
    if (!connection->lingering)
        spry_channel_end_output(connection->channel);
    connection->lingering = true;
}

static bool has_work(const SpryConnection *connection) {
    return connection->calls || spry_channel_status(connection->channel)->unsent
           || spry_channel_is_paused(connection->channel);
}

bool spry_connection_is_idle(const SpryConnection *connection) {
    return !has_work(connection) && !spry_channel_unread(connection->channel);
}

/* Closing a socket that has unread input resets it, which destroys what the peer has not received yet. So after FIN
 * the input is discarded until the peer has everything, or closes. */
static void close_if_done(SpryConnection *connection) {
    SpryChannel *channel = connection->channel;
    if (spry_channel_status(channel)->state == SPRY_CHANNEL_CLOSED || spry_channel_can_deliver(channel))
        return;
    if (spry_channel_status(channel)->output != SPRY_OUTPUT_BROKEN
        && (connection->calls || spry_channel_status(channel)->unsent))
        return;
    if (spry_channel_status(channel)->input != SPRY_INPUT_ENDED
        && spry_channel_status(channel)->output != SPRY_OUTPUT_BROKEN) {
        spry_connection_end_output(connection);
        if (spry_channel_output_is_at_risk(channel))
            return;
    }
    spry_channel_close(channel);
}

static void free_connection(SpryConnection *connection) {
    const SpryServerOptions *settings = &connection->shard->server->settings;
    if (connection->let_in && settings->on_close)
        settings->on_close(connection, settings->data);
    if (connection->release_data)
        connection->release_data(connection->data);
    spry_channel_free(connection->channel);
    spry_timer_set(&connection->timer, SPRY_NEVER);
    g_queue_unlink(&connection->shard->connections, &connection->link);
    g_free(connection);
}

/* The drain does not wait for detached calls. */
static void free_if_done(SpryConnection *connection) {
    SpryShard *shard = connection->shard;
    if (spry_channel_status(connection->channel)->state != SPRY_CHANNEL_CLOSED)
        return;
    if (connection->claim.loop) {
        spry_descriptors_release(&connection->claim);
        connection->claim.loop = NULL;
    }
    if (connection->calls || connection->update.deferred || connection->claim.eviction_is_posted)
        return;
    spry_oneway_repay(connection);
    if (connection->busy) {
        connection->busy = false;
        shard->busy--;
        atomic_fetch_sub(&shard->server->connections, 1);
    }
    spry_connection_count_bytes(connection);
    if (!connection->detached_bytes)
        free_connection(connection);
    spry_shard_check_drained(shard);
}

static void abandon(SpryConnection *connection) {
    SpryChannel *channel = connection->channel;
    bool had_unsent = spry_channel_status(channel)->unsent;
    unsigned calls = spry_abandon_calls(connection);
    connection->serve_until = 0; /* Requests that wait behind a cap are refused. */
    calls += connection->sent_oneway_last && spry_channel_unread(channel);
    for (send_ready_replies(connection); spry_channel_is_paused(channel) && !spry_channel_status(channel)->unsent;
         send_ready_replies(connection))
        spry_channel_resume(channel);
    spry_channel_close(channel);

    SpryDrain *drain = &connection->shard->server->drain;
    pthread_mutex_lock(&drain->lock);
    drain->abandoned_calls += calls + connection->shard->abandoned_oneways;
    connection->shard->abandoned_oneways = 0;
    drain->abandoned_connections += had_unsent;
    pthread_mutex_unlock(&drain->lock);
}

static void count_traffic(SpryConnection *connection) {
    SpryTally *tally = &connection->shard->tally;
    spry_count(&tally->received_bytes, spry_channel_status(connection->channel)->received - connection->counted_in);
    spry_count(&tally->sent_bytes, spry_channel_status(connection->channel)->sent - connection->counted_out);
    connection->counted_in = spry_channel_status(connection->channel)->received;
    connection->counted_out = spry_channel_status(connection->channel)->sent;
}

static void update(SpryJob *job) {
    SpryConnection *connection = SPRY_CONTAINER_OF(job, SpryConnection, update);
    if (SPRY_UNLIKELY(connection->shard->abandoning))
        abandon(connection);
    send_ready_replies(connection);
    apply_backpressure(connection);
    close_if_done(connection);
    if (spry_channel_status(connection->channel)->input == SPRY_INPUT_ENDED
        || spry_channel_status(connection->channel)->output == SPRY_OUTPUT_BROKEN)
        connection->peer_has_left = true;
    if (!connection->update.deferred)
        spry_apply_deadlines(connection);
    count_traffic(connection);
    SpryTime idle_since = MAX(connection->active_at, spry_channel_status(connection->channel)->read_at);
    spry_crowd_report(&connection->claim.member, has_work(connection) ? SPRY_NEVER : idle_since,
                      connection->last_called);
    free_if_done(connection);
}

static void on_timer(SpryTimer *timer) {
    spry_connection_schedule(SPRY_CONTAINER_OF(timer, SpryConnection, timer));
}

/* A farewell takes time, and is worth it only to a peer that would not notice a loss. */
static void on_eviction(SpryJob *job) {
    SpryConnection *connection = SPRY_CONTAINER_OF(job, SpryConnection, claim.eviction);
    SpryTime now = connection->shard->loop->now;
    connection->claim.eviction_is_posted = false;
    spry_connection_schedule(connection);
    if (spry_channel_status(connection->channel)->state == SPRY_CHANNEL_CLOSED)
        return;
    if (!spry_connection_is_idle(connection) || spry_channel_output_is_at_risk(connection->channel)) {
        spry_descriptors_claim(&connection->claim, connection->peer.text, now);
        return;
    }
    spry_count(&connection->shard->tally.dropped_idle, 1);
    spry_warn_limited(&connection->shard->server->peer_log,
                      "closing the idle connection from %s: descriptors are running short; raise ulimit -n",
                      connection->peer.text);
    if (connection->has_sent_oneways)
        spry_farewell_begin(&connection->farewell, true, now);
    else
        spry_channel_close(connection->channel);
}

/* Until the connection is on its loop, `update` carries this job. */
static void attach(SpryJob *job) {
    SpryConnection *connection = SPRY_CONTAINER_OF(job, SpryConnection, update);
    SpryShard *shard = connection->shard;
    const SpryServerOptions *settings = &shard->server->settings;
    connection->update.run = update;
    connection->active_at = shard->loop->now;
    SpryScanner scanner = { .max_message = settings->max_message, .max_decoded = settings->max_decoded };
    connection->channel =
        spry_channel_new(shard->loop, connection->fd, scanner, &spry_request_handlers, connection, &connection->update);
    spry_timer_init(&connection->timer, shard->loop, on_timer);
    g_queue_push_tail_link(&shard->connections, &connection->link);
    shard->busy++;
    connection->let_in = !settings->on_open || settings->on_open(connection, settings->data);
    if (!connection->let_in)
        spry_channel_close(connection->channel);
    else
        spry_channel_add_layers(connection->channel, (const void *)shard->server->layers->data,
                                shard->server->layers->len);
    spry_connection_schedule(connection);
}

void spry_connection_start(SpryShard *shard, int fd, const SpryAddressText *peer, bool is_loopback) {
    SpryConnection *connection = g_new(SpryConnection, 1);
    *connection = (SpryConnection){
        .shard = shard,
        .link.data = connection,
        .peer = *peer,
        .update.run = attach,
        .fd = fd,
        .calls_end = &connection->calls,
        .serve_until = UINT64_MAX,
        .next_expiry = SPRY_NEVER,
        .claim = { .loop = shard->loop, .eviction.run = on_eviction },
        .is_loopback = is_loopback,
        .busy = true,
    };
    atomic_fetch_add(&shard->server->connections, 1);
    spry_descriptors_claim(&connection->claim, peer->text, spry_now());
    spry_loop_post(shard->loop, &connection->update);
}

void spry_connection_drain(SpryConnection *connection) {
    connection->serve_until =
        spry_channel_status(connection->channel)->received + spry_channel_unread(connection->channel);
    spry_farewell_begin(&connection->farewell, false, connection->shard->loop->now);
    spry_connection_schedule(connection);
}
