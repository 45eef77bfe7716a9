/* Tells the protocol from a message's first two bytes. */
#ifndef SPRY_WIRE_FRAME_SIGNATURE_H
#define SPRY_WIRE_FRAME_SIGNATURE_H

#include "wire/frame/progress.h"

static inline SpryScan spry_recognise(SpryScanner *scanner, SpryBytes message, SpryProtocol *protocol) {
    if (message.len < 2)
        return SPRY_SCAN_PARTIAL;
    uint8_t first = message.data[0], second = message.data[1];
    if (SPRY_LIKELY(first == 0x80 && second == 1))
        *protocol = SPRY_PROTOCOL_BINARY;
    else if (first == 0x82 && (second & 0x1f) == 1)
        *protocol = SPRY_PROTOCOL_COMPACT;
    else if (first == '[' && (second == '1' || g_ascii_isspace(second)))
        *protocol = SPRY_PROTOCOL_JSON;
    else if (first == 0 && second == 0)
        *protocol = SPRY_PROTOCOL_OLD_BINARY;
    else
        return spry_refuse_unrecognised(scanner);
    return SPRY_SCAN_COMPLETE;
}

/* For the message of a frame that has come as far as `scan` says. Makes it the frame's. */
static inline SpryScan spry_open_message(SpryScanner *scanner, SpryScan scan, SpryBytes message, SpryFrame *frame) {
    SpryScan signature = spry_recognise(scanner, message, &frame->envelope.protocol);
    if (signature != SPRY_SCAN_COMPLETE)
        return scan == SPRY_SCAN_COMPLETE ? spry_refuse_unrecognised(scanner) : signature;
    frame->message = message;
    return scan;
}

#endif
