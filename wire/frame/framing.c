/* Tells the transports apart, and passes each frame to its own. */
#include "wire/frame/framing.h"

#include "wire/frame/framed.h"
#include "wire/frame/http.h"
#include "wire/frame/http_write.h"
#include "wire/frame/progress.h"
#include "wire/frame/theader.h"
#include "wire/frame/unframed.h"

#include <endian.h>
#include <zlib.h>

enum {
    LONGEST_OLD_NAME = 1024, /* An unframed message with the old header starts with the length of its name. */
    TLS_ALERT = 0x15,
    TLS_HANDSHAKE = 0x16,
    ZLIB_START = 0x78,
};

void spry_scanner_next(SpryScanner *scanner) {
    SpryProgress *progress = g_steal_pointer(&scanner->progress);
    if (SPRY_UNLIKELY(progress))
        spry_progress_free(progress);
}

SpryBlock *spry_scanner_take_message(SpryScanner *scanner) {
    return scanner->progress ? spry_buffer_steal(&scanner->progress->unpacked) : NULL;
}

size_t spry_scanner_held(const SpryScanner *scanner) {
    return scanner->progress ? scanner->progress->unpacked.len : 0;
}

const char *spry_scanner_refusal(const SpryScanner *scanner) {
    return scanner->progress->refusal;
}

bool spry_scanner_met_visitor(const SpryScanner *scanner) {
    return scanner->progress && scanner->progress->refusal_kind == SPRY_REFUSED_VISITOR;
}

bool spry_scanner_met_oversize(const SpryScanner *scanner) {
    return scanner->progress && scanner->progress->refusal_kind == SPRY_REFUSED_LARGE_MESSAGE;
}

SpryZlibStream spry_scanner_met_zlib(const SpryScanner *scanner) {
    return scanner->progress->refused_zlib;
}

SpryResponseHead spry_scanner_response_head(const SpryScanner *scanner) {
    bool is_http = scanner->transport == SPRY_TRANSPORT_HTTP && scanner->progress;
    return is_http ? spry_http_response_head(&scanner->progress->http) : (SpryResponseHead){ 0 };
}

SpryHeaders spry_scanner_response_headers(const SpryScanner *scanner) {
    const SpryBuffer *fields = &scanner->progress->fields;
    return (SpryHeaders){ (const void *)fields->data, fields->len / sizeof(SpryHeaderField) };
}

void spry_scanner_explain(const SpryScanner *scanner, const char *why, SpryBuffer *buffer) {
    static const unsigned statuses[] = {
        [SPRY_REFUSED_MALFORMED] = HTTP_STATUS_BAD_REQUEST,
        [SPRY_REFUSED_LARGE_MESSAGE] = HTTP_STATUS_PAYLOAD_TOO_LARGE,
        [SPRY_REFUSED_LARGE_HEAD] = HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
        [SPRY_REFUSED_ENCODING] = HTTP_STATUS_UNSUPPORTED_MEDIA_TYPE,
        [SPRY_REFUSED_VISITOR] = HTTP_STATUS_METHOD_NOT_ALLOWED,
        [SPRY_REFUSED_NO_MEMORY] = HTTP_STATUS_SERVICE_UNAVAILABLE,
    };
    SpryFrameRefusal kind = scanner->progress ? scanner->progress->refusal_kind : SPRY_REFUSED_MALFORMED;
    if (scanner->transport == SPRY_TRANSPORT_HTTP)
        spry_http_say(buffer, statuses[kind], &(SpryEnvelope){ .is_last = true, .http_lines = "Allow: POST\r\n" }, why);
}

static const struct {
    const char *name;
    SpryScan (*scan)(SpryScanner *scanner, SpryBytes input, SpryFrame *frame);
    bool (*seal)(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers);
} transports[] = {
    [SPRY_TRANSPORT_FRAMED] = { "framed", spry_scan_framed, NULL },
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

/* The second byte tells the level of compression, and is never one that follows "x" in a name. */
static bool starts_zlib(SpryBytes input) {
    static const uint8_t seconds[] = { 0x01, 0x5e, 0x9c, 0xda };
    return input.len >= 2 && input.data[0] == ZLIB_START && memchr(seconds, input.data[1], sizeof seconds);
}

static SpryScan refuse_zlib(SpryScanner *scanner, SpryZlibStream form) {
    if (scanner->zlib)
        return spry_refuse(scanner, "a zlib stream holds another one");
    spry_progress(scanner)->refused_zlib = form;
    return spry_refuse(scanner, "the peer sends a zlib stream, and this side expects none");
}

/* No length starts with any of the bytes that begin HTTP, zlib or a bare message: it would be over SPRY_MAX_FRAME. */
static SpryScan detect(SpryScanner *scanner, SpryBytes input, SpryTransport *transport) {
    const uint8_t *bytes = input.data;
    *transport = starts_http(input) ? SPRY_TRANSPORT_HTTP : SPRY_TRANSPORT_UNFRAMED;
    if (*transport == SPRY_TRANSPORT_HTTP && scanner->zlib)
        return spry_refuse(scanner, "a zlib stream holds HTTP");
    if (*transport == SPRY_TRANSPORT_HTTP || bytes[0] == 0x80 || bytes[0] == 0x82 || bytes[0] == '[')
        return SPRY_SCAN_COMPLETE;
    if (input.len >= 2 && bytes[0] == (scanner->reads_replies ? TLS_ALERT : TLS_HANDSHAKE) && bytes[1] == 3)
        return spry_refuse(scanner, "the peer speaks TLS, and this side does not");
    if (starts_zlib(input))
        return refuse_zlib(scanner, SPRY_ZLIB_BARE);

    SpryFrame frame;
    SpryBytes rest;
    if (spry_scan_length(scanner, input, &frame, &rest) == SPRY_SCAN_REFUSED)
        return SPRY_SCAN_REFUSED;
    if (!rest.len || (rest.len == 1 && rest.data[0] == ZLIB_START && input.len < frame.size))
        return SPRY_SCAN_PARTIAL;
    if (starts_zlib(rest))
        return refuse_zlib(scanner, SPRY_ZLIB_IN_FRAMES);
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

SPRY_RARE SpryScan scan_inflated(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    SpryScan scan = transports[scanner->transport].scan(scanner, input, frame);
    size_t limit = spry_scanner_budget(scanner, SIZE_MAX);
    if (scan == SPRY_SCAN_REFUSED || frame->message.len <= limit)
        return scan;
    return spry_refuse_as(scanner, SPRY_REFUSED_LARGE_MESSAGE,
                          "a message of the zlib stream inflates to over the limit of %zu, which is max_decoded",
                          limit);
}

SpryScan spry_frame_scan(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    *frame = (SpryFrame){ 0 };
    SpryScan settled = SPRY_LIKELY(scanner->is_settled) ? SPRY_SCAN_COMPLETE : settle(scanner, input);
    if (settled != SPRY_SCAN_COMPLETE)
        return settled;
    frame->envelope.transport = scanner->transport;
    return SPRY_UNLIKELY(scanner->zlib) ? scan_inflated(scanner, input, frame)
                                        : transports[scanner->transport].scan(scanner, input, frame);
}

static bool write_body(SpryWriter *out, const SpryCodec *codec, const SpryType *type, const void *value) {
    const SpryBytes *encoded = value;
    return type ? codec->write(out, type, value)
                : spry_buffer_append(out->buffer, encoded->data, encoded->len)
                      || spry_fault(&out->fault, SPRY_FAULT_NO_MEMORY);
}

bool spry_frame_write_lending(SpryBuffer *buffer, SpryLoans *loans, const SpryEnvelope *envelope,
                              const SpryMessageHeader *header, const SpryType *type, const void *value,
                              SpryFault *fault) {
    size_t prefix = envelope->transport == SPRY_TRANSPORT_FRAMED ? SPRY_FRAME_PREFIX : 0;
    buffer->len = 0;
    if (!spry_buffer_reserve(buffer, prefix))
        return spry_fault(fault, SPRY_FAULT_NO_MEMORY);
    buffer->len = prefix;

    const SpryCodec *codec = spry_codec(envelope->protocol);
    SpryWriter out = { .buffer = buffer, .loans = loans };
    bool written = codec->write_header(&out, header) && write_body(&out, codec, type, value);
    if (SPRY_UNLIKELY(loans))
        spry_loans_end(loans);
    size_t len = buffer->len - prefix + spry_loans_len(loans);
    if (!written || len > SPRY_MAX_FRAME) {
        *fault = written ? (SpryFault){ .cause = SPRY_FAULT_TOO_LARGE } : out.fault;
        buffer->len = 0;
        return false;
    }
    if (prefix)
        spry_put_raw(buffer->data, &(uint32_t){ htobe32((uint32_t)len) }, SPRY_FRAME_PREFIX);
    return true;
}

bool spry_frame_compress(SpryBuffer *buffer) {
    SpryBuffer packed = { 0 };
    uLongf len = compressBound(buffer->len);
    if (!spry_buffer_resize(&packed, len)
        || compress2(packed.data, &len, buffer->data, buffer->len, Z_BEST_SPEED) != Z_OK) {
        spry_buffer_clear(&packed);
        return false;
    }
    packed.len = len;
    spry_buffer_clear(buffer);
    *buffer = packed;
    return true;
}

bool spry_frame_seal_start(SpryBuffer *buffer, size_t more, const SpryEnvelope *envelope, SpryHeaders headers) {
    if (!transports[envelope->transport].seal || transports[envelope->transport].seal(buffer, more, envelope, headers))
        return true;
    buffer->len = 0;
    return false;
}
