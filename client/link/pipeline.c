#include "client/link/pipeline.h"

void spry_pipeline_init(SpryPipeline *pipeline, SpryLoop *loop, SpryJob *update, SpryPipelineListener tell,
                        bool is_http) {
    *pipeline = (SpryPipeline){
        .loop = loop,
        .update = update,
        .tell = tell,
        .is_http = is_http,
        .by_seqid = g_hash_table_new(NULL, NULL),
    };
}

void spry_pipeline_attach(SpryPipeline *pipeline, SpryChannel *channel) {
    pipeline->channel = channel;
}

void spry_pipeline_clear(SpryPipeline *pipeline) {
    g_hash_table_unref(pipeline->by_seqid);
}

void spry_pipeline_send(SpryPipeline *pipeline, SpryExchange *exchange, SpryOutgoing *outgoing) {
    const SpryChannelStatus *out = spry_channel_status(pipeline->channel);
    uint64_t starts_at = out->sent + out->unsent;
    spry_channel_write(pipeline->channel, &outgoing->frame);
    *exchange = (SpryExchange){
        .handlers = outgoing->handlers,
        .seqid = outgoing->seqid,
        .is_oneway = outgoing->is_oneway,
        .sent_at = pipeline->loop->now,
        .starts_at = starts_at,
        .ends_at = out->output != SPRY_OUTPUT_OPEN ? UINT64_MAX : out->sent + out->unsent,
        .place.data = exchange,
    };
    if (SPRY_UNLIKELY(!pipeline->has_replied) && !pipeline->first_end)
        pipeline->first_end = exchange->ends_at;

    if (exchange->is_oneway) {
        g_queue_push_tail_link(&pipeline->oneways, &exchange->place);
    } else {
        if (!pipeline->calls.head || exchange->seqid > pipeline->top_seqid)
            pipeline->top_seqid = exchange->seqid;
        g_queue_push_tail_link(&pipeline->calls, &exchange->place);
        if (!pipeline->unindexed)
            pipeline->unindexed = &exchange->place;
    }
    spry_loop_defer(pipeline->loop, pipeline->update);
}

SpryExchange *spry_pipeline_find(SpryPipeline *pipeline, int32_t seqid) {
    for (; pipeline->unindexed; pipeline->unindexed = pipeline->unindexed->next) {
        SpryExchange *call = pipeline->unindexed->data;
        g_hash_table_insert(pipeline->by_seqid, GINT_TO_POINTER(call->seqid), call);
    }
    return g_hash_table_lookup(pipeline->by_seqid, GINT_TO_POINTER(seqid));
}

static void unlink_call(SpryPipeline *pipeline, SpryExchange *call) {
    if (pipeline->unindexed == &call->place)
        pipeline->unindexed = call->place.next;
    else
        g_hash_table_remove(pipeline->by_seqid, GINT_TO_POINTER(call->seqid));
    g_queue_unlink(&pipeline->calls, &call->place);
}

void spry_pipeline_remove(SpryPipeline *pipeline, SpryExchange *exchange) {
    if (exchange->is_oneway) {
        g_queue_unlink(&pipeline->oneways, &exchange->place);
    } else {
        unlink_call(pipeline, exchange);
        spry_lane_leave(&pipeline->lane, exchange->passage);
    }
    spry_loop_defer(pipeline->loop, pipeline->update);
}

void spry_pipeline_abandon(SpryPipeline *pipeline, SpryExchange *exchange) {
    if (!exchange->is_oneway)
        spry_lane_on_abandon(exchange->passage, exchange->sent_at, pipeline->loop->now);
    spry_pipeline_remove(pipeline, exchange);
    pipeline->unawaited++;
}

void spry_pipeline_hand_over(SpryPipeline *pipeline, SpryExchange *from, SpryExchange *to,
                             const SpryExchangeHandlers *handlers) {
    spry_pipeline_find(pipeline, from->seqid); /* So `unindexed` cannot point to it. */
    *to = *from;
    to->handlers = handlers;
    to->place = (GList){ .data = to };
    g_queue_insert_after_link(&pipeline->calls, &from->place, &to->place);
    g_queue_unlink(&pipeline->calls, &from->place);
    g_hash_table_insert(pipeline->by_seqid, GINT_TO_POINTER(to->seqid), to);
}

void spry_pipeline_note_late_reply(SpryPipeline *pipeline) {
    pipeline->unawaited -= pipeline->unawaited > 0;
}

/* Most come in order. */
static SpryExchange *match_reply(SpryPipeline *pipeline, int32_t seqid) {
    SpryExchange *oldest = pipeline->calls.head ? pipeline->calls.head->data : NULL;
    return oldest && oldest->seqid == seqid ? oldest : spry_pipeline_find(pipeline, seqid);
}

/* An HTTP response is its request's whatever its seqid, unless an earlier request has had none. */
static SpryExchange *match_response(SpryPipeline *pipeline, int32_t seqid) {
    SpryExchange *exchange = spry_pipeline_first(pipeline);
    if (!exchange || (pipeline->unawaited && exchange->seqid != seqid))
        return NULL;
    pipeline->unawaited = 0;
    return exchange;
}

/* A late reply, or one to a oneway, shows that the server works. Any other shows nothing of the kind. */
SpryExchange *spry_pipeline_match(SpryPipeline *pipeline, int32_t seqid) {
    SpryExchange *exchange = pipeline->is_http ? match_response(pipeline, seqid) : match_reply(pipeline, seqid);
    if (SPRY_LIKELY(exchange)) {
        pipeline->has_strays = false;
        if (!exchange->is_oneway)
            spry_lane_on_reply(&pipeline->lane, exchange->passage, exchange->sent_at, pipeline->loop->now);
    } else if (pipeline->has_strays || (!pipeline->unawaited && !pipeline->oneways.head)) {
        pipeline->has_strays = true;
    } else {
        spry_pipeline_note_late_reply(pipeline);
        pipeline->tell(pipeline, SPRY_PIPELINE_SIGN_OF_LIFE);
    }
    return exchange;
}

/* The first exchange never counts as unsent, or a server that closes every connection would be dialled for ever. */
static SpryExchangeFailureKind how_far(const SpryPipeline *pipeline, const SpryExchange *exchange, SpryErrorCode code) {
    uint64_t sent = spry_channel_status(pipeline->channel)->sent;
    if (code == SPRY_ERROR_TRANSPORT && exchange->starts_at >= MAX(sent, pipeline->first_end))
        return SPRY_EXCHANGE_UNSENT;
    return spry_pipeline_has_sent(pipeline, exchange) ? SPRY_EXCHANGE_LOST : SPRY_EXCHANGE_CUT_OFF;
}

/* What is still queued is dropped, since its exchanges are about to count as not run. */
void spry_pipeline_fail_all(SpryPipeline *pipeline, SpryExchangeFailure failure) {
    if (pipeline->channel && spry_channel_status(pipeline->channel)->unsent)
        spry_channel_break_output(pipeline->channel, 0);
    failure.is_passing = failure.kind != SPRY_EXCHANGE_DENIED;
    for (SpryExchange *exchange; (exchange = spry_pipeline_first(pipeline));) {
        if (failure.is_passing)
            failure.kind = how_far(pipeline, exchange, failure.code);
        failure.not_run = failure.kind != SPRY_EXCHANGE_LOST;
        spry_pipeline_remove(pipeline, exchange);
        exchange->handlers->failed(exchange, &failure);
    }
}
