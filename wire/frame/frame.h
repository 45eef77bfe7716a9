/* A frame, its envelope and its scanner: what the transports work on, and framing.h hands out. */
#ifndef SPRY_WIRE_FRAME_FRAME_H
#define SPRY_WIRE_FRAME_FRAME_H

#include "wire/codec/codec.h"
#include "wire/frame/headers.h"

enum {
    SPRY_DEFAULT_MAX_MESSAGE = 64 << 20,
    SPRY_FRAME_PREFIX = 4,
    SPRY_SCAN_STEP = 128 << 10, /* About the most bytes that one scan inflates, or follows to find a frame's end. */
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
    SPRY_SCAN_UNFINISHED, /* A scan takes one step, and the next will get further with no more input. */
    SPRY_SCAN_FILLER,     /* The frame holds nothing, and is to be passed over. */
    SPRY_SCAN_REFUSED,
} SpryScan;

/* Whether all of a connection's bytes are compressed, as by Apache's TZlibTransport. */
typedef enum {
    SPRY_ZLIB_NONE,
    SPRY_ZLIB_BARE,
    SPRY_ZLIB_IN_FRAMES, /* The stream is cut into the framed transport's frames. */
} SpryZlibStream;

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

    SpryZlibStream zlib; /* What the input was inflated from, ... */
    size_t zlib_len;     /* ... and how many bytes of that the current frame has taken so far. */
} SpryScanner;

/* What `len` bytes of the current frame may inflate or decode to. It follows their size on the wire. */
static inline size_t spry_scanner_budget(const SpryScanner *scanner, size_t len) {
    return spry_decode_budget(scanner->max_decoded, SPRY_UNLIKELY(scanner->zlib) ? MIN(len, scanner->zlib_len) : len);
}

typedef struct {
    unsigned status;      /* 0 if no head has come. */
    bool ends_with_input; /* It states no length. */
} SpryResponseHead;

#endif
