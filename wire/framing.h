/* Where messages begin and end in a stream of bytes, and which protocol each speaks. Server and client share it. */
#ifndef SPRY_WIRE_FRAMING_H
#define SPRY_WIRE_FRAMING_H

#include "wire/codec.h"

enum {
    SPRY_DEFAULT_MAX_MESSAGE = 64 << 20,
    SPRY_FRAME_PREFIX = 4,
};

/* How a message was wrapped, and so how its reply will be. */
typedef struct {
    SpryProtocol protocol;
} SpryEnvelope;

typedef enum {
    SPRY_SCAN_COMPLETE,
    SPRY_SCAN_PARTIAL,
    SPRY_SCAN_TOO_LARGE,
    SPRY_SCAN_UNFRAMED,
    SPRY_SCAN_UNRECOGNISED,
} SpryScan;

typedef struct {
    SpryEnvelope envelope;
    SpryBytes message; /* Of a partial frame: as much as has come, or nothing while the envelope is unknown. */
    size_t size;       /* The whole frame's, as declared, or 0 while that is unknown. */
} SpryFrame;

/* Examines the frame at the start of `input`. A frame is refused from its first six bytes. */
SpryScan spry_frame_scan(SpryBytes input, size_t max_message, SpryFrame *frame);

/* Says why a frame was refused. */
SpryFaultText spry_scan_text(SpryScan scan, const SpryFrame *frame, size_t max_message);

/* Replaces the contents of `buffer` with one framed message, whose body is `*value`. */
bool spry_frame_write(SpryBuffer *buffer, SpryEnvelope envelope, const SpryHeader *header, const SpryType *type,
                      const void *value, SpryFault *fault);

#endif
