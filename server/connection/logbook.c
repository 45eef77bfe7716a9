#include "server/connection/logbook.h"

#include "net/layer/tls.h"
#include "server/observe/access.h"

struct SpryKeptForLog {
    char *user;
    size_t name_len;
    char name[SPRY_LONGEST_LOGGED_NAME + 3]; /* With the rest of a character that is cut. */
};

static SpryKeptForLog *kept_of(SpryCall *call) {
    if (!call->place.kept && call->caller->config->access_log)
        call->place.kept = g_new0(SpryKeptForLog, 1);
    return call->place.kept;
}

static void free_kept(SpryKeptForLog *kept) {
    if (kept)
        g_free(kept->user);
    g_free(kept);
}

void spry_logbook_set_name(SpryCall *call, SpryStr name) {
    SpryKeptForLog *kept = kept_of(call);
    if (!kept || !name.len)
        return;
    kept->name_len = MIN(name.len, sizeof kept->name);
    memcpy(kept->name, name.data, kept->name_len);
}

void spry_logbook_keep_name(SpryCall *call) {
    spry_logbook_set_name(call, call->question.header.name);
}

void spry_logbook_keep_user(SpryCall *call, const char *user) {
    SpryKeptForLog *kept = kept_of(call);
    if (kept)
        kept->user = g_strdup(user);
}

/* A stand-in never goes out or comes back, so its times serve only the log. */
void spry_logbook_hand_over(SpryCall *call, SpryCall *stand_in) {
    SpryKeptForLog *kept = g_steal_pointer(&call->place.kept);
    if (!stand_in) {
        free_kept(kept);
        return;
    }
    stand_in->place.kept = kept;
    stand_in->has_run = spry_call_is(call, SPRY_CALL_STARTED);
    stand_in->started_at = stand_in->has_run ? call->started_at : 0;
    stand_in->returned_at = call->caller->loop->now;
}

/* A workload's certificate may have no subject, and only a name. */
static const char *identity_of(const SpryChannel *channel) {
    const SpryIdentity *login = spry_channel_identity(channel);
    if (login)
        return login->user;
    const SpryTlsInfo *tls = spry_tls_layer_info(spry_channel_layer(channel, &spry_tls_layer_type));
    if (!tls || !tls->subject)
        return NULL;
    return tls->names[0] ? tls->names[0] : tls->subject;
}

static SpryAccess access_of(const SpryPeer *peer, SpryResult result) {
    return (SpryAccess){
        .read_at = spry_peer_now(peer),
        .peer = peer->address.text,
        .identity = identity_of(peer->channel),
        .outcome = spry_result_name(result),
        .handled = -1,
    };
}

/* A worker may have started a call just as the loop refused it, and then runs no handler. */
static bool has_run(const SpryCall *call) {
    SpryResult result = call->answer.result;
    return call->has_run && result != SPRY_RESULT_QUEUE_TIMEOUT && result != SPRY_RESULT_SHUTTING_DOWN
           && !(result == SPRY_RESULT_OVERLOADED && call->answer.overload == SPRY_OVERLOAD_CALLER_LEFT);
}

static void add_times(SpryAccess *access, const SpryCall *call) {
    access->read_at = call->question.limits.read_at;
    access->queued = (call->started_at ? call->started_at : call->returned_at) - access->read_at;
    if (has_run(call))
        access->handled = MAX(call->returned_at - call->started_at, 0);
}

/* A notice has neither a route nor a kept name, and is no call. */
void spry_logbook_write(const SpryPeer *peer, SpryCall *call) {
    const SpryRoute *route = call->question.route;
    SpryKeptForLog *kept = g_steal_pointer(&call->place.kept);
    if (!route && !kept)
        return;
    SpryAccess access = access_of(peer, call->answer.result);
    add_times(&access, call);
    if (kept && kept->user)
        access.identity = kept->user;
    if (call->answer.result == SPRY_RESULT_OVERLOADED)
        access.reason = spry_overload_name(call->answer.overload);
    access.service = route ? route->service->name : NULL;
    access.method = route ? route->name : (SpryStr){ kept->name, kept->name_len };
    access.trace_id = spry_call_trace_id(call);
    access.is_oneway = spry_call_is_oneway(call);
    access.request_bytes = call->question.size;
    access.reply_bytes = spry_answer_len(&call->answer);
    spry_access_write(peer->caller.config->access_log, &access);
    free_kept(kept);
}

void spry_logbook_write_refusal(const SpryPeer *peer, SpryResult result, size_t reply_bytes) {
    if (!peer->caller.config->access_log)
        return;
    SpryAccess access = access_of(peer, result);
    access.reply_bytes = reply_bytes;
    spry_access_write(peer->caller.config->access_log, &access);
}
