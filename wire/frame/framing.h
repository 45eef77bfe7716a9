/* Where messages begin and end in a stream of bytes, and how each is wrapped. Server and client share it. */
#ifndef SPRY_WIRE_FRAME_FRAMING_H
#define SPRY_WIRE_FRAME_FRAMING_H

#include "wire/codec/codec.h"
#include "wire/frame/headers.h"

enum {
    SPRY_DEFAULT_MAX_MESSAGE = 64 << 20,
    SPRY_FRAME_PREFIX = 4,
};

/* How a message is wrapped. A reply gets the envelope of its request. */
typedef struct {
    SpryTransport transport;
    SpryProtocol protocol;
    uint32_t sequence;        /* THeader's own number. */
    bool any_order;           /* Replies may overtake each other. */
    bool compress;            /* Never set by a scan: Apache's C++ cannot inflate much. */
    bool is_last;             /* The connection carries nothing after it. */
    bool acknowledges_oneway; /* With an empty message. */
    const char *http_start;   /* The request line and Host header. NULL for a response. */
    const char *http_lines;   /* Optional. Further headers, each with its CR LF. */
} SpryEnvelope;

/* An HTTP request's first line. */
typedef struct {
    const char *method; /* NULL if the frame is no such request. */
    SpryStr target;
} SpryRequestLine;

typedef struct {
    SpryEnvelope envelope;
    SpryRequestLine request;
    SpryBytes message; /* Of a partial frame: as much as can be read yet. Empty in an acknowledgement or a preflight. */
    SpryHeaders headers; /* With no NULs after them. */
    size_t size;         /* The whole frame's, or 0 while that is unknown. */
    SpryStr go_ahead;    /* Set once, if the peer waits for these bytes before it sends the rest. */
} SpryFrame;

typedef enum {
    SPRY_SCAN_COMPLETE,
    SPRY_SCAN_PARTIAL,
    SPRY_SCAN_FILLER, /* The frame holds nothing, and is to be passed over. */
    SPRY_SCAN_REFUSED,
} SpryScan;

typedef struct SpryProgress SpryProgress;

/* Reads the frames of one connection. Its owner fills in the first fields, and zeroes the rest. */
typedef struct {
    size_t max_message;
    size_t max_decoded; /* As for spry_reader. It bounds inflating too. */
    bool reads_replies;
    bool reads_web_requests; /* Of any method, whose bodies need not be Thrift. */
    SpryTransport transport; /* Of replies: what to expect. Of requests: the first one's, which holds for all. */

    bool is_settled;
    bool at_end;            /* No more input will come. */
    SpryProgress *progress; /* What is known of the current frame, if that takes memory. */
} SpryScanner;

/* Examines the frame at the start of `input`. After SPRY_SCAN_PARTIAL the next call has the same bytes, perhaps moved,
 * and more, and resumes where this one stopped. `*frame` lasts until spry_scanner_next, and while `input` does. */
SpryScan spry_frame_scan(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);

/* Forgets the current frame, and frees what it took. */
void spry_scanner_next(SpryScanner *scanner);

/* If the frame's message had to be unpacked, gives away the block that holds it; else NULL. */
SpryBlock *spry_scanner_take_message(SpryScanner *scanner);
/* The bytes that the scanner holds. */
size_t spry_scanner_held(const SpryScanner *scanner);

/* After SPRY_SCAN_REFUSED: why, whether the peer has done no more than look in, as a browser does, and whether its
 * message was over the limit. */
const char *spry_scanner_refusal(const SpryScanner *scanner);
bool spry_scanner_met_visitor(const SpryScanner *scanner);
bool spry_scanner_met_oversize(const SpryScanner *scanner);

typedef struct {
    unsigned status;      /* 0 if no head has come. */
    bool ends_with_input; /* It states no length. */
} SpryResponseHead;

/* Of the HTTP response that is arriving, or was refused. One whose status is 300 or more always is. */
SpryResponseHead spry_scanner_response_head(const SpryScanner *scanner);

/* Writes the last words to a refused peer, if its transport has a form for them. */
void spry_scanner_explain(const SpryScanner *scanner, const char *why, SpryBuffer *buffer);

/* Replaces the contents of `buffer` with one message, whose body is `*value`. With no `type`, that is a SpryBytes which
 * is encoded already. */
bool spry_frame_write(SpryBuffer *buffer, const SpryEnvelope *envelope, const SpryMessageHeader *header,
                      const SpryType *type, const void *value, SpryFault *fault);

/* Makes that message, or an empty acknowledgement, ready to send. Empties the buffer if memory runs out. */
bool spry_frame_seal(SpryBuffer *buffer, const SpryEnvelope *envelope, SpryHeaders headers);

#endif
