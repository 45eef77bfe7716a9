#include "client/link/link.h"

#define PROBATION SPRY_SECOND /* A server that does not want a connection has closed it by then. */

static SpryTime now_of(const SpryLink *link) {
    return link->context->loop->now;
}

static void advance(SpryLink *link, SpryLinkState state) {
    link->state = MAX(link->state, state);
}

static void dismiss_holder(SpryLink *link, const char *why) {
    SpryLinkHolder *holder = link->preparer ? link->preparer : g_steal_pointer(&link->holder);
    if (holder)
        holder->lose(holder, why);
}

void spry_link_retire(SpryLink *link, const char *why) {
    link->is_scout = false;
    advance(link, SPRY_LINK_DRAINING);
    dismiss_holder(link, why);
    spry_link_schedule(link);
}

/* A preparer that was cut short would fail, and the server would get the blame. */
void spry_link_drain(SpryLink *link) {
    if (link->preparer)
        link->is_unwanted = true;
    else
        spry_link_retire(link, "the client closed the connection");
}

char *spry_link_explain_loss(const SpryLink *link, const char *why) {
    return g_strdup_printf("the session with %s is lost: %s", link->remote->address.data, why);
}

void spry_link_hold(SpryLink *link, SpryLinkHolder *holder) {
    link->is_held = true;
    link->holder = holder;
}

void spry_link_let_go(SpryLink *link) {
    link->holder = NULL;
    spry_link_drain(link);
}

void spry_link_make_scout(SpryLink *link) {
    link->is_scout = true;
}

void spry_link_keep_open(SpryLink *link, bool is_kept_open) {
    link->is_kept_open = is_kept_open;
    spry_link_schedule(link);
}

/* Takes `why`. The first failure stands, and the next update acts on it. */
static void fail(SpryLink *link, SpryErrorCode code, char *why) {
    if (link->failure) {
        g_free(why);
    } else {
        link->failure = why;
        link->failure_code = code;
    }
    spry_link_schedule(link);
}

/* Input. */

static void on_garbled(void *owner, const char *why) {
    SpryLink *link = owner;
    spry_channel_stop_input(link->channel);
    if (spry_channel_status(link->channel)->state == SPRY_CHANNEL_FAILED)
        fail(link, SPRY_ERROR_TRANSPORT, g_strdup(why));
    else if (!spry_http_link_take_bad_status(&link->http, why))
        fail(link, SPRY_ERROR_PROTOCOL, g_strconcat("cannot read the reply: ", why, NULL));
}

static void on_message(void *owner, const SpryFrame *frame) {
    SpryLink *link = owner;
    if (frame->envelope.transport == SPRY_TRANSPORT_HTTP)
        spry_http_link_note_response(&link->http, frame->headers);
    if (!frame->message.len) {
        if (!spry_http_link_take_empty_response(&link->http))
            on_garbled(link, "the HTTP response is empty");
        return;
    }
    SpryIncoming reply = { .channel = link->channel, .frame = frame };
    SpryReader in = spry_reader(frame->message, NULL, 0);
    if (!spry_codec(frame->envelope.protocol)->read_header(&in, &reply.header)) {
        on_garbled(link, spry_fault_text(&in.fault).text);
        return;
    }
    reply.body_len = spry_reader_left(&in);

    spry_pipeline_note_reply(&link->pipeline);
    SpryExchange *exchange = spry_pipeline_match(&link->pipeline, reply.header.seqid);
    if (!exchange)
        return;
    spry_pipeline_remove(&link->pipeline, exchange);
    if (spry_delivery_is_unconfirmed(&link->delivery))
        spry_delivery_on_reply(&link->delivery, exchange->ends_at);
    exchange->handlers->replied(exchange, &reply);
}

static void on_pipeline_event(SpryPipeline *pipeline, SpryPipelineEvent event) {
    SpryLink *link = SPRY_CONTAINER_OF(pipeline, SpryLink, pipeline);
    switch (event) {
    case SPRY_PIPELINE_FIRST_REPLY:
        spry_link_layers_assume_accepted(&link->layers);
        link->tell(link, SPRY_LINK_FIRST_REPLY);
        break;
    case SPRY_PIPELINE_SIGN_OF_LIFE:
        link->tell(link, SPRY_LINK_SIGN_OF_LIFE);
        break;
    case SPRY_PIPELINE_SPENT:
        spry_link_retire(link, "its connection could not be used after the last HTTP response");
        break;
    }
}

/* Output. */

/* A server that sends no tickets shows its consent only by not refusing. */
static bool is_accepted(SpryLink *link) {
    if (link->layers.auth == SPRY_CLIENT_AUTH_PENDING && spry_channel_can_deliver(link->channel)) {
        SpryTime due = link->opened_at + PROBATION + 2 * link->dial_time;
        if (now_of(link) < due)
            spry_timer_set_by(&link->timer, due);
        else
            spry_link_layers_assume_accepted(&link->layers);
    }
    return link->layers.auth == SPRY_CLIENT_AUTH_ACCEPTED && !spry_channel_status(link->channel)->error
           && !link->failure;
}

static void settle_oneways(SpryLink *link) {
    SpryPipeline *pipeline = &link->pipeline;
    SpryExchange *oneway = spry_pipeline_oneway(pipeline);
    if (oneway && spry_http_link_expects_response(&link->http)) {
        spry_timer_set_by(&link->timer, spry_http_link_await_response(&link->http, oneway, link->failure != NULL));
        return;
    }
    for (; oneway && spry_pipeline_has_sent(pipeline, oneway) && is_accepted(link);
         oneway = spry_pipeline_oneway(pipeline)) {
        spry_delivery_on_success(&link->delivery, oneway->ends_at);
        spry_pipeline_abandon(pipeline, oneway);
        if (spry_link_is_working(link) && now_of(link) >= link->opened_at + PROBATION)
            link->tell(link, SPRY_LINK_TOOK_ONEWAY);
        oneway->handlers->delivered(oneway);
    }
}

/* Nothing more is sent once the server has closed its side, so that what has not left can go elsewhere. */
static void flush(SpryLink *link) {
    if (spry_channel_can_deliver(link->channel))
        spry_channel_flush(link->channel);
    settle_oneways(link);
    /* Replies may still be on their way in, so the link is lost only when its input ends. This makes sure it will. */
    if (spry_channel_status(link->channel)->output == SPRY_OUTPUT_BROKEN && link->state < SPRY_LINK_CLOSING)
        spry_channel_end_output(link->channel);
}

/* Exchanges that are given up. */

void spry_link_abandon(SpryLink *link, SpryExchange *exchange) {
    spry_pipeline_abandon(&link->pipeline, exchange);
    spry_delivery_dismiss_followers(&link->delivery);
}

bool spry_link_can_be_held_up(const SpryLink *link) {
    const SpryClientOptions *options = &link->context->settings->options;
    return options->transport != SPRY_TRANSPORT_HEADER || options->calls_per_connection != SPRY_UNLIMITED;
}

bool spry_link_settle_early(SpryLink *link, SpryExchange *exchange) {
    return spry_http_link_settle_early(&link->http, exchange);
}

SpryTimeoutCause spry_link_explain_timeout(const SpryLink *link, const SpryExchange *exchange) {
    const SpryPipeline *pipeline = &link->pipeline;
    bool is_sent_oneway = exchange->is_oneway && spry_pipeline_has_sent(pipeline, exchange);
    if (is_sent_oneway && link->layers.auth == SPRY_CLIENT_AUTH_PENDING && !pipeline->is_http)
        return (SpryTimeoutCause){ .hint = " (the server may yet refuse the client's certificate)" };
    if (pipeline->has_strays)
        return (SpryTimeoutCause){ true, true, " (replies came, with seqids of no call)" };
    bool may_be_gone = spry_channel_status(link->channel)->read_at <= exchange->sent_at;
    return (SpryTimeoutCause){
        .blames_server = true,
        .blames_link = may_be_gone || spry_link_can_be_held_up(link),
        .hint = is_sent_oneway ? " (the server sent no HTTP response to the oneway)" : NULL,
    };
}

/* The end. */

static void fail_all(SpryLink *link, SpryExchangeFailure failure) {
    dismiss_holder(link, failure.why);
    g_autofree char *loss = link->is_held && link->is_ready ? spry_link_explain_loss(link, failure.why) : NULL;
    if (loss)
        failure.why = loss;
    failure.kind = link->layers.auth == SPRY_CLIENT_AUTH_DENIED ? SPRY_EXCHANGE_DENIED : SPRY_EXCHANGE_LOST;
    spry_pipeline_fail_all(&link->pipeline, failure);
}

/* A close is the server's right, unless it costs calls or comes at once. */
static void report_loss(SpryLink *link) {
    if (link->is_scout && !link->failure)
        link->tell(link, SPRY_LINK_FIRST_REPLY);
    spry_http_link_take_bad_status(&link->http, NULL);
    bool came_at_once = !link->pipeline.has_replied && now_of(link) < link->opened_at + PROBATION;
    bool was_in_use = link->state == SPRY_LINK_OPEN || link->state == SPRY_LINK_HELD;
    if (was_in_use && came_at_once)
        link->tell(link, SPRY_LINK_REFUSED);
    if (was_in_use && (spry_link_load(link) || link->failure || came_at_once))
        link->tell(link, SPRY_LINK_BROKE);

    if (link->failure) {
        fail_all(link, (SpryExchangeFailure){ .code = link->failure_code, .why = link->failure });
        return;
    }
    int error = spry_channel_status(link->channel)->error;
    g_autofree char *why = error ? g_strconcat("the connection was lost: ", g_strerror(error), NULL)
                                 : g_strdup("the server closed the connection");
    fail_all(link, (SpryExchangeFailure){ .code = SPRY_ERROR_TRANSPORT, .is_unexplained = true, .why = why });
}

static void begin_closing(SpryLink *link) {
    if (link->state >= SPRY_LINK_CLOSING)
        return;
    link->state = SPRY_LINK_CLOSING;
    spry_delivery_dismiss_followers(&link->delivery);
    dismiss_holder(link, "the client closed the connection");
    if (link->is_ready)
        link->tell(link, SPRY_LINK_ENDED);
    if (spry_delivery_is_owed(&link->delivery))
        spry_channel_end_output(link->channel);
}

static void lose(SpryLink *link) {
    if (link->opened_at) {
        report_loss(link);
    } else {
        if (!link->failure)
            link->failure = g_strdup(spry_link_layers_explain_close(link->channel));
        link->tell(link, SPRY_LINK_UNREACHABLE);
    }
    begin_closing(link);
    link->state = SPRY_LINK_LOST;
}

static void follow_shutdown(SpryLink *link) {
    bool is_aborting = link->context->phase == SPRY_CLIENT_ABORTING;
    if (is_aborting)
        fail_all(link, (SpryExchangeFailure){ .code = SPRY_ERROR_SHUTTING_DOWN, .why = SPRY_TEXT_ABORTED });
    if (is_aborting || spry_delivery_is_owed(&link->delivery))
        advance(link, SPRY_LINK_DRAINING);
}

static bool lingers(SpryLink *link) {
    if (!spry_delivery_is_owed(&link->delivery))
        return false;
    SpryTime again_at = spry_delivery_review(&link->delivery, link->channel, link->context, link->remote->address.data);
    if (again_at)
        spry_timer_set(&link->timer, again_at);
    return again_at != 0;
}

static void close_link(SpryLink *link) {
    spry_dial_cancel(link->dial);
    spry_timer_set(&link->timer, SPRY_NEVER);
    spry_channel_free(link->channel);
    spry_pipeline_clear(&link->pipeline);
    spry_http_link_clear(&link->http);
    g_free(link->failure);
    link->tell(link, SPRY_LINK_CLOSED);
}

/* The start, and the steps between. */

static void become_ready(SpryLink *link) {
    advance(link, link->is_held ? SPRY_LINK_HELD : SPRY_LINK_OPEN);
    link->is_ready = true;
    link->tell(link, SPRY_LINK_OPENED);
}

void spry_link_begin_preparing(SpryLink *link, SpryLinkHolder *preparer) {
    advance(link, SPRY_LINK_PREPARING);
    link->preparer = preparer;
}

void spry_link_end_preparing(SpryLink *link, const char *failure) {
    link->preparer = NULL;
    if (failure) {
        g_clear_pointer(&link->failure, g_free);
        fail(link, SPRY_ERROR_TRANSPORT, g_strdup(failure));
        link->tell(link, SPRY_LINK_UNREACHABLE);
        spry_link_retire(link, failure);
    } else if (link->is_unwanted || link->state != SPRY_LINK_PREPARING) {
        spry_link_drain(link);
    } else {
        become_ready(link);
        spry_link_schedule(link);
    }
}

static void open_link(SpryLink *link) {
    link->opened_at = now_of(link);
    spry_timer_set(&link->timer, SPRY_NEVER);
    if (link->context->prepare && !link->is_scout && link->state < SPRY_LINK_DRAINING)
        link->context->prepare(link);
    else
        become_ready(link);
    if (link->is_scout) {
        advance(link, SPRY_LINK_DRAINING);
        spry_channel_end_output(link->channel);
    }
}

static void update(SpryJob *job) {
    SpryLink *link = SPRY_CONTAINER_OF(job, SpryLink, update);
    SpryLinkContext *context = link->context;
    bool is_running = context->phase == SPRY_CLIENT_RUNNING;
    if (link->channel) {
        if (!link->opened_at && link->state < SPRY_LINK_CLOSING && !spry_channel_negotiation(link->channel))
            open_link(link);
        flush(link);
    }
    if (!is_running)
        follow_shutdown(link);
    if (link->state != SPRY_LINK_LOST && (link->failure || !spry_link_can_receive(link)))
        lose(link);
    if (link->state == SPRY_LINK_DRAINING && !spry_link_load(link)
        && !((link->is_kept_open || link->is_scout) && is_running))
        begin_closing(link);
    const SpryLinkHolder *holder = link->preparer ? link->preparer : link->holder;
    if (SPRY_UNLIKELY(holder))
        spry_loop_defer(context->loop, holder->wake);
    else if (link->state >= SPRY_LINK_CLOSING && !link->update.deferred && !lingers(link))
        close_link(link);
    context->on_change(context);
}

/* The time that it has waited for this side's loop does not count. */
static void watch_negotiation(SpryLink *link) {
    const SpryChannelStatus *status = spry_channel_status(link->channel);
    SpryTime wait = status->in_line_since ? now_of(link) - status->in_line_since : 0;
    SpryTime deadline = spry_after(status->partial_since + wait, link->context->settings->options.connect_timeout_ms);
    if (now_of(link) < deadline)
        spry_timer_set(&link->timer, deadline);
    else
        fail(link, SPRY_ERROR_TRANSPORT, g_strdup_printf("the %s timed out", spry_channel_negotiation(link->channel)));
}

static void on_timer(SpryTimer *timer) {
    SpryLink *link = SPRY_CONTAINER_OF(timer, SpryLink, timer);
    if (link->opened_at)
        spry_link_schedule(link);
    else if (spry_channel_status(link->channel)->state == SPRY_CHANNEL_NEGOTIATING)
        watch_negotiation(link);
}

static void on_dialled(void *data, int fd, const char *why) {
    static const SpryChannelHandlers handlers = { .message = on_message, .garbled = on_garbled };
    SpryLink *link = data;
    const SpryClientOptions *options = &link->context->settings->options;
    link->dial = NULL;
    if (fd < 0) {
        fail(link, SPRY_ERROR_TRANSPORT, g_strdup(why));
        return;
    }
    advance(link, SPRY_LINK_NEGOTIATING);
    link->dial_time = now_of(link) - link->dialled_at;
    link->tell(link, SPRY_LINK_DIALLED);

    SpryScanner scanner = {
        .max_message = options->max_message,
        .max_decoded = options->max_decoded,
        .reads_replies = true,
        .transport = options->transport,
        .zlib = link->context->settings->zlib_stream,
    };
    link->channel = spry_channel_new(link->context->loop, fd, scanner, &handlers, link, &link->update);
    spry_pipeline_attach(&link->pipeline, link->channel);
    spry_timer_set(&link->timer, spry_after(now_of(link), options->connect_timeout_ms));
    spry_link_layers_add(&link->layers, link->remote, link->channel);
    spry_link_schedule(link);
}

void spry_link_start(SpryLink *link, SpryRemote *remote, SpryLinkListener tell) {
    SpryLinkContext *context = remote->context;
    *link = (SpryLink){
        .context = context,
        .remote = remote,
        .tell = tell,
        .update.run = update,
        .dialled_at = context->loop->now,
        .http = { .pipeline = &link->pipeline, .origin = &remote->http },
    };
    bool is_http = context->settings->options.transport == SPRY_TRANSPORT_HTTP;
    spry_pipeline_init(&link->pipeline, context->loop, &link->update, on_pipeline_event, is_http);
    spry_timer_init(&link->timer, context->loop, on_timer);
    link->dial = spry_dial_start(context->loop, &remote->endpoint, context->settings, on_dialled, link);
}
