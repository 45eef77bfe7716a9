/* Every transport: detection, input in any pieces, limits, and what is malformed. */
#include "shapes.h"
#include "tests/wire/bytes.h"
#include "wire/codec/exception.h"
#include "wire/frame/framing.h"

#define POST "POST / HTTP/1.1\r\nHost: localhost\r\n"
#define CALL "[1,\"m\",1,0,{}]"

enum {
    PROTOCOLS = 4,
};

static SpryScanner scanner;

static void start(size_t max_message) {
    spry_scanner_next(&scanner);
    scanner = (SpryScanner){ .max_message = max_message };
}

static void finish(void) {
    spry_scanner_next(&scanner);
}

static SpryBytes text(const char *characters) {
    return copy_bytes(characters, strlen(characters));
}

static SpryBytes take(SpryBuffer *buffer) {
    SpryBytes bytes = copy_bytes(buffer->data, buffer->len);
    spry_buffer_clear(buffer);
    return bytes;
}

static SpryBytes wrapped(SpryEnvelope envelope, SpryStr body, bool seals) {
    static const SpryHeaderField fields[] = { { { "a", 1 }, { "", 0 } }, { { "trace", 5 }, { "7 8", 3 } } };
    SpryBuffer buffer = { 0 };
    envelope.http_start = POST;
    envelope.transport = seals ? envelope.transport : SPRY_TRANSPORT_UNFRAMED;
    ck_assert(spry_frame_write(&buffer, &envelope, &(SpryMessageHeader){ SPRY_STR("m"), SPRY_MESSAGE_CALL, 300 },
                               &spry_exception_type, &(SpryException){ body, 6 }, &(SpryFault){ 0 }));
    ck_assert(!seals || !envelope.compress || spry_frame_compress(&buffer));
    ck_assert(spry_frame_seal(&buffer, &envelope, (SpryHeaders){ fields, 2 }));
    return take(&buffer);
}

static SpryScan scan_all_steps(SpryBytes input, SpryFrame *frame) {
    SpryScan scan;
    do
        scan = spry_frame_scan(&scanner, copy_bytes(input.data, input.len), frame);
    while (scan == SPRY_SCAN_UNFINISHED);
    return scan;
}

/* Each scan gets a new copy, as when a buffer moves. Stops at the first that is not partial. */
static SpryScan scan_in_steps(SpryBytes input, size_t first, size_t step, SpryFrame *frame) {
    SpryScan scan = SPRY_SCAN_PARTIAL;
    for (size_t len = first; scan == SPRY_SCAN_PARTIAL && len < input.len + step; len += step)
        scan = scan_all_steps((SpryBytes){ input.data, MIN(len, input.len) }, frame);
    return scan;
}

/* Splits `input` in two at every byte, and then into single bytes. Another frame's start follows it. */
static void assert_any_split_gives(SpryBytes input, SpryBytes message, size_t headers, SpryFrame *frame) {
    uint8_t *longer = spry_arena_alloc(arena, input.len + 2, 1);
    spry_put_raw(spry_put_raw(longer, input.data, input.len), input.data, 2);
    for (size_t first = 0; first <= input.len; first++) {
        start(1000);
        SpryScan scan = scan_in_steps((SpryBytes){ longer, input.len + 2 }, first, first ? input.len : 1, frame);
        ck_assert_msg(scan == SPRY_SCAN_COMPLETE, "split at %zu gives %d", first, scan);
        ck_assert_uint_eq(frame->size, input.len);
        assert_bytes_equal(frame->message, message);
        ck_assert_uint_eq(frame->headers.len, headers);
    }
}

START_TEST(any_split_gives_the_same_frame) {
    SpryEnvelope envelope = {
        .transport = MIN((SpryTransport)(_i / PROTOCOLS), SPRY_TRANSPORT_HTTP),
        .protocol = (SpryProtocol)(_i % PROTOCOLS),
    };
    if (_i / PROTOCOLS > SPRY_TRANSPORT_HTTP)
        envelope = (SpryEnvelope){ SPRY_TRANSPORT_HEADER, envelope.protocol, .sequence = 77, .compress = true };
    SpryStr body = SPRY_STR("]} \\\" [{");
    bool has_headers = envelope.transport >= SPRY_TRANSPORT_HEADER;
    SpryFrame frame;
    assert_any_split_gives(wrapped(envelope, body, true), wrapped(envelope, body, false),
                           envelope.transport == SPRY_TRANSPORT_HTTP ? 6 : has_headers * 2U, &frame);
    ck_assert_int_eq(frame.envelope.transport, envelope.transport);
    ck_assert_int_eq(frame.envelope.protocol, envelope.protocol);
    ck_assert_uint_eq(frame.envelope.sequence, envelope.sequence);
    ck_assert(!has_headers || spry_str_equal(spry_headers_get(frame.headers, "TRACE"), SPRY_STR("7 8")));
}
END_TEST

START_TEST(unframed_message_of_every_type_ends_where_it_should) {
    protocol = (SpryProtocol)_i;
    SpryBytes message = hex_by_protocol(
        "80010001 00000001 6d 00000001 02 0001 01 0d 0002 0b 0f 00000002 00000001 61 0c 00000001 04 0001 "
        "0000000000000000"
        "00 00000000 0c 00000000 0e 0003 10 00000001 00112233445566778899aabbccddeeff 03 0004 07 00",
        "8221 01 01 6d 11 1b 02 89 01 61 1c 17 0000000000000000 00 00 0c 1a 21 01 02 1b 00 16 ffff01 00");
    assert_any_split_gives(message, message, 0, &(SpryFrame){ 0 });
}
END_TEST

static const char *const trailers[] = { "Trailer: 1", "Transfer-Encoding: gzip", "Connection: close" };

START_TEST(chunked_body_is_joined_whatever_its_trailer) {
    g_autofree char *request = g_strdup_printf(
        POST "transfer-encoding:  chunked \r\n\r\n3;x=y\r\n[1,\r\nB\r\n\"m\",1,0,{}]\r\n0\r\n%s\r\n\r\n", trailers[_i]);
    SpryFrame frame;
    assert_any_split_gives(text(request), text(CALL), 2, &frame);
    ck_assert(!frame.envelope.is_last && frame.envelope.acknowledges_oneway);
}
END_TEST

START_TEST(json_body_may_be_saved_by_an_editor) {
    SpryFrame frame;
    assert_any_split_gives(text("POST / HTTP/1.0\r\nContent-Length: 21\r\n\r\n\xef\xbb\xbf\r\n" CALL "\r\n"),
                           text(CALL "\r\n"), 1, &frame);
    ck_assert(frame.envelope.is_last);
}
END_TEST

START_TEST(only_old_cpp_clients_get_no_acknowledgement) {
    static const char *const agents[] = { "Thrift/0.17.0 (C++/THttpClient)", "Thrift/0.24.0 (C++/THttpClient)",
                                          "Thrift/0.17.0 (Java)" };
    g_autofree char *request = g_strdup_printf(POST "User-Agent: %s\r\nContent-Length: 14\r\n\r\n" CALL, agents[_i]);
    SpryFrame frame;
    start(100);
    ck_assert_int_eq(spry_frame_scan(&scanner, text(request), &frame), SPRY_SCAN_COMPLETE);
    ck_assert_int_eq(frame.envelope.acknowledges_oneway, _i > 0);
}
END_TEST

START_TEST(response_without_a_length_ends_with_the_input) {
    start(100);
    scanner.reads_replies = true;
    scanner.transport = SPRY_TRANSPORT_HTTP;
    SpryBytes response = text("HTTP/1.0 200 OK\r\n\r\n" CALL);
    SpryFrame frame;
    ck_assert_int_eq(scan_in_steps(response, 1, 1, &frame), SPRY_SCAN_PARTIAL);
    scanner.at_end = true;
    ck_assert_int_eq(spry_frame_scan(&scanner, response, &frame), SPRY_SCAN_COMPLETE);
    assert_bytes_equal(frame.message, text(CALL));
}
END_TEST

/* With the earlier bytes spoilt, only a scan that never looks back can succeed. */
START_TEST(unframed_scan_resumes_where_it_stopped) {
    protocol = (SpryProtocol)_i;
    SpryBytes head =
        protocol == SPRY_PROTOCOL_JSON
            ? text("[1,\"m\",1,0,{\"1\":{\"lst\":[\"i8\",1,\"")
            : hex_by_protocol("80010001 00000001 6d 00000001 0f 0001 0b 00000064", "8221 01 01 6d 19 f8 64");
    SpryBytes item =
        protocol == SPRY_PROTOCOL_JSON ? text("aaaaa") : hex_by_protocol("00000003 616263", "06 616263646566");
    SpryBytes tail = protocol == SPRY_PROTOCOL_JSON ? text("\"]}}]") : hex("00");
    g_autoptr(GByteArray) input = g_byte_array_append(g_byte_array_new(), head.data, (guint)head.len);
    SpryFrame frame;
    start(1000);
    for (int i = 0; i < 100; i++) {
        g_byte_array_append(input, item.data, (guint)item.len);
        ck_assert_int_eq(spry_frame_scan(&scanner, (SpryBytes){ input->data, input->len }, &frame), SPRY_SCAN_PARTIAL);
        if (i > 60)
            memset(input->data + 2, '"', input->len - 2);
    }
    g_byte_array_append(input, tail.data, (guint)tail.len);
    ck_assert_int_eq(spry_frame_scan(&scanner, (SpryBytes){ input->data, input->len }, &frame), SPRY_SCAN_COMPLETE);
    ck_assert_uint_eq(frame.size, input->len);
}
END_TEST

static void assert_refused(SpryBytes input, size_t max_message, const char *why) {
    for (size_t step = 1; step <= input.len; step = step == 1 && input.len < 1000 ? input.len : step + input.len) {
        start(max_message);
        size_t piece = input.len < 1000 ? step : input.len / 7;
        ck_assert_int_eq(scan_in_steps(input, piece, piece, &(SpryFrame){ 0 }), SPRY_SCAN_REFUSED);
        assert_contains(spry_scanner_refusal(&scanner), why);
    }
}

static const char *const bad_bytes[][2] = {
    { "00000065", "a message of 101 bytes is over the limit of 100" },
    { "3fffffff", "a message of 1073741823 bytes" },
    { "00000000", "not Thrift" },
    { "00000001 80", "not Thrift" },
    { "40000000", "not Thrift" },
    { "ffffffff", "not Thrift" },
    { "00000010 8002", "not Thrift" },
    { "00000010 8222", "not Thrift" }, /* fbthrift's compact protocol. */
    { "1603", "speaks TLS" },
    { "80010001 00000065", "at least 109 bytes" },
    { "80010001 00000001 6d 00000001 0f 0001 0a 00000010", "at least 149 bytes" },
    { "80010001 00000001 6d 00000001 0b 0001 ffffffff", "negative" },
    { "8221 01 01 6d 1e", "type id is invalid" },
    { "00000004 0fff0000", "too short" },
    { "00000020 0f00 0000 00000000 0001", "magic" },
    { "00000020 0fff 0000 00000000 ffff", "no room" },
    { "00000020 0fff 0000 00000000 0001 01000000", "protocol 1" },
    { "00000020 0fff 0000 00000000 0001 00010500", "starting with 5" },
    { "00000020 0fff 0000 00000000 0001 00020101", "2 transforms" },
    { "00000014 0fff 0000 00000000 0002 0000 01 01 7f000000 8001", "beyond the end" },
    { "00000010 0fff 0000 00000000 0001 00010100 8001", "cannot be inflated" },
    { "00000010 0fff 0000 00000000 0001 00010100 7801", "truncated" },
};

START_TEST(bad_bytes_are_refused_as_soon_as_they_show) {
    assert_refused(hex(bad_bytes[_i][0]), 100, bad_bytes[_i][1]);
}
END_TEST

static const char *const bad_http[][3] = {
    { "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "This is a Thrift server", "405" },
    { POST "Content-Length: 101\r\n\r\n", "101 bytes is over the limit", "413" },
    { POST "Transfer-Encoding: chunked\r\n\r\n65\r\n", "at least 101 bytes", "413" },
    { POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "cannot be parsed", "400" },
    { POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "cannot be parsed", "400" },
    { POST "Content-Length: -1\r\n", "cannot be parsed", "400" },
    { POST "Content-Encoding: gzip\r\n\r\n", "Content-Encoding", "415" },
    { POST "\r\n", "not Thrift", "400" },
    { POST "Content-Length: 5\r\n\r\nhello", "not Thrift", "400" },
};

static void assert_http_refused(const char *request, const char *why, const char *status) {
    assert_refused(text(request), 100, why);
    SpryBuffer response = { 0 };
    spry_scanner_explain(&scanner, why, &response);
    ck_assert_mem_eq(response.data + strlen("HTTP/1.1 "), status, 3);
    spry_buffer_clear(&response);
}

START_TEST(bad_http_gets_its_status) {
    assert_http_refused(bad_http[_i][0], bad_http[_i][1], bad_http[_i][2]);
}
END_TEST

START_TEST(http_head_is_limited) {
    g_autoptr(GString) request = g_string_new(_i ? POST "a: " : POST);
    for (int i = 0; i < (_i ? 5000 : 300); i++)
        g_string_append(request, _i ? "01234567" : "a: b\r\n");
    assert_http_refused(request->str, "over the limit of 128, or 32 KiB", "431");
}
END_TEST

START_TEST(unframed_nesting_is_limited) {
    g_autoptr(GString) message = g_string_new("8221 01 01 6d");
    for (int i = 0; i < SPRY_MAX_DEPTH; i++)
        g_string_append(message, "1c");
    assert_refused(hex(message->str), 1000, "depth limit");
}
END_TEST

START_TEST(inflating_is_bounded) {
    size_t len = _i ? 9 << 20 : 2000;
    SpryStr zeroes = { spry_arena_alloc(arena, len, 1), len };
    SpryBytes bomb = wrapped((SpryEnvelope){ SPRY_TRANSPORT_HEADER, .compress = true }, zeroes, true);
    start(_i ? SPRY_DEFAULT_MAX_MESSAGE : 1000);
    scanner.max_decoded = _i ? 1 << 20 : 0;
    ck_assert_int_eq(scan_all_steps(bomb, &(SpryFrame){ 0 }), SPRY_SCAN_REFUSED);
    assert_contains(spry_scanner_refusal(&scanner),
                    _i ? "1048576, which is max_decoded" : "1000, which is max_message");
    ck_assert_uint_le(spry_scanner_held(&scanner), (_i ? 1 << 20 : 1000) + 1);
}
END_TEST

/* A list is not entered until all of it may have come, and a paused connection scans a whole message anew. */
START_TEST(end_of_a_large_message_is_found_in_steps) {
    static const char *const forms[][3] = {
        { "\x82\x21\1\1m\x19\xf3\x80\x80\x40", "x", "" }, /* A list of 2^20 bytes. */
        { "[1,\"m\",1,0,{\"1\":{\"str\":\"", "x", "\"}}]" },
        { POST "Transfer-Encoding: chunked\r\n\r\n3\r\n[1,\r\n", "1\r\nx\r\n", "0\r\n\r\n" },
    };
    g_autoptr(GString) input = g_string_new(forms[_i][0]);
    for (int i = 0; i < 1 << 20; i++)
        g_string_append(input, forms[_i][1]);
    g_string_append(input, forms[_i][2]);
    SpryBytes bytes = { (const uint8_t *)input->str, input->len + (_i == 0) };
    start(SPRY_DEFAULT_MAX_MESSAGE);
    SpryFrame frame;
    SpryScan scan;
    size_t steps = 0;
    while ((scan = spry_frame_scan(&scanner, bytes, &frame)) == SPRY_SCAN_UNFINISHED)
        steps++;
    ck_assert(scan == SPRY_SCAN_COMPLETE && frame.size == bytes.len);
    ck_assert_uint_eq(steps, bytes.len / SPRY_SCAN_STEP);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_loop_test(tests, any_split_gives_the_same_frame, 0, 5 * PROTOCOLS);
    tcase_add_loop_test(tests, unframed_message_of_every_type_ends_where_it_should, 0, 2);
    tcase_add_loop_test(tests, chunked_body_is_joined_whatever_its_trailer, 0, G_N_ELEMENTS(trailers));
    tcase_add_test(tests, json_body_may_be_saved_by_an_editor);
    tcase_add_loop_test(tests, only_old_cpp_clients_get_no_acknowledgement, 0, 3);
    tcase_add_test(tests, response_without_a_length_ends_with_the_input);
    tcase_add_loop_test(tests, unframed_scan_resumes_where_it_stopped, 0, 3);
    tcase_add_loop_test(tests, bad_bytes_are_refused_as_soon_as_they_show, 0, G_N_ELEMENTS(bad_bytes));
    tcase_add_loop_test(tests, bad_http_gets_its_status, 0, G_N_ELEMENTS(bad_http));
    tcase_add_loop_test(tests, http_head_is_limited, 0, 2);
    tcase_add_loop_test(tests, end_of_a_large_message_is_found_in_steps, 0, 3);
    tcase_add_test(tests, unframed_nesting_is_limited);
    tcase_add_loop_test(tests, inflating_is_bounded, 0, 2);
}
