/* The framed transport: a 32-bit length, then the message. */
#ifndef SPRY_WIRE_FRAME_FRAMED_H
#define SPRY_WIRE_FRAME_FRAMED_H

#include "wire/frame/frame.h"

SpryScan spry_scan_framed(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);

/* Reads the length that starts a frame, and sets `*rest` to as much of what it covers as has come. */
SpryScan spry_scan_length(SpryScanner *scanner, SpryBytes input, SpryFrame *frame, SpryBytes *rest);

#endif
