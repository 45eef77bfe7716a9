/* Events only note what happened and schedule the connection. Its update then runs once at the end of the turn: it
 * sends the replies that are ready, resumes reading, applies the timeouts, and closes or frees. */
#include "server/connection/connection.h"

#include "net/layer/tls.h"
#include "net/socket/listen.h"
#include "server/connection/closing.h"
#include "server/connection/departure.h"
#include "server/connection/descriptors.h"
#include "server/connection/guard.h"

typedef enum {
    CONNECTION_OPEN,
    CONNECTION_CLOSED,   /* Its socket is gone, and the drain waits for its calls. */
    CONNECTION_FINISHED, /* Only calls that were given up on are left. */
} ConnectionState;

struct SpryConnection {
    SpryDispatcher dispatcher;
    SpryClosing closing;
    SpryDeparture departure;
    ConnectionState state;
    bool was_let_in; /* By `on_open`. */
    int fd;          /* Until the channel has it. */
    GList place;     /* In its shard. */
    SpryClaim claim;
    uint64_t counted_in, counted_out; /* The bytes read and written that the tally has. */

    _Atomic(void *) data; /* The program's. */
    GDestroyNotify release_data;
};

static SpryPeer *peer_of(const SpryConnection *connection) {
    return (SpryPeer *)&connection->dispatcher.replies.peer;
}

static SpryConnection *connection_of(SpryJob *update) {
    return SPRY_CONTAINER_OF(update, SpryConnection, dispatcher.replies.peer.update);
}

static void destroy(SpryConnection *connection) {
    SpryPeer *peer = peer_of(connection);
    const SpryServerOptions *settings = &peer->caller.config->settings;
    if (connection->was_let_in && settings->on_close)
        settings->on_close(connection, settings->data);
    if (connection->release_data)
        connection->release_data(connection->data);
    spry_channel_free(peer->channel);
    spry_timer_set(&peer->timer, SPRY_NEVER);
    spry_shard_remove(peer->shard, &connection->place);
    spry_roll_await_readers(&peer->shard->tally->roll);
    g_free(connection);
}

/* The last of its shard's connections goes before the drain hears that they are closed, so that `on_close` has run. */
static void wind_down(SpryConnection *connection) {
    SpryReplies *replies = &connection->dispatcher.replies;
    SpryShard *shard = replies->peer.shard;
    if (connection->state == CONNECTION_OPEN) {
        spry_descriptors_release(&connection->claim);
        connection->state = CONNECTION_CLOSED;
    }
    if (replies->first || replies->peer.update.deferred || connection->claim.eviction_is_posted)
        return;
    bool was_awaited = connection->state == CONNECTION_CLOSED;
    connection->state = CONNECTION_FINISHED;
    spry_dispatcher_clear(&connection->dispatcher);
    spry_replies_count_bytes(replies);
    if (was_awaited)
        spry_count(&shard->tally->closed, 1);
    if (!replies->detached_bytes)
        destroy(connection);
    if (was_awaited)
        spry_shard_stop_awaiting(shard);
}

static void report(SpryConnection *connection) {
    const SpryReplies *replies = &connection->dispatcher.replies;
    const SpryChannelStatus *status = spry_peer_status(&replies->peer);
    SpryTally *tally = replies->peer.shard->tally;
    spry_count(&tally->received_bytes, status->received - connection->counted_in);
    spry_count(&tally->sent_bytes, status->sent - connection->counted_out);
    connection->counted_in = status->received;
    connection->counted_out = status->sent;
    if (status->received) /* Else a loop that is late would make a silent connection look active. */
        spry_crowd_report(&connection->claim.member,
                          spry_has_work(replies) ? SPRY_NEVER : MAX(replies->active_at, status->read_at),
                          connection->dispatcher.last_called);
}

static void update(SpryJob *job) {
    SpryConnection *connection = connection_of(job);
    SpryDispatcher *dispatcher = &connection->dispatcher;
    SpryPeer *peer = peer_of(connection);
    const SpryChannelStatus *status = spry_peer_status(peer);
    if (SPRY_UNLIKELY(peer->shard->stage != SPRY_SHARD_SERVING))
        spry_closing_follow_drain(&connection->closing, dispatcher);
    spry_replies_send(&dispatcher->replies);
    spry_dispatcher_pace(dispatcher);
    spry_departure_watch(&connection->departure, dispatcher);
    if (SPRY_UNLIKELY(!spry_channel_can_deliver(peer->channel)))
        spry_close_if_done(&dispatcher->replies);
    if (!job->deferred) {
        spry_replies_expire(&dispatcher->replies);
        spry_closing_watch(&connection->closing, dispatcher);
    }
    report(connection);
    if (SPRY_LIKELY(status->state != SPRY_CHANNEL_CLOSED))
        return;
    if (spry_loop_dismiss_guest(peer->caller.loop)) /* The program's hooks run on the loop's own thread. */
        spry_peer_schedule(peer);
    else
        wind_down(connection);
}

static void on_timer(SpryTimer *timer) {
    spry_peer_schedule(SPRY_CONTAINER_OF(timer, SpryPeer, timer));
}

static void on_eviction(SpryJob *job) {
    SpryConnection *connection = SPRY_CONTAINER_OF(job, SpryConnection, claim.eviction);
    SpryPeer *peer = peer_of(connection);
    connection->claim.eviction_is_posted = false;
    spry_peer_schedule(peer);
    if (spry_peer_status(peer)->state != SPRY_CHANNEL_CLOSED
        && !spry_closing_evict(&connection->closing, &connection->dispatcher))
        spry_descriptors_claim(&connection->claim, peer->caller.host.name, spry_peer_now(peer));
}

/* Until the connection is on its loop, `update` carries this job. */
static void attach(SpryJob *job) {
    SpryConnection *connection = connection_of(job);
    SpryPeer *peer = peer_of(connection);
    const SpryServerConfig *config = peer->caller.config;
    SpryScanner scanner = { .max_message = config->settings.max_message, .max_decoded = config->settings.max_decoded };
    job->run = update;
    peer->channel = spry_channel_new(peer->caller.loop, connection->fd, scanner,
                                     config->login.pool ? &spry_guard_handlers : &spry_dispatch_handlers,
                                     &connection->dispatcher, job);
    spry_timer_init(&peer->timer, peer->caller.loop, on_timer);
    spry_dispatcher_init(&connection->dispatcher);
    spry_shard_add(peer->shard, &connection->place);

    connection->was_let_in = !config->settings.on_open || config->settings.on_open(connection, config->settings.data);
    if (connection->was_let_in)
        spry_channel_add_layers(peer->channel, (const void *)config->layers->data, config->layers->len);
    else
        spry_channel_close(peer->channel);
    spry_peer_schedule(peer);
}

void spry_connection_start(SpryShard *shard, int fd, const SpryAddressText *address, bool is_on_loopback) {
    g_autofree char *host = spry_peer_host(address->text);
    SpryConnection *connection = g_new(SpryConnection, 1);
    *connection = (SpryConnection){
        .dispatcher.replies.peer = {
            .caller = { .config = shard->config, .loop = shard->loop, .connection = connection, .books = { &shard->commons->budget, shard->tally }, .host = spry_host(host), },
            .shard = shard,
            .update.run = attach,
            .address = *address,
            .is_on_loopback = is_on_loopback,
        },
        .fd = fd,
        .place.data = &peer_of(connection)->update,
        .claim = { .loop = shard->loop, .eviction.run = on_eviction },
    };
    spry_descriptors_claim(&connection->claim, host, spry_now());
    spry_loop_post(shard->loop, &peer_of(connection)->update);
}

const char *spry_connection_peer(const SpryConnection *connection) {
    g_return_val_if_fail(connection, NULL);
    return peer_of(connection)->address.text;
}

const SpryTlsInfo *spry_connection_tls(const SpryConnection *connection) {
    g_return_val_if_fail(connection, NULL);
    return spry_tls_layer_info(spry_channel_layer(peer_of(connection)->channel, &spry_tls_layer_type));
}

bool spry_connection_set_data(SpryConnection *connection, void *data, GDestroyNotify release) {
    g_return_val_if_fail(connection && data, false);
    void *unset = NULL;
    if (!atomic_compare_exchange_strong(&connection->data, &unset, data))
        return false;
    connection->release_data = release;
    return true;
}

void *spry_connection_data(const SpryConnection *connection) {
    g_return_val_if_fail(connection, NULL);
    return connection->data;
}
