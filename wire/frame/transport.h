/* What each transport's file gives to wire/frame/framing.c, and what they share. */
#ifndef SPRY_WIRE_FRAME_TRANSPORT_H
#define SPRY_WIRE_FRAME_TRANSPORT_H

#include "wire/frame/framing.h"

#include <http_parser.h>

typedef struct {
    http_parser parser;
    size_t parsed;     /* Bytes of the input. */
    size_t body_start; /* 0 until the head is complete. */
    size_t target_start, target_len;
    size_t body_len;                      /* As declared, if it was. */
    size_t data_end;                      /* Where the last data of a chunk ended, or the head. */
    bool has_length, is_chunked, is_last; /* As the head said: the parser lets trailers change its flags. */
    bool in_value, was_told_to_continue;
} SpryHttpProgress;

typedef struct {
    size_t scanned;
    unsigned depth;
    bool in_string, escaped;
} SpryJsonProgress;

/* A header, as offsets in the input, which may move. */
typedef struct {
    uint32_t name, name_len, value, value_len;
} SpryFieldPlace;

struct SpryProgress {
    SpryExtent extent;
    union {
        SpryJsonProgress json;
        SpryHttpProgress http;
    };
    SpryBuffer places;   /* SpryFieldPlace, while the frame is partial. */
    SpryBuffer fields;   /* SpryHeaderField. */
    SpryBuffer unpacked; /* The message, if it is not in the input as it stands. */
    unsigned http_status;
    char *refusal;
};

/* Made on first use. */
SpryProgress *spry_progress(SpryScanner *scanner);

/* Even with no limit set, so that sums of sizes cannot overflow. */
static inline size_t spry_largest_message(const SpryScanner *scanner) {
    return MIN(scanner->max_message, (size_t)SPRY_MAX_FRAME);
}

/* These return SPRY_SCAN_REFUSED. */
SpryScan spry_refuse(SpryScanner *scanner, const char *format, ...) G_GNUC_PRINTF(2, 3);
SpryScan spry_refuse_size(SpryScanner *scanner, size_t size, bool is_exact);

/* Tells the protocol from a message's first two bytes. */
SpryScan spry_recognise(SpryScanner *scanner, SpryBytes message, SpryProtocol *protocol);

/* Does that for the message of a frame that has come as far as `scan` says, and makes it the frame's. */
SpryScan spry_open_message(SpryScanner *scanner, SpryScan scan, SpryBytes message, SpryFrame *frame);

/* Reads the length that starts a frame, and sets `*rest` to as much of what it covers as has come. */
SpryScan spry_scan_length(SpryScanner *scanner, SpryBytes input, SpryFrame *frame, SpryBytes *rest);

/* Puts `prefix` before the contents of `buffer`. */
bool spry_prepend(SpryBuffer *buffer, const void *prefix, size_t len);

SpryScan spry_scan_unframed(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);

SpryScan spry_scan_theader(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);
bool spry_seal_theader(SpryBuffer *buffer, const SpryEnvelope *envelope, SpryHeaders headers);

SpryScan spry_scan_http(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);
bool spry_seal_http(SpryBuffer *buffer, const SpryEnvelope *envelope, SpryHeaders headers);

#endif
