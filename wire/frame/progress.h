/* What a transport remembers of a frame from one scan to the next, and why it refused the frame. */
#ifndef SPRY_WIRE_FRAME_PROGRESS_H
#define SPRY_WIRE_FRAME_PROGRESS_H

#include "wire/frame/frame.h"

#include <http_parser.h>
#define ZLIB_CONST
#include <zlib.h>

typedef struct {
    http_parser parser;
    size_t parsed;     /* Bytes of the input. */
    size_t body_start; /* 0 until the head is complete. */
    size_t target_start, target_len;
    size_t body_len;                      /* As declared, if it was. */
    size_t data_end;                      /* Where the last data of a chunk ended, or the head. */
    bool has_length, is_chunked, is_last; /* As the head said: the parser lets trailers change its flags. */
    bool is_gzipped;
    bool in_value, was_told_to_continue, has_ended;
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

typedef enum {
    SPRY_REFUSED_MALFORMED,
    SPRY_REFUSED_LARGE_MESSAGE,
    SPRY_REFUSED_LARGE_HEAD,
    SPRY_REFUSED_ENCODING, /* The message is packed in a way that spry does not undo. */
    SPRY_REFUSED_VISITOR,  /* The peer has done no more than look in, as a browser does. */
    SPRY_REFUSED_NO_MEMORY,
} SpryFrameRefusal;

struct SpryProgress {
    SpryExtent extent;
    union {
        SpryJsonProgress json;
        SpryHttpProgress http;
    };
    z_stream inflater; /* It has no `state` until the first step. */
    size_t inflated_input;
    bool is_inflating;
    SpryBuffer places;   /* SpryFieldPlace, while the frame is partial. */
    SpryBuffer fields;   /* SpryHeaderField. */
    SpryBuffer packed;   /* The chunks of a gzipped body, joined. */
    SpryBuffer unpacked; /* The message, if it is not in the input as it stands. */
    char *refusal;       /* Why the frame was refused, or NULL. */
    SpryFrameRefusal refusal_kind;
    SpryZlibStream refused_zlib;
};

/* Made on first use. */
SpryProgress *spry_progress(SpryScanner *scanner);
void spry_progress_free(SpryProgress *progress);

/* Even with no limit set, so that sums of sizes cannot overflow. */
static inline size_t spry_largest_message(const SpryScanner *scanner) {
    return MIN(scanner->max_message, (size_t)SPRY_MAX_FRAME);
}

/* These return SPRY_SCAN_REFUSED. */
SpryScan spry_refuse_as(SpryScanner *scanner, SpryFrameRefusal kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define spry_refuse(scanner, ...) spry_refuse_as(scanner, SPRY_REFUSED_MALFORMED, __VA_ARGS__)
SpryScan spry_refuse_size(SpryScanner *scanner, size_t size, bool is_exact);
SpryScan spry_refuse_unrecognised(SpryScanner *scanner);

#endif
