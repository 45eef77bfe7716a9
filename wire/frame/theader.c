#include "wire/frame/theader.h"

#include "wire/codec/varint.h"
#include "wire/frame/framed.h"
#include "wire/frame/inflate.h"
#include "wire/frame/signature.h"

#include <endian.h>

enum {
    MAGIC = 0x0fff,
    FLAG_ANY_ORDER = 1,
    ID_BINARY = 0,
    ID_COMPACT = 2,
    TRANSFORM_ZLIB = 1,
    INFO_PAIRS = 1,
    WORD = 4,
    LONGEST_SIZES = 10, /* Two varints. */
};

/* Big-endian. */
typedef struct __attribute__((packed)) {
    uint32_t length; /* Of all that follows it. */
    uint16_t magic, flags;
    uint32_t sequence;
    uint16_t header_words;
} FixedPart;

static bool read_text(SpryReader *in, SpryStr *text) {
    uint32_t len;
    return spry_read_varint32(in, &len) && spry_read_span(in, len, (SprySpan *)text);
}

static SpryScan refuse_header(SpryScanner *scanner, const SpryReader *in) {
    return spry_refuse(scanner, "the THeader header cannot be read: %s", spry_fault_text(&in->fault).text);
}

/* Padding, or a kind of information that is not known, ends the header. */
static SpryScan read_pairs(SpryScanner *scanner, SpryReader *in, SpryFrame *frame) {
    uint32_t kind, count;
    size_t bytes = 0;
    while (spry_read_varint32(in, &kind) && kind == INFO_PAIRS) {
        if (!spry_read_varint32(in, &count))
            return refuse_header(scanner, in);
        for (SpryBuffer *fields = &spry_progress(scanner)->fields; count; count--) {
            SpryHeaderField field;
            if (!read_text(in, &field.name) || !read_text(in, &field.value))
                return refuse_header(scanner, in);
            bytes += field.name.len + field.value.len;
            if (frame->headers.len == SPRY_MAX_HEADERS || bytes > SPRY_MAX_HEADER_BYTES)
                return spry_refuse_as(scanner, SPRY_REFUSED_LARGE_HEAD,
                                      "the headers are over the limit of 128, or 32 KiB in all");
            if (!spry_buffer_append(fields, &field, sizeof field))
                return spry_refuse_as(scanner, SPRY_REFUSED_NO_MEMORY, "memory has run out");
            frame->headers = (SpryHeaders){ (const void *)fields->data, frame->headers.len + 1 };
        }
    }
    return SPRY_SCAN_COMPLETE;
}

static SpryScan read_transforms(SpryScanner *scanner, SpryReader *in, bool *is_deflated) {
    uint32_t protocol, count, transform = TRANSFORM_ZLIB;
    if (!spry_read_varint32(in, &protocol) || !spry_read_varint32(in, &count)
        || (count && !spry_read_varint32(in, &transform)))
        return refuse_header(scanner, in);
    if (protocol != ID_BINARY && protocol != ID_COMPACT)
        return spry_refuse(scanner, "THeader names protocol %u, which is neither binary nor compact", protocol);
    if (count > 1 || transform != TRANSFORM_ZLIB)
        return spry_refuse(scanner, "THeader names %u transforms, starting with %u; spry takes only one, zlib", count,
                           transform);
    *is_deflated = count;
    return SPRY_SCAN_COMPLETE;
}

/* The header is small, and is read again at each scan of a partial frame; its pairs only at the last. */
SpryScan spry_scan_theader(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    SpryBytes rest;
    SpryScan scan = spry_scan_length(scanner, input, frame, &rest);
    FixedPart fixed;
    if (scan == SPRY_SCAN_REFUSED || (scan == SPRY_SCAN_PARTIAL && input.len < sizeof fixed))
        return scan;
    if (frame->size < sizeof fixed)
        return spry_refuse(scanner, "the frame is too short for THeader");
    memcpy(&fixed, input.data, sizeof fixed);
    size_t header_len = (size_t)be16toh(fixed.header_words) * WORD, start = sizeof fixed + header_len;
    if (be16toh(fixed.magic) != MAGIC)
        return spry_refuse(scanner, "the frame lacks THeader's magic number");
    if (start >= frame->size)
        return spry_refuse(scanner, "the THeader header leaves no room for a message");
    if (input.len < start)
        return scan;

    frame->envelope.sequence = be32toh(fixed.sequence);
    frame->envelope.any_order = be16toh(fixed.flags) & FLAG_ANY_ORDER;
    SpryReader header = spry_reader((SpryBytes){ input.data + sizeof fixed, header_len }, NULL, 0);
    SpryBytes message = { input.data + start, SPRY_FRAME_PREFIX + rest.len - start };
    bool is_deflated = false;
    if (read_transforms(scanner, &header, &is_deflated) == SPRY_SCAN_REFUSED)
        return SPRY_SCAN_REFUSED;
    if (scan == SPRY_SCAN_PARTIAL && is_deflated)
        return scan;
    if (is_deflated)
        scan = spry_inflate_message(scanner, SPRY_PACKED_ZLIB, &message);
    if (scan == SPRY_SCAN_UNFINISHED && message.len < 2)
        return scan;
    if (scan == SPRY_SCAN_REFUSED
        || (scan == SPRY_SCAN_COMPLETE && read_pairs(scanner, &header, frame) == SPRY_SCAN_REFUSED))
        return SPRY_SCAN_REFUSED;
    return spry_open_message(scanner, scan, message, frame);
}

static uint8_t *put_text(uint8_t *at, SpryStr text) {
    return spry_put_raw(spry_put_varint(at, text.len), text.data, text.len);
}

bool spry_seal_theader(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers) {
    size_t most = sizeof(FixedPart) + 3 * (size_t)LONGEST_SIZES;
    for (size_t i = 0; i < headers.len; i++)
        most += LONGEST_SIZES + headers.items[i].name.len + headers.items[i].value.len;
    uint8_t *prefix = g_malloc(most);
    uint8_t *header = prefix + sizeof(FixedPart), *at = header;
    *at++ = envelope->protocol == SPRY_PROTOCOL_COMPACT ? ID_COMPACT : ID_BINARY;
    *at++ = envelope->compress;
    if (envelope->compress)
        *at++ = TRANSFORM_ZLIB;
    if (headers.len)
        at = spry_put_varint(spry_put_varint(at, INFO_PAIRS), headers.len);
    for (size_t i = 0; i < headers.len; i++)
        at = put_text(put_text(at, headers.items[i].name), headers.items[i].value);
    while ((at - header) % WORD)
        *at++ = 0;

    size_t len = (size_t)(at - prefix);
    FixedPart fixed = {
        .length = htobe32((uint32_t)(len - SPRY_FRAME_PREFIX + buffer->len + more)),
        .magic = htobe16(MAGIC),
        .flags = htobe16(envelope->any_order ? FLAG_ANY_ORDER : 0),
        .sequence = htobe32(envelope->sequence),
        .header_words = htobe16((uint16_t)((at - header) / WORD)),
    };
    memcpy(prefix, &fixed, sizeof fixed);
    bool sealed = spry_buffer_prepend(buffer, prefix, len);
    g_free(prefix);
    return sealed;
}
