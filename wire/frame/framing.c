/* Tells the transports apart, and is itself the framed one: a 32-bit length, then the message. */
#include "wire/frame/http_write.h"
#include "wire/frame/transport.h"

#include <endian.h>

enum {
    SIGNATURE = 2,           /* The bytes of a message that tell its protocol. */
    LONGEST_OLD_NAME = 1024, /* An unframed message with the old header starts with the length of its name. */
    TLS_ALERT = 0x15,
    TLS_HANDSHAKE = 0x16,
};

SpryProgress *spry_progress(SpryScanner *scanner) {
    if (!scanner->progress)
        scanner->progress = g_new0(SpryProgress, 1);
    return scanner->progress;
}

void spry_scanner_next(SpryScanner *scanner) {
    SpryProgress *progress = g_steal_pointer(&scanner->progress);
    if (SPRY_LIKELY(!progress))
        return;
    spry_extent_clear(&progress->extent);
    spry_buffer_clear(&progress->places);
    spry_buffer_clear(&progress->fields);
    spry_buffer_clear(&progress->unpacked);
    g_free(progress->refusal);
    g_free(progress);
}

SpryBlock *spry_scanner_take_message(SpryScanner *scanner) {
    return scanner->progress ? spry_buffer_steal(&scanner->progress->unpacked) : NULL;
}

size_t spry_scanner_held(const SpryScanner *scanner) {
    return scanner->progress ? scanner->progress->unpacked.len : 0;
}

SpryScan spry_refuse(SpryScanner *scanner, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_free(spry_progress(scanner)->refusal);
    scanner->progress->refusal = g_strdup_vprintf(format, args);
    va_end(args);
    return SPRY_SCAN_REFUSED;
}

SpryScan spry_refuse_size(SpryScanner *scanner, size_t size, bool is_exact) {
    spry_progress(scanner)->http_status = HTTP_STATUS_PAYLOAD_TOO_LARGE;
    return spry_refuse(scanner, "a message of %s%zu bytes is over the limit of %zu", is_exact ? "" : "at least ", size,
                       spry_largest_message(scanner));
}

static SpryScan refuse_unrecognised(SpryScanner *scanner) {
    return spry_refuse(scanner, "the bytes are not Thrift in any transport and protocol that spry knows");
}

const char *spry_scanner_refusal(const SpryScanner *scanner) {
    return scanner->progress->refusal;
}

bool spry_scanner_met_visitor(const SpryScanner *scanner) {
    return scanner->progress && scanner->progress->http_status == HTTP_STATUS_METHOD_NOT_ALLOWED;
}

bool spry_scanner_met_oversize(const SpryScanner *scanner) {
    return scanner->progress && scanner->progress->http_status == HTTP_STATUS_PAYLOAD_TOO_LARGE;
}

void spry_scanner_explain(const SpryScanner *scanner, const char *why, SpryBuffer *buffer) {
    unsigned status = scanner->progress ? scanner->progress->http_status : 0;
    if (scanner->transport == SPRY_TRANSPORT_HTTP)
        spry_http_say(buffer, status ? status : HTTP_STATUS_BAD_REQUEST,
                      &(SpryEnvelope){ .is_last = true, .http_lines = "Allow: POST\r\n" }, why);
}

SpryScan spry_recognise(SpryScanner *scanner, SpryBytes message, SpryProtocol *protocol) {
    if (message.len < SIGNATURE)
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
        return refuse_unrecognised(scanner);
    return SPRY_SCAN_COMPLETE;
}

SpryScan spry_open_message(SpryScanner *scanner, SpryScan scan, SpryBytes message, SpryFrame *frame) {
    SpryScan signature = spry_recognise(scanner, message, &frame->envelope.protocol);
    if (signature != SPRY_SCAN_COMPLETE)
        return scan == SPRY_SCAN_COMPLETE ? refuse_unrecognised(scanner) : signature;
    frame->message = message;
    return scan;
}

SpryScan spry_scan_length(SpryScanner *scanner, SpryBytes input, SpryFrame *frame, SpryBytes *rest) {
    *rest = (SpryBytes){ 0 };
    uint32_t declared;
    if (input.len < sizeof declared)
        return SPRY_SCAN_PARTIAL;
    memcpy(&declared, input.data, sizeof declared);
    declared = be32toh(declared);
    if (SPRY_UNLIKELY(declared > SPRY_MAX_FRAME || declared == 0))
        return refuse_unrecognised(scanner);
    if (SPRY_UNLIKELY(declared > scanner->max_message))
        return spry_refuse_size(scanner, declared, true);

    frame->size = SPRY_FRAME_PREFIX + (size_t)declared;
    *rest = (SpryBytes){ input.data + SPRY_FRAME_PREFIX, MIN(input.len, frame->size) - SPRY_FRAME_PREFIX };
    return input.len < frame->size ? SPRY_SCAN_PARTIAL : SPRY_SCAN_COMPLETE;
}

static SpryScan scan_framed(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    SpryBytes message;
    SpryScan scan = spry_scan_length(scanner, input, frame, &message);
    return scan == SPRY_SCAN_REFUSED ? scan : spry_open_message(scanner, scan, message, frame);
}

static const struct {
    const char *name;
    SpryScan (*scan)(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);
    bool (*seal)(SpryBuffer *buffer, const SpryEnvelope *envelope, SpryHeaders headers);
} transports[] = {
    [SPRY_TRANSPORT_FRAMED] = { "framed", scan_framed, NULL },
    [SPRY_TRANSPORT_UNFRAMED] = { "unframed", spry_scan_unframed, NULL },
    [SPRY_TRANSPORT_HEADER] = { "THeader", spry_scan_theader, spry_seal_theader },
    [SPRY_TRANSPORT_HTTP] = { "HTTP", spry_scan_http, spry_seal_http },
};

static bool starts_http(SpryBytes input) {
    static const char starts[][5] = { "POST", "GET ", "HEAD", "OPTI", "PUT ", "DELE", "PATC", "HTTP" };
    for (size_t i = 0; i < G_N_ELEMENTS(starts) && input.len >= 4; i++)
        if (memcmp(input.data, starts[i], 4) == 0)
            return true;
    return false;
}

/* No length starts with any of the bytes that begin HTTP or a bare message: it would be over SPRY_MAX_FRAME. */
static SpryScan detect(SpryScanner *scanner, SpryBytes input, SpryTransport *transport) {
    const uint8_t *bytes = input.data;
    *transport = starts_http(input) ? SPRY_TRANSPORT_HTTP : SPRY_TRANSPORT_UNFRAMED;
    if (*transport == SPRY_TRANSPORT_HTTP || bytes[0] == 0x80 || bytes[0] == 0x82 || bytes[0] == '[')
        return SPRY_SCAN_COMPLETE;
    if (input.len >= 2 && bytes[0] == (scanner->reads_replies ? TLS_ALERT : TLS_HANDSHAKE) && bytes[1] == 3)
        return spry_refuse(scanner, "the peer speaks TLS, and this side does not");

    SpryFrame frame;
    SpryBytes rest;
    if (spry_scan_length(scanner, input, &frame, &rest) == SPRY_SCAN_REFUSED)
        return SPRY_SCAN_REFUSED;
    if (!rest.len)
        return SPRY_SCAN_PARTIAL;
    if (!(g_ascii_isalpha(rest.data[0]) || rest.data[0] == '_') || frame.size > LONGEST_OLD_NAME)
        *transport = rest.data[0] == 0x0f ? SPRY_TRANSPORT_HEADER : SPRY_TRANSPORT_FRAMED;
    return SPRY_SCAN_COMPLETE;
}

static SpryScan settle(SpryScanner *scanner, SpryBytes input) {
    SpryTransport found;
    SpryScan scan = input.len ? detect(scanner, input, &found) : SPRY_SCAN_PARTIAL;
    if (scan != SPRY_SCAN_COMPLETE)
        return scan;
    if (scanner->reads_replies && found != scanner->transport)
        return spry_refuse(scanner, "the peer uses the %s transport, and this side the %s one", transports[found].name,
                           transports[scanner->transport].name);
    scanner->transport = found;
    scanner->is_settled = true;
    return scan;
}

SpryScan spry_frame_scan(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    *frame = (SpryFrame){ 0 };
    SpryScan settled = SPRY_LIKELY(scanner->is_settled) ? SPRY_SCAN_COMPLETE : settle(scanner, input);
    if (settled != SPRY_SCAN_COMPLETE)
        return settled;
    frame->envelope.transport = scanner->transport;
    return transports[scanner->transport].scan(scanner, input, frame);
}

static bool write_body(SpryWriter *out, const SpryCodec *codec, const SpryType *type, const void *value) {
    const SpryBytes *encoded = value;
    return type ? codec->write(out, type, value)
                : spry_buffer_append(out->buffer, encoded->data, encoded->len)
                      || spry_fault(&out->fault, SPRY_FAULT_NO_MEMORY);
}

bool spry_frame_write(SpryBuffer *buffer, const SpryEnvelope *envelope, const SpryMessageHeader *header,
                      const SpryType *type, const void *value, SpryFault *fault) {
    size_t prefix = envelope->transport == SPRY_TRANSPORT_FRAMED ? SPRY_FRAME_PREFIX : 0;
    buffer->len = 0;
    if (!spry_buffer_reserve(buffer, prefix))
        return spry_fault(fault, SPRY_FAULT_NO_MEMORY);
    buffer->len = prefix;

    const SpryCodec *codec = spry_codec(envelope->protocol);
    SpryWriter out = { .buffer = buffer };
    bool written = codec->write_header(&out, header) && write_body(&out, codec, type, value);
    size_t len = buffer->len - prefix;
    if (!written || len > SPRY_MAX_FRAME) {
        *fault = written ? (SpryFault){ .cause = SPRY_FAULT_TOO_LARGE } : out.fault;
        buffer->len = 0;
        return false;
    }
    if (prefix)
        spry_put_raw(buffer->data, &(uint32_t){ htobe32((uint32_t)len) }, SPRY_FRAME_PREFIX);
    return true;
}

bool spry_prepend(SpryBuffer *buffer, const void *prefix, size_t len) {
    if (!spry_buffer_reserve(buffer, len))
        return false;
    memmove(buffer->data + len, buffer->data, buffer->len);
    memcpy(buffer->data, prefix, len);
    buffer->len += len;
    return true;
}

bool spry_frame_seal(SpryBuffer *buffer, const SpryEnvelope *envelope, SpryHeaders headers) {
    if (!transports[envelope->transport].seal || transports[envelope->transport].seal(buffer, envelope, headers))
        return true;
    buffer->len = 0;
    return false;
}
