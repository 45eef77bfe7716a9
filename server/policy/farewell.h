/* How the server gets rid of a connection without losing a request.
 *
 * Thrift has no goodbye message, and nobody hears that a oneway was refused. So the server waits for a pause in the
 * calls, and then sends FIN, which makes a client go elsewhere. It runs the oneways that still come, until the peer
 * closes or pauses again. Only then does it end the input. */
#ifndef SPRY_SERVER_POLICY_FAREWELL_H
#define SPRY_SERVER_POLICY_FAREWELL_H

#include "base/clock.h"

typedef enum {
    SPRY_FAREWELL_NOT_BEGUN,
    SPRY_FAREWELL_ANSWERING, /* The requests that came in time are being served. */
    SPRY_FAREWELL_AWAITING_LULL,
    SPRY_FAREWELL_OUTPUT_ENDED, /* Only oneways are taken. */
    SPRY_FAREWELL_INPUT_ENDED,
} SpryFarewellStage;

typedef enum {
    SPRY_FAREWELL_FOR_DRAIN,
    SPRY_FAREWELL_FOR_IDLING,     /* There is no pause to wait for. */
    SPRY_FAREWELL_FOR_DESCRIPTOR, /* The same, and another connection waits for this one to go. */
} SpryFarewellCause;

/* Starts as zeroes. */
typedef struct {
    SpryFarewellStage stage;
    SpryFarewellCause cause;
    SpryTime since; /* When that stage began. */
} SpryFarewell;

/* What the connection is doing. */
typedef struct {
    bool owes_answers;            /* To requests that came in time, whether they have been read or not. */
    bool has_input;               /* Requests are running, or wait to be read or taken. */
    bool is_behind_on_oneways;    /* The last request was a oneway, and more bytes have come. */
    bool is_sending_last_request; /* One that will be served, and is the last in any case. */
    bool has_unsent;
    bool output_is_at_risk; /* A reset now would destroy some of the replies. */
    SpryTime active_at;     /* When bytes last came or a reply last left. */
    SpryTime replied_at;
} SpryTraffic;

/* Does nothing if it has begun. */
void spry_farewell_begin(SpryFarewell *farewell, SpryFarewellCause cause, SpryTime now);

/* Moves to the stage that is due, for the caller to act on. Returns when to ask again if the traffic stays as it is. */
SpryTime spry_farewell_advance(SpryFarewell *farewell, const SpryTraffic *traffic, SpryTime now);

#endif
