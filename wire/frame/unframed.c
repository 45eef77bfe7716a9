#include "wire/frame/unframed.h"

#include "wire/frame/signature.h"

/* Only brackets and strings matter here. The decoder checks the rest. */
static SpryScan measure_json(SpryScanner *scanner, SpryBytes input, size_t *len) {
    SpryJsonProgress *json = &spry_progress(scanner)->json;
    for (size_t end = MIN(input.len, json->scanned + SPRY_SCAN_STEP); json->scanned < end;) {
        uint8_t byte = input.data[json->scanned++];
        if (json->in_string) {
            json->in_string = json->escaped || byte != '"';
            json->escaped = !json->escaped && byte == '\\';
        } else if (byte == '"') {
            json->in_string = true;
        } else if (byte == '[' || byte == '{') {
            json->depth++;
        } else if ((byte == ']' || byte == '}') && --json->depth == 0) {
            break;
        }
    }
    *len = json->scanned;
    if (!json->depth)
        return SPRY_SCAN_COMPLETE;
    return json->scanned < input.len ? SPRY_SCAN_UNFINISHED : SPRY_SCAN_PARTIAL;
}

/* Sets `*len` to the least that the message can take. */
static SpryScan measure_binary(SpryScanner *scanner, SpryProtocol protocol, SpryBytes input, size_t *len) {
    SpryExtent *extent = &spry_progress(scanner)->extent;
    SpryReader in = spry_reader(input, NULL, 0);
    extent->rest_at = extent->len + SPRY_SCAN_STEP;
    if (spry_codec(protocol)->measure(&in, extent)) {
        *len = extent->len;
        return extent->levels.len ? SPRY_SCAN_UNFINISHED : SPRY_SCAN_COMPLETE;
    }
    if (in.fault.cause != SPRY_FAULT_TRUNCATED && in.fault.cause != SPRY_FAULT_SIZE_BEYOND_END)
        return spry_refuse(scanner, "the end of an unframed message cannot be found: %s",
                           spry_fault_text(&in.fault).text);
    *len = MAX(input.len + 1, (size_t)(in.at - input.data) + in.wanted);
    return SPRY_SCAN_PARTIAL;
}

SpryScan spry_scan_unframed(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    while (frame->size < input.len && g_ascii_isspace(input.data[frame->size])) /* People end JSON with a newline. */
        frame->size++;
    if (frame->size)
        return SPRY_SCAN_FILLER;

    SpryScan scan = spry_recognise(scanner, input, &frame->envelope.protocol);
    if (scan != SPRY_SCAN_COMPLETE)
        return scan;
    size_t len = 0;
    scan = frame->envelope.protocol == SPRY_PROTOCOL_JSON
               ? measure_json(scanner, input, &len)
               : measure_binary(scanner, frame->envelope.protocol, input, &len);
    if (len > spry_largest_message(scanner))
        return spry_refuse_size(scanner, len, scan == SPRY_SCAN_COMPLETE);
    frame->size = scan == SPRY_SCAN_COMPLETE ? len : 0;
    frame->message = (SpryBytes){ input.data, MIN(len, input.len) };
    return scan;
}
