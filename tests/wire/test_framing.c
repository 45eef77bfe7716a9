#include "shapes.h"
#include "tests/wire/bytes.h"
#include "tests/wire/values.h"
#include "wire/codec/exception.h"
#include "wire/frame/framing.h"

static const Point point = { .x = 1, .y = 2 };
static const SpryException exception = { { "no", 2 }, 6 };

static const struct {
    const char *sample;
    SpryMessageHeader header;
    const SpryType *type;
    const void *body;
} messages[] = {
    { "framed-call", { { "move", 4 }, SPRY_MESSAGE_CALL, INT32_MAX }, &point_type, &point },
    { "framed-reply", { { NULL, 0 }, SPRY_MESSAGE_REPLY, 0 }, &point_type, &point },
    { "framed-oneway", { { "Map:move", 8 }, SPRY_MESSAGE_ONEWAY, -1 }, &point_type, &point },
    { "framed-exception", { { "move", 4 }, SPRY_MESSAGE_EXCEPTION, INT32_MIN }, &spry_exception_type, &exception },
};

static SpryScan scan(SpryBytes input, size_t max_message, SpryFrame *frame) {
    SpryScanner scanner = { .max_message = max_message };
    SpryScan result = spry_frame_scan(&scanner, input, frame);
    spry_scanner_next(&scanner);
    return result;
}

START_TEST(messages_are_written_as_apache_writes_them) {
    protocol = (SpryProtocol)_i;
    SpryBuffer buffer = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
        ck_assert(spry_frame_write(&buffer, &(SpryEnvelope){ .protocol = protocol }, &messages[i].header,
                                   messages[i].type, messages[i].body, &(SpryFault){ 0 }));
        assert_bytes_equal((SpryBytes){ buffer.data, buffer.len }, sample(messages[i].sample));
    }
    spry_buffer_clear(&buffer);
}
END_TEST

START_TEST(apaches_messages_are_read) {
    protocol = (SpryProtocol)_i;
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
        SpryFrame frame;
        ck_assert_int_eq(scan(sample(messages[i].sample), 100, &frame), SPRY_SCAN_COMPLETE);
        ck_assert_int_eq(frame.envelope.protocol, protocol);

        SpryReader in = spry_reader(frame.message, arena, 0);
        SpryMessageHeader header, expected = messages[i].header;
        ck_assert(spry_codec(protocol)->read_header(&in, &header));
        ck_assert(spry_str_equal(header.name, expected.name));
        ck_assert(header.type == expected.type && header.seqid == expected.seqid);
        const void *body = decoded(messages[i].type, (SpryBytes){ in.at, spry_reader_left(&in) });
        ck_assert(values_equal(messages[i].type, body, messages[i].body));
    }
}
END_TEST

START_TEST(each_part_of_a_frame_tells_what_it_can) {
    protocol = (SpryProtocol)_i;
    SpryBytes whole = sample("framed-call");
    uint8_t *twice = spry_arena_alloc(arena, 2, whole.len);
    spry_put_raw(spry_put_raw(twice, whole.data, whole.len), whole.data, whole.len);

    for (size_t len = 0; len <= 2 * whole.len; len++) {
        SpryBytes input = copy_bytes(twice, len);
        SpryFrame frame;
        ck_assert_int_eq(scan(input, 100, &frame), len < whole.len ? SPRY_SCAN_PARTIAL : SPRY_SCAN_COMPLETE);
        ck_assert_uint_eq(frame.size, len <= SPRY_FRAME_PREFIX ? 0 : whole.len);
        ck_assert_uint_eq(frame.message.len, len < 6 ? 0 : MIN(len, whole.len) - SPRY_FRAME_PREFIX);
        if (frame.message.len)
            ck_assert(frame.envelope.protocol == protocol && frame.message.data == input.data + SPRY_FRAME_PREFIX);
    }
}
END_TEST

START_TEST(a_message_may_be_exactly_as_large_as_the_limit) {
    protocol = (SpryProtocol)_i;
    SpryBytes whole = sample("framed-call");
    SpryFrame frame;
    ck_assert_int_eq(scan(whole, whole.len - SPRY_FRAME_PREFIX, &frame), SPRY_SCAN_COMPLETE);
    ck_assert_int_eq(scan(whole, whole.len - SPRY_FRAME_PREFIX - 1, &frame), SPRY_SCAN_REFUSED);
}
END_TEST

static SpryFaultCause header_fault(SpryBytes bytes) {
    SpryReader in = spry_reader(bytes, arena, 0);
    return spry_codec(protocol)->read_header(&in, &(SpryMessageHeader){ 0 }) ? SPRY_FAULT_NONE : in.fault.cause;
}

START_TEST(a_bad_header_is_refused) {
    protocol = (SpryProtocol)_i;
    SpryBytes whole = hex_by_protocol("80010001 00000002 6869 00000100", "8221 8002 02 6869");
    ck_assert_int_eq(header_fault(whole), SPRY_FAULT_NONE);
    for (size_t len = 0; len < whole.len; len++)
        ck_assert_int_ne(header_fault(copy_bytes(whole.data, len)), SPRY_FAULT_NONE);

    ck_assert_int_eq(header_fault(hex_by_protocol("80020001 00000000 00000000", "8222 00 00")), SPRY_FAULT_BAD_VERSION);
    ck_assert_int_eq(header_fault(hex_by_protocol("80010001 ffffffff", "8221 00 ffffffff0f")),
                     SPRY_FAULT_NEGATIVE_SIZE);
    ck_assert_int_eq(header_fault(hex_by_protocol("80010001 7fffffff", "8221 00 ffffffff07")),
                     SPRY_FAULT_SIZE_BEYOND_END);
}
END_TEST

START_TEST(a_failed_write_leaves_no_half_frame) {
    protocol = (SpryProtocol)_i;
    SpryBuffer buffer = { 0 };
    SpryFault fault;
    ck_assert(!spry_frame_write(&buffer, &(SpryEnvelope){ .protocol = protocol }, &messages[0].header, &decision_type,
                                &(Decision){ 0 }, &fault));
    ck_assert_int_eq(fault.cause, SPRY_FAULT_MISSING_FIELD);
    ck_assert_uint_eq(buffer.len, 0);
    spry_buffer_clear(&buffer);
}
END_TEST

void add_tests(TCase *tests) {
    add_arena_fixture(tests);
    add_protocol_test(tests, messages_are_written_as_apache_writes_them);
    add_protocol_test(tests, apaches_messages_are_read);
    add_protocol_test(tests, each_part_of_a_frame_tells_what_it_can);
    add_protocol_test(tests, a_message_may_be_exactly_as_large_as_the_limit);
    add_protocol_test(tests, a_bad_header_is_refused);
    add_protocol_test(tests, a_failed_write_leaves_no_half_frame);
}
