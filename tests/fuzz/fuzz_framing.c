/* Scans a stream twice, whole and in pieces, and expects the same frames and the same end. Each frame is also sealed
 * again and scanned back. Input: the flags, the cuts, then the stream. */
#include "tests/fuzz/fuzz.h"
#include "wire/frame/framing.h"

enum {
    TRANSPORT = 3, /* Of replies. */
    READS_REPLIES = 4,
    SMALL_LIMIT = 8,
    CLOSES = 16,
};

static void note_text(GString *log, const void *text, size_t len) {
    g_string_append_printf(log, " %zu:", len);
    g_string_append_len(log, text, (gssize)len);
}

static void note_frame(GString *log, const SpryFrame *frame, size_t end) {
    const SpryEnvelope *envelope = &frame->envelope;
    g_string_append_printf(log, "frame to %zu: %d %d %u %d %d %d", end, envelope->transport, envelope->protocol,
                           envelope->sequence, envelope->any_order, envelope->is_last, envelope->acknowledges_oneway);
    note_text(log, frame->message.data, frame->message.len);
    g_assert_cmpuint(frame->headers.len, <=, SPRY_MAX_HEADERS);
    for (size_t i = 0; i < frame->headers.len; i++) {
        note_text(log, frame->headers.items[i].name.data, frame->headers.items[i].name.len);
        note_text(log, frame->headers.items[i].value.data, frame->headers.items[i].value.len);
    }
}

/* Passes the message on as a proxy would, with those of its headers that spry agrees to send. */
static void check_sealing(const SpryFrame *frame) {
    if (!frame->message.len || frame->envelope.transport < SPRY_TRANSPORT_HEADER)
        return;
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryHeaders headers = { 0 };
    for (size_t i = 0; i < frame->headers.len; i++)
        spry_headers_set(&headers, arena, frame->envelope.transport, frame->headers.items[i]);
    SpryBuffer buffer = { 0 };
    g_assert_true(spry_buffer_append(&buffer, frame->message.data, frame->message.len));
    g_assert_true(spry_frame_seal(&buffer, &frame->envelope, headers));

    SpryScanner scanner = { .max_message = SPRY_MAX_FRAME,
                            .reads_replies = true,
                            .transport = frame->envelope.transport };
    SpryFrame again;
    g_assert_cmpint(spry_frame_scan(&scanner, (SpryBytes){ buffer.data, buffer.len }, &again), ==, SPRY_SCAN_COMPLETE);
    g_assert_cmpuint(again.size, ==, buffer.len);
    g_assert_true(same_bytes(again.message, frame->message));
    g_assert_cmpuint(again.headers.len, >=, headers.len);
    spry_scanner_next(&scanner);
    spry_buffer_clear(&buffer);
}

typedef struct {
    SpryScanner scanner;
    SpryBytes stream;
    size_t start, arrived; /* Of the current frame, and of the stream. */
    GString *log;
    bool is_over, is_refused;
} Reading;

/* The input moves for each scan, to memory of its exact size. False if more of it is needed. */
static bool scan(Reading *reading) {
    SpryScanner *scanner = &reading->scanner;
    size_t len = reading->arrived - reading->start;
    g_autofree uint8_t *moved = g_memdup2(reading->stream.data + reading->start, len);
    SpryFrame frame;
    SpryScan result = spry_frame_scan(scanner, (SpryBytes){ moved, len }, &frame);
    g_assert_cmpuint(spry_scanner_held(scanner), <=, scanner->max_message + 1);
    if (result == SPRY_SCAN_PARTIAL || result == SPRY_SCAN_UNFINISHED) {
        g_free(g_memdup2(frame.message.data, frame.message.len));
        return result == SPRY_SCAN_UNFINISHED;
    }
    if (result == SPRY_SCAN_REFUSED) {
        g_assert_true(g_str_is_ascii(spry_scanner_refusal(scanner)));
        g_assert_true(spry_scanner_met_visitor(scanner) || !strpbrk(spry_scanner_refusal(scanner), "\r\n"));
        SpryBuffer words = { 0 };
        spry_scanner_explain(scanner, spry_scanner_refusal(scanner), &words);
        spry_buffer_clear(&words);
        reading->is_over = reading->is_refused = true;
        return false;
    }

    g_assert_true(frame.size > 0 && frame.size <= len);
    reading->start += frame.size;
    if (result == SPRY_SCAN_COMPLETE) {
        g_assert_cmpuint(frame.message.len, <=, scanner->max_message);
        note_frame(reading->log, &frame, reading->start);
        check_sealing(&frame);
        reading->is_over = frame.envelope.is_last;
    }
    spry_scanner_next(scanner);
    return true;
}

/* Returns the frames as text. Why a stream is refused depends on how much of it has come, so that is left out. */
static GString *read_stream(uint8_t flags, Cuts cuts, SpryBytes stream, bool *is_accepted) {
    Reading reading = { .stream = stream, .log = g_string_new("") };
    reading.scanner = (SpryScanner){
        .max_message = flags & SMALL_LIMIT ? 100 : 1 << 20,
        .reads_replies = flags & READS_REPLIES,
        .transport = flags & TRANSPORT,
    };
    while (!reading.is_over && reading.arrived < stream.len) {
        reading.arrived += next_piece(&cuts, stream.len - reading.arrived);
        while (!reading.is_over && reading.start < reading.arrived && scan(&reading)) {
        }
    }
    reading.scanner.at_end = true;
    if (flags & CLOSES && !reading.is_over && reading.start < stream.len)
        scan(&reading);
    if (reading.is_refused)
        g_debug("refused: %s", spry_scanner_refusal(&reading.scanner));
    spry_scanner_next(&reading.scanner);
    *is_accepted = reading.start == stream.len;
    return g_string_append(reading.log, reading.is_refused ? " refused" : "");
}

bool fuzz(SpryBytes input) {
    uint8_t flags = take_byte(&input);
    Cuts cuts = take_cuts(&input);
    bool is_accepted;
    g_autoptr(GString) whole = read_stream(flags, (Cuts){ 0 }, input, &is_accepted);
    g_autoptr(GString) pieced = read_stream(flags, cuts, input, &is_accepted);
    if (!g_string_equal(whole, pieced))
        g_error("whole: \"%s\"; in pieces: \"%s\"", g_strescape(whole->str, NULL), g_strescape(pieced->str, NULL));
    return is_accepted;
}
