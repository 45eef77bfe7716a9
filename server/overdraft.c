#include "server/overdraft.h"

#include "server/server.h"

#define POLL (10 * SPRY_MS) /* The room is made on other loops. */

/* The last part of the budget goes only to a frame that is alone in the server, or light and alone on its connection.
 */
bool spry_fits_budget(SpryConnection *connection, size_t len, bool alone) {
    const SpryServerOptions *settings = &connection->shard->server->settings;
    size_t others = spry_connection_count_bytes(connection) - spry_channel_status(connection->channel)->held_input;
    bool favoured =
        others == 0 || (len <= SPRY_LIGHT_REQUEST && alone && !spry_channel_status(connection->channel)->unsent);
    return others + len <= (favoured ? settings->max_buffered : spry_soft_limit(settings));
}

static bool finds_room(SpryConnection *connection, size_t len) {
    SpryConnection *debtor = NULL;
    return spry_fits_budget(connection, len, !connection->calls)
           || atomic_compare_exchange_strong(&connection->shard->server->debtor, &debtor, connection)
           || debtor == connection;
}

bool spry_oneway_enter(SpryConnection *connection, size_t len) {
    connection->sent_oneway_last = connection->has_sent_oneways = true;
    if (connection->shard->abandoning || finds_room(connection, len))
        return true;
    connection->awaited_room = len;
    spry_channel_hold(connection->channel);
    return false;
}

void spry_oneway_repay(SpryConnection *connection) {
    _Atomic(SpryConnection *) *debtor = &connection->shard->server->debtor;
    if (atomic_load_explicit(debtor, memory_order_relaxed) == connection)
        *debtor = NULL;
}

bool spry_oneway_may_go_on(SpryConnection *connection) {
    if (!connection->oneway && !spry_channel_status(connection->channel)->partial_since)
        spry_oneway_repay(connection);
    if (connection->awaited_room && spry_channel_can_deliver(connection->channel)
        && !finds_room(connection, connection->awaited_room)) {
        spry_timer_set_by(&connection->timer, connection->shard->loop->now + POLL);
        return false;
    }
    connection->awaited_room = 0;
    return true;
}
