#include "wire/framing.h"

#include <endian.h>

enum {
    SIGNATURE = 2, /* The bytes of a message that tell its protocol. */
};

static bool recognise(const uint8_t signature[SIGNATURE], SpryProtocol *protocol) {
    bool compact = signature[0] == 0x82 && (signature[1] & 0x1f) == 1;
    *protocol = compact ? SPRY_PROTOCOL_COMPACT : SPRY_PROTOCOL_BINARY;
    return compact || (signature[0] == 0x80 && signature[1] == 1);
}

SpryScan spry_frame_scan(SpryBytes input, size_t max_message, SpryFrame *frame) {
    *frame = (SpryFrame){ 0 };
    if (input.len < SPRY_FRAME_PREFIX)
        return SPRY_SCAN_PARTIAL;

    uint32_t declared;
    memcpy(&declared, input.data, sizeof declared);
    declared = be32toh(declared);
    if (declared > SPRY_MAX_FRAME || declared < SIGNATURE)
        return recognise(input.data, &frame->envelope.protocol) ? SPRY_SCAN_UNFRAMED : SPRY_SCAN_UNRECOGNISED;

    size_t arrived = input.len - SPRY_FRAME_PREFIX;
    const uint8_t *message = input.data + SPRY_FRAME_PREFIX;
    if (arrived >= SIGNATURE && !recognise(message, &frame->envelope.protocol))
        return SPRY_SCAN_UNRECOGNISED;
    frame->size = SPRY_FRAME_PREFIX + (size_t)declared;
    if (declared > max_message)
        return SPRY_SCAN_TOO_LARGE;

    frame->message = (SpryBytes){ message, arrived < SIGNATURE ? 0 : MIN(arrived, declared) };
    return arrived < declared ? SPRY_SCAN_PARTIAL : SPRY_SCAN_COMPLETE;
}

SpryFaultText spry_scan_text(SpryScan scan, const SpryFrame *frame, size_t max_message) {
    SpryFaultText out;
    if (scan == SPRY_SCAN_TOO_LARGE)
        g_snprintf(out.text, sizeof out.text, "a message of %zu bytes is over the limit of %zu",
                   frame->size - SPRY_FRAME_PREFIX, max_message);
    else if (scan == SPRY_SCAN_UNFRAMED)
        g_strlcpy(out.text, "the peer uses the unframed transport, and spry the framed one", sizeof out.text);
    else
        g_strlcpy(out.text, "the bytes are not framed Thrift in the binary or compact protocol", sizeof out.text);
    return out;
}

bool spry_frame_write(SpryBuffer *buffer, SpryEnvelope envelope, const SpryHeader *header, const SpryType *type,
                      const void *value, SpryFault *fault) {
    buffer->len = 0;
    if (!spry_buffer_reserve(buffer, SPRY_FRAME_PREFIX))
        return spry_fault(fault, SPRY_FAULT_NO_MEMORY);
    buffer->len = SPRY_FRAME_PREFIX;

    const SpryCodec *codec = spry_codec(envelope.protocol);
    SpryWriter out = { .buffer = buffer };
    bool written = codec->write_header(&out, header) && codec->write(&out, type, value);
    size_t len = buffer->len - SPRY_FRAME_PREFIX;
    if (!written || len > SPRY_MAX_FRAME) {
        *fault = written ? (SpryFault){ .cause = SPRY_FAULT_TOO_LARGE } : out.fault;
        buffer->len = 0;
        return false;
    }
    spry_put_raw(buffer->data, &(uint32_t){ htobe32((uint32_t)len) }, SPRY_FRAME_PREFIX);
    return true;
}
