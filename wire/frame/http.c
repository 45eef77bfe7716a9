#include "wire/frame/http.h"

#include "wire/frame/http_head.h"
#include "wire/frame/inflate.h"
#include "wire/frame/signature.h"

#define GREETING                                                                                                       \
    "This is a Thrift server. POST one message to any path, in the binary, compact or JSON protocol:\n\n"              \
    "  curl --data '[1,\"METHOD\",1,0,{}]' http://HOST:PORT/"

enum {
    LONGEST_EXCUSE = 200,         /* How much of a failed response's body is shown. */
    LONGEST_CHALLENGE = 64 << 10, /* The connection outlasts a 401 whose body is no longer. */
    STOP = -1,                    /* From a callback that has refused the input. */
};

/* What the parser's callbacks work on, during one scan. */
typedef struct {
    SpryScanner *scanner;
    SpryProgress *progress;
    const char *input;
    bool head_ended;
} Scan;

static int stop(Scan *scan, SpryFrameRefusal kind, const char *why) {
    spry_refuse_as(scan->scanner, kind, "%s", why);
    return STOP;
}

static int stop_at_large_head(Scan *scan) {
    return stop(scan, SPRY_REFUSED_LARGE_HEAD, "the HTTP headers are over the limit of 128, or 32 KiB in all");
}

static SpryFieldPlace *last_place(const SpryProgress *progress) {
    return (SpryFieldPlace *)(void *)(progress->places.data + progress->places.len) - 1;
}

static int on_target(http_parser *parser, const char *at, size_t len) {
    Scan *scan = parser->data;
    SpryHttpProgress *http = &scan->progress->http;
    if (!http->target_len)
        http->target_start = (size_t)(at - scan->input);
    http->target_len += len;
    return 0;
}

/* A name or a value may come in pieces, which lie side by side in the input. Trailers are ignored. */
static int on_name(http_parser *parser, const char *at, size_t len) {
    Scan *scan = parser->data;
    SpryProgress *progress = scan->progress;
    if (progress->http.body_start)
        return 0;
    if (progress->http.in_value || !progress->places.len) {
        SpryFieldPlace place = { .name = (uint32_t)(at - scan->input) };
        if (progress->places.len == SPRY_MAX_HEADERS * sizeof place)
            return stop_at_large_head(scan);
        if (!spry_buffer_append(&progress->places, &place, sizeof place))
            return stop(scan, SPRY_REFUSED_NO_MEMORY, "memory has run out");
    }
    progress->http.in_value = false;
    last_place(progress)->name_len += (uint32_t)len;
    return 0;
}

static int on_value(http_parser *parser, const char *at, size_t len) {
    Scan *scan = parser->data;
    if (scan->progress->http.body_start)
        return 0;
    SpryFieldPlace *place = last_place(scan->progress);
    if (!scan->progress->http.in_value)
        place->value = (uint32_t)(at - scan->input);
    scan->progress->http.in_value = true;
    place->value_len = (uint32_t)(at + len - scan->input) - place->value;
    return 0;
}

/* Pausing tells the scan where the body starts. */
static int on_head_end(http_parser *parser) {
    ((Scan *)parser->data)->head_ended = true;
    parser->upgrade = false;
    http_parser_pause(parser, true);
    return 0;
}

static SpryBuffer *joined_chunks(SpryProgress *progress) {
    return progress->http.is_gzipped ? &progress->packed : &progress->unpacked;
}

/* For what lies between the chunks' data, up to `end`. */
static bool check_chunk_lines(Scan *scan, const char *end) {
    const char *at = scan->input + scan->progress->http.data_end;
    bool is_sound = at == end || !joined_chunks(scan->progress)->len || *at == '\r';
    for (; at < end && is_sound; at++)
        is_sound = *at == '\r' ? ++at < end && *at == '\n' : *at != '\n';
    return is_sound || !stop(scan, SPRY_REFUSED_MALFORMED, "a line of the HTTP chunks does not end in CR LF");
}

static int on_body(http_parser *parser, const char *at, size_t len) {
    Scan *scan = parser->data;
    if (!scan->progress->http.is_chunked)
        return 0;
    if (!check_chunk_lines(scan, at))
        return STOP;
    scan->progress->http.data_end = (size_t)(at - scan->input) + len;
    if (spry_buffer_append(joined_chunks(scan->progress), at, len))
        return 0;
    return stop(scan, SPRY_REFUSED_NO_MEMORY, "memory has run out");
}

static int on_chunk_start(http_parser *parser) {
    Scan *scan = parser->data;
    size_t len = joined_chunks(scan->progress)->len + MIN(parser->content_length, SIZE_MAX / 2);
    return len <= spry_largest_message(scan->scanner) ? 0 : (spry_refuse_size(scan->scanner, len, false), STOP);
}

static int on_message_end(http_parser *parser) {
    ((Scan *)parser->data)->progress->http.has_ended = true;
    http_parser_pause(parser, true);
    return 0;
}

/* Feeds the parser up to `end`, or to its next pause. No new bytes at all tell it that the input has ended. */
static bool parse(Scan *scan, size_t end) {
    static const http_parser_settings settings = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_headers_complete = on_head_end,
        .on_body = on_body,
        .on_chunk_header = on_chunk_start,
        .on_message_complete = on_message_end,
    };
    SpryHttpProgress *http = &scan->progress->http;
    http->parser.data = scan;
    http->parsed += http_parser_execute(&http->parser, &settings, scan->input + http->parsed, end - http->parsed);
    http->parsed = MIN(http->parsed, end); /* It counts an end that comes too soon as a byte. */
    http->parser.data = NULL;
    enum http_errno failure = HTTP_PARSER_ERRNO(&http->parser);
    if (failure == HPE_PAUSED)
        http_parser_pause(&http->parser, false);
    else if (failure != HPE_OK && !scan->progress->refusal)
        spry_refuse(scan->scanner, "the HTTP cannot be parsed: %s", http_errno_description(failure));
    return !scan->progress->refusal;
}

static SpryHeaders find_headers(const Scan *scan) {
    SpryProgress *progress = scan->progress;
    const SpryFieldPlace *places = (const void *)progress->places.data;
    progress->fields.len = 0;
    for (size_t i = 0; i < progress->places.len / sizeof *places; i++) {
        SpryHeaderField field = { { scan->input + places[i].name, places[i].name_len },
                                  { scan->input + places[i].value, places[i].value_len } };
        while (field.value.len && g_ascii_isspace(field.value.data[field.value.len - 1]))
            field.value.len--;
        spry_buffer_append(&progress->fields, &field, sizeof field);
    }
    return (SpryHeaders){ (const void *)progress->fields.data, progress->fields.len / sizeof(SpryHeaderField) };
}

static bool check_head(Scan *scan, SpryHeaders headers) {
    SpryScanner *scanner = scan->scanner;
    SpryHttpProgress *http = &scan->progress->http;
    const http_parser *parser = &http->parser;
    http->data_end = http->body_start = http->parsed + 1; /* The parser pauses before the head's last byte. */
    http->has_length = parser->flags & F_CONTENTLENGTH;
    http->is_chunked = parser->flags & F_CHUNKED;
    http->is_last = !http_should_keep_alive(parser);
    http->body_len = http->has_length ? parser->content_length : 0;
    SpryHttpEncoding encoding = spry_http_encoding(headers);
    http->is_gzipped = encoding == SPRY_ENCODING_GZIP;

    const char *ambiguity = spry_http_find_ambiguity(parser, (SpryStr){ scan->input, http->body_start }, headers);
    if (ambiguity)
        stop(scan, SPRY_REFUSED_MALFORMED, ambiguity);
    else if (scanner->reads_replies && parser->status_code >= HTTP_STATUS_MULTIPLE_CHOICES)
        return true;
    else if (!scanner->reads_replies && !scanner->reads_web_requests && parser->method != HTTP_POST
             && !spry_http_is_preflight(parser, headers))
        stop(scan, SPRY_REFUSED_VISITOR, GREETING);
    else if (http->body_len > spry_largest_message(scanner))
        spry_refuse_size(scanner, http->body_len, true);
    else if (scanner->reads_replies && encoding == SPRY_ENCODING_OTHER)
        stop(scan, SPRY_REFUSED_ENCODING, "the body has a Content-Encoding other than gzip");
    else if (!scanner->reads_replies && encoding != SPRY_ENCODING_NONE)
        stop(scan, SPRY_REFUSED_ENCODING, "the body has a Content-Encoding, and spry takes none");
    return !scan->progress->refusal;
}

static bool scan_head(Scan *scan, size_t len) {
    if (scan->progress->http.parsed < len && !parse(scan, MIN(len, (size_t)SPRY_MAX_HEADER_BYTES)))
        return false;
    if (scan->head_ended)
        return check_head(scan, find_headers(scan));
    return len < SPRY_MAX_HEADER_BYTES || !stop_at_large_head(scan);
}

/* Chunks may add an eighth to a body. */
static bool scan_body(Scan *scan, size_t len) {
    SpryScanner *scanner = scan->scanner;
    const SpryHttpProgress *http = &scan->progress->http;
    if (http->has_ended)
        return true;
    /* Any other body that the input's end cuts short stays partial: the connection is at fault, and not the HTTP. */
    bool ends_here = scanner->at_end && scanner->reads_replies && spry_http_response_head(http).ends_with_input;
    if ((http->parsed < len && !parse(scan, len)) || (!http->has_ended && ends_here && !parse(scan, len)))
        return false;
    size_t raw = http->parsed - http->body_start;
    if (http->is_chunked ? raw - raw / 9 > MAX(spry_largest_message(scanner), SPRY_MAX_HEADER_BYTES)
                         : raw > spry_largest_message(scanner))
        spry_refuse_size(scanner, raw, false);
    else if (http->is_chunked && http->has_ended)
        check_chunk_lines(scan, scan->input + http->parsed);
    return !scan->progress->refusal;
}

static SpryBytes find_body(const Scan *scan) {
    const SpryHttpProgress *http = &scan->progress->http;
    const SpryBuffer *chunks = joined_chunks(scan->progress);
    if (http->is_chunked)
        return (SpryBytes){ chunks->data, chunks->len };
    return (SpryBytes){ (const uint8_t *)scan->input + http->body_start, http->parsed - http->body_start };
}

/* JSON that was saved by an editor may start with a byte order mark or blank lines. */
static SpryBytes find_message(SpryBytes body) {
    size_t skipped = body.len >= 3 && memcmp(body.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (skipped < MIN(body.len, (size_t)SPRY_MAX_HEADER_BYTES) && g_ascii_isspace(body.data[skipped]))
        skipped++;
    return skipped ? (SpryBytes){ body.data + skipped, body.len - skipped } : body;
}

SpryResponseHead spry_http_response_head(const SpryHttpProgress *http) {
    if (!http->body_start)
        return (SpryResponseHead){ 0 };
    return (SpryResponseHead){ http->parser.status_code, !http->has_length && !http->is_chunked };
}

/* Waits only for the start of the server's text, and only if the head has promised some. A challenge to log in is read
 * to its end, so that the answer can follow on the same connection. */
static SpryScan scan_failed_response(Scan *scan, size_t len, SpryFrame *frame) {
    const SpryHttpProgress *http = &scan->progress->http;
    SpryResponseHead head = spry_http_response_head(http);
    bool is_sound = scan_body(scan, len);
    SpryBytes body = find_message(find_body(scan));
    bool is_challenge = is_sound && head.status == HTTP_STATUS_UNAUTHORIZED && !http->is_last
                        && MAX(http->body_len, http->parsed - http->body_start) <= LONGEST_CHALLENGE;
    if (is_sound && !http->has_ended && !scan->scanner->at_end && !head.ends_with_input
        && (is_challenge || body.len < LONGEST_EXCUSE))
        return SPRY_SCAN_PARTIAL;

    GString *text = g_string_new(NULL);
    frame->headers = find_headers(scan);
    bool is_packed = spry_http_encoding(frame->headers) != SPRY_ENCODING_NONE;
    for (size_t i = 0; !is_packed && i < MIN(body.len, (size_t)LONGEST_EXCUSE); i++)
        if (!g_ascii_isspace(body.data[i]))
            g_string_append_c(text, g_ascii_isprint(body.data[i]) ? (char)body.data[i] : '?');
        else if (i && !g_ascii_isspace(body.data[i - 1]))
            g_string_append_c(text, ' ');
    g_autofree char *excuse = g_strchomp(g_string_free(text, false));
    spry_refuse_as(scan->scanner, scan->progress->refusal_kind, "the server answered HTTP %u %s%s%s", head.status,
                   http_status_str(head.status), *excuse ? ": " : "", excuse);
    frame->size = http->parsed;
    return is_challenge && http->has_ended ? SPRY_SCAN_COMPLETE : SPRY_SCAN_REFUSED;
}

static SpryScan inflate_reply(SpryScanner *scanner, SpryBytes body, SpryFrame *frame) {
    SpryScan scan = spry_inflate_message(scanner, SPRY_PACKED_GZIP, &body);
    if (scan == SPRY_SCAN_UNFINISHED)
        frame->message = body;
    if (scan != SPRY_SCAN_COMPLETE)
        return scan;
    SpryBytes message = find_message(body);
    return message.len ? spry_open_message(scanner, scan, message, frame) : scan;
}

SpryScan spry_scan_http(SpryScanner *scanner, SpryBytes input, SpryFrame *frame) {
    Scan scan = { .scanner = scanner, .progress = spry_progress(scanner), .input = (const char *)input.data };
    SpryHttpProgress *http = &scan.progress->http;
    if (!http->parsed) {
        /* Some clients end a body with a line break. */
        while (frame->size < input.len && g_ascii_isspace(input.data[frame->size]))
            frame->size++;
        if (frame->size)
            return SPRY_SCAN_FILLER;
        http_parser_init(&http->parser, scanner->reads_replies ? HTTP_RESPONSE : HTTP_REQUEST);
    }
    if (!http->body_start && !scan_head(&scan, input.len))
        return SPRY_SCAN_REFUSED;
    if (!http->body_start)
        return SPRY_SCAN_PARTIAL;
    unsigned status = scanner->reads_replies ? http->parser.status_code : 0;
    if (status >= HTTP_STATUS_MULTIPLE_CHOICES)
        return scan_failed_response(&scan, input.len, frame);
    /* A request that has waited for a pause is all there at once, and its chunks may be tiny. */
    size_t end =
        http->is_chunked && !scanner->reads_replies ? MIN(input.len, http->parsed + SPRY_SCAN_STEP) : input.len;
    if (!scan_body(&scan, end))
        return SPRY_SCAN_REFUSED;
    SpryScan so_far = end < input.len ? SPRY_SCAN_UNFINISHED : SPRY_SCAN_PARTIAL;

    frame->headers = find_headers(&scan);
    frame->size = http->has_ended ? http->parsed : http->has_length ? http->body_start + http->body_len : 0;
    frame->envelope.is_last = http->is_last;
    frame->envelope.acknowledges_oneway = !spry_http_is_old_cpp_client(frame->headers);
    if (!http->has_ended && !scanner->reads_replies && !http->was_told_to_continue
        && spry_http_header_is(frame->headers, "Expect", "100-continue"))
        frame->go_ahead = SPRY_STR("HTTP/1.1 100 Continue\r\n\r\n");
    http->was_told_to_continue = true;

    /* Only a 200 carries a reply. Any other success acknowledges, whatever its text. */
    SpryBytes body = status > HTTP_STATUS_OK ? (SpryBytes){ 0 } : find_body(&scan);
    if (http->is_gzipped && body.len)
        return http->has_ended ? inflate_reply(scanner, body, frame) : so_far;
    SpryBytes message = scanner->reads_replies && scanner->reads_web_requests ? body : find_message(body);
    if (!scanner->reads_replies)
        frame->request = (SpryRequestLine){ http_method_str(http->parser.method),
                                            { scan.input + http->target_start, http->target_len } };
    if (scanner->reads_web_requests || (!scanner->reads_replies && http->parser.method != HTTP_POST)) {
        frame->message = scanner->reads_web_requests ? message : (SpryBytes){ 0 };
        return http->has_ended ? SPRY_SCAN_COMPLETE : so_far;
    }
    if (!http->has_ended)
        return message.len < 3 ? so_far : spry_open_message(scanner, so_far, message, frame);
    if (scanner->reads_replies && !message.len)
        return status >= HTTP_STATUS_OK ? SPRY_SCAN_COMPLETE : SPRY_SCAN_FILLER;
    return spry_open_message(scanner, SPRY_SCAN_COMPLETE, message, frame);
}
