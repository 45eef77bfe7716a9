/* THeader: a length, a fixed part, a header of varints and key-value pairs, and then a message that may be deflated. */
#ifndef SPRY_WIRE_FRAME_THEADER_H
#define SPRY_WIRE_FRAME_THEADER_H

#include "wire/frame/frame.h"

SpryScan spry_scan_theader(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);
bool spry_seal_theader(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers);

#endif
