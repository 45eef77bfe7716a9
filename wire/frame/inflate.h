/* Inflates a frame's message a step at a time, within the scanner's limits. */
#ifndef SPRY_WIRE_FRAME_INFLATE_H
#define SPRY_WIRE_FRAME_INFLATE_H

#include "wire/frame/progress.h"

typedef enum {
    SPRY_PACKED_ZLIB,
    SPRY_PACKED_GZIP,
} SpryPacking;

/* Each scan passes all of the packed `*message`, and gets back as much as has been inflated. The first inflates
 * nothing, so that the caller chooses when that happens. */
SpryScan spry_inflate_message(SpryScanner *scanner, SpryPacking packing, SpryBytes *message);

#endif
