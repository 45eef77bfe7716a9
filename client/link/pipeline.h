/* The exchanges that are under way on one channel, and which of them a reply belongs to. */
#ifndef SPRY_CLIENT_LINK_PIPELINE_H
#define SPRY_CLIENT_LINK_PIPELINE_H

#include "client/link/exchange.h"

typedef enum {
    SPRY_PIPELINE_FIRST_REPLY,  /* Of any kind. */
    SPRY_PIPELINE_SIGN_OF_LIFE, /* A reply that no call gets shows that the server works. */
    SPRY_PIPELINE_SPENT,        /* The channel can carry no further exchange. */
} SpryPipelineEvent;

typedef struct SpryPipeline SpryPipeline;
typedef void (*SpryPipelineListener)(SpryPipeline *pipeline, SpryPipelineEvent event);

struct SpryPipeline {
    SpryLoop *loop;
    SpryJob *update; /* The owner's, deferred whenever an exchange comes or goes. */
    SpryPipelineListener tell;
    bool is_http;         /* It then has one exchange at a time. */
    SpryChannel *channel; /* Borrowed. NULL until it is attached. */

    GQueue calls;         /* Those that await a reply, oldest first. */
    SpryLane lane;        /* The same, as policy/lanes reads them. */
    GHashTable *by_seqid; /* The same, before ... */
    GList *unindexed;     /* ... this one, or NULL. Calls that come and go in order never need the table. */
    int32_t top_seqid;    /* None of them has a higher one. */
    GQueue oneways;       /* Those that have not succeeded yet. */
    uint64_t first_end;   /* Where its first exchange ends in the output. */
    uint64_t unawaited;   /* Exchanges that left it without a reply, and so explain one that finds no call. */
    bool has_replied;
    bool has_strays; /* Its last reply had no such explanation. */
};

void spry_pipeline_init(SpryPipeline *pipeline, SpryLoop *loop, SpryJob *update, SpryPipelineListener tell,
                        bool is_http);
void spry_pipeline_attach(SpryPipeline *pipeline, SpryChannel *channel);
/* It must be empty. */
void spry_pipeline_clear(SpryPipeline *pipeline);

static inline unsigned spry_pipeline_load(const SpryPipeline *pipeline) {
    return pipeline->calls.length + pipeline->oneways.length;
}

/* The oldest oneway, or NULL. */
static inline SpryExchange *spry_pipeline_oneway(const SpryPipeline *pipeline) {
    return pipeline->oneways.head ? pipeline->oneways.head->data : NULL;
}

/* The oldest call, else the oldest oneway, or NULL. */
static inline SpryExchange *spry_pipeline_first(const SpryPipeline *pipeline) {
    return pipeline->calls.head ? pipeline->calls.head->data : spry_pipeline_oneway(pipeline);
}

/* The call with that seqid, or NULL. */
SpryExchange *spry_pipeline_find(SpryPipeline *pipeline, int32_t seqid);

static inline bool spry_pipeline_has_seqid(SpryPipeline *pipeline, int32_t seqid) {
    return seqid <= pipeline->top_seqid && spry_pipeline_find(pipeline, seqid);
}

/* Whether the kernel has taken all of it. */
static inline bool spry_pipeline_has_sent(const SpryPipeline *pipeline, const SpryExchange *exchange) {
    return exchange->ends_at <= spry_channel_status(pipeline->channel)->sent;
}

/* A call must then enter the lane. */
void spry_pipeline_send(SpryPipeline *pipeline, SpryExchange *exchange, SpryOutgoing *outgoing);

/* For each reply, before any of the next two. */
static inline void spry_pipeline_note_reply(SpryPipeline *pipeline) {
    if (pipeline->has_replied)
        return;
    pipeline->has_replied = true;
    pipeline->tell(pipeline, SPRY_PIPELINE_FIRST_REPLY);
}

/* The exchange that a reply belongs to. With NULL, the reply has been accounted for. */
SpryExchange *spry_pipeline_match(SpryPipeline *pipeline, int32_t seqid);
/* The reply is that of an exchange which has left. */
void spry_pipeline_note_late_reply(SpryPipeline *pipeline);

/* Takes an exchange off, for the caller to pick its handler. After the second, a reply may still come. */
void spry_pipeline_remove(SpryPipeline *pipeline, SpryExchange *exchange);
void spry_pipeline_abandon(SpryPipeline *pipeline, SpryExchange *exchange);

/* Moves a call to other memory, with other handlers. It keeps its place. */
void spry_pipeline_hand_over(SpryPipeline *pipeline, SpryExchange *from, SpryExchange *to,
                             const SpryExchangeHandlers *handlers);

/* Ends every exchange. Unless `failure` is of the kind DENIED, each learns how much of it had left. */
void spry_pipeline_fail_all(SpryPipeline *pipeline, SpryExchangeFailure failure);

#endif
