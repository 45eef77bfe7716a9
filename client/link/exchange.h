/* One message on a link, from when it is written until it has its reply or needs none. */
#ifndef SPRY_CLIENT_LINK_EXCHANGE_H
#define SPRY_CLIENT_LINK_EXCHANGE_H

#include "client/policy/lanes.h"
#include "net/channel/channel.h"

typedef struct SpryExchange SpryExchange;

/* A reply that is still in its channel. */
typedef struct {
    SpryChannel *channel;
    const SpryFrame *frame;
    SpryMessageHeader header;
    size_t body_len; /* What follows the header. */
} SpryIncoming;

typedef enum {
    SPRY_EXCHANGE_UNSENT,  /* The connection ended before any of it had left, ... */
    SPRY_EXCHANGE_CUT_OFF, /* ... before all of it had, ... */
    SPRY_EXCHANGE_LOST,    /* ... or later. */
    SPRY_EXCHANGE_DENIED,  /* The server has refused the client's certificate. */
    SPRY_EXCHANGE_BAD_STATUS,
    SPRY_EXCHANGE_CHALLENGED, /* A 401, which fresh credentials may overcome. */
} SpryExchangeFailureKind;

typedef struct {
    SpryExchangeFailureKind kind;
    SpryErrorCode code;
    bool not_run;
    bool is_passing;      /* Another attempt may fare better. */
    bool is_unexplained;  /* The server just went away. */
    SpryTime retry_after; /* For so long the server wants no calls, or 0. */
    const char *why;
} SpryExchangeFailure;

/* Exactly one of them is called, unless the exchange is abandoned. It has left its link by then, and may be freed. */
typedef struct {
    void (*replied)(SpryExchange *exchange, const SpryIncoming *reply);
    void (*delivered)(SpryExchange *oneway);
    void (*failed)(SpryExchange *exchange, const SpryExchangeFailure *failure);
} SpryExchangeHandlers;

/* What a sender hands over. */
typedef struct {
    const SpryExchangeHandlers *handlers;
    SpryBuffer frame; /* Sending empties it. */
    int32_t seqid;
    bool is_oneway;
    const SpryTraffic *traffic;
} SpryOutgoing;

/* The sender provides the memory, and the link's pipeline fills it in. */
struct SpryExchange {
    const SpryExchangeHandlers *handlers;
    int32_t seqid;
    bool is_oneway;
    SpryTime sent_at;
    uint64_t starts_at, ends_at; /* As offsets in the link's output. */
    SpryPassage passage;         /* Unless it is a oneway. */
    GList place;
};

#endif
