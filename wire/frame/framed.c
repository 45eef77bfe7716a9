#include "wire/frame/framed.h"

#include "wire/frame/signature.h"

#include <endian.h>

SpryScan spry_scan_length(SpryScanner *scanner, SpryBytes input, SpryFrame *frame, SpryBytes *rest) {
    *rest = (SpryBytes){ 0 };
    uint32_t declared;
    if (input.len < sizeof declared)
        return SPRY_SCAN_PARTIAL;
    memcpy(&declared, input.data, sizeof declared);
    declared = be32toh(declared);
    if (SPRY_UNLIKELY(declared > SPRY_MAX_FRAME || declared == 0))
        return spry_refuse_unrecognised(scanner);
    if (SPRY_UNLIKELY(declared > scanner->max_message))
        return spry_refuse_size(scanner, declared, true);

    frame->size = SPRY_FRAME_PREFIX + (size_t)declared;
    *rest = (SpryBytes){ input.data + SPRY_FRAME_PREFIX, MIN(input.len, frame->size) - SPRY_FRAME_PREFIX };
    return input.len < frame->size ? SPRY_SCAN_PARTIAL : SPRY_SCAN_COMPLETE;
}

SpryScan spry_scan_framed(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    SpryBytes message;
    SpryScan scan = spry_scan_length(scanner, input, frame, &message);
    return scan == SPRY_SCAN_REFUSED ? scan : spry_open_message(scanner, scan, message, frame);
}
