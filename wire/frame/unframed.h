/* The transport that adds nothing: a message ends where its last struct does. */
#ifndef SPRY_WIRE_FRAME_UNFRAMED_H
#define SPRY_WIRE_FRAME_UNFRAMED_H

#include "wire/frame/frame.h"

SpryScan spry_scan_unframed(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);

#endif
