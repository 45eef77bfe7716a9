/* Messages that crash, hang or leak in a stock server get an error here. */
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"
#include "wire/codec/codec.h"
#include "wire/codec/exception.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#define PARTS(count, parts) "0c 0001 0f 0001 0c " count " " parts " 00 00"
#define ID "08 0001 00000005 "

static void expect_refusal(const SpryCglibOptions *options, const char *fields, const char *cause) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(), options);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_message(peer, CALL, "mirror", 1, fields);
    peer_expect_error(peer, 1, SPRY_EXCEPTION_PROTOCOL_ERROR, cause);
    peer_call_i32(peer, "hold", 0);
    peer_expect_reply(peer, "hold", 0);
}

static const char *const malformed[][2] = {
    { PARTS("00000001", ID "0b 0002 ffffffff 00"), "negative" },
    { PARTS("00000001", ID "0b 0002 7fffffff 00"), "beyond the end" },
    { PARTS("ffffffff", ""), "negative" },
    { PARTS("7fffffff", ""), "beyond the end" },
    { "0b 0009 00000005 61", "beyond the end" },
    { PARTS("00000001", ID "0b 0002 00000001 61 0b 0002 00000001 62 00"), "repeated, at Part.image" },
    { PARTS("00000001", ID "0f 0003 08 00000001 00000001 00"), "wrong type, at Part.tags" },
    { PARTS("00000001", ID "0d 0004 0b 08 00000001 00000000 00000001 00"), "wrong type, at Part.labels" },
    { PARTS("00000001", "00"), "missing, at Part.id" },
    { "0c 0001 0e 0002 08 00000003 00000001 00000002 00000003 00 00", "max_entries, at Order.codes" },
    { "0c 0001 0f 0004 0e 00000001 08 00000001 00000007 00 00", "a set inside a container, at Order.groups" },
    { "0c 0001 0d 0008 0e 0b 00000001 08 00000000 00000001 61 00 00", "a set inside a container, at Order.by_group" },
    { "0c 0001 0d 0009 08 0e 00000001 00000001 08 00000001 00000007 00 00", "container, at Order.groups_by_id" },
    { "0c 0001 0d 0005 08 0b 00000002 00000001 00000000 00000000 00000001 61 00 00", "in a set, at Order.names" },
    { "0c 0001 0e 0006 08 00000001 00000000 00 00", "an enum of 0 as a key or in a set, at Order.sizes" },
    { "0c 0001 0d 0007 04 08 00000001 7ff8000000000000 00000001 00 00", "NaN as a key, at Order.by_weight" },
};

START_TEST(malformed_arguments_are_refused) {
    expect_refusal(&SPRY_CGLIB_OPTIONS(.max_entries = 2), malformed[_i][0], malformed[_i][1]);
}
END_TEST

static char *repeat(const char *before, const char *part, int times, const char *after) {
    GString *text = g_string_new(before);
    while (times--)
        g_string_append(text, part);
    return g_string_free(g_string_append(text, after), false);
}

START_TEST(deep_nesting_is_refused) {
    g_autofree char *fields = repeat(_i ? "0f 0009" : "", _i ? "0f 00000001" : "0c 0009", 40000, "");
    expect_refusal(NULL, fields, "depth");
}
END_TEST

START_TEST(empty_values_cannot_multiply_into_objects) {
    g_autofree char *fields = _i ? repeat("0c 0001 0f 0003 0c 000f4240", "00", 1000000, "00 00")
                                 : repeat("0c 0001 0f 0004 0e 00030d40", "0800000000", 200000, "00 00");
    expect_refusal(NULL, fields, "decoded size");
}
END_TEST

/* A call of `mirror` that uses every field: its header, then its arguments. */
static const char *const samples[][2] = {
    { "80010001 00000006 6d6972726f72 00000001",
      "0c 0001 0f 0001 0c 00000001 " ID "0b 0002 00000001 61 0f 0003 0b 00000001 00000001 74"
      "0d 0004 0b 0c 00000001 00000001 6b 0b 0001 00000001 6c 00 00 0e 0002 08 00000001 00000009"
      "0f 0003 0c 00000001 00 00 00" },
    { "82 21 01 06 6d6972726f72",
      "1c 19 1c 15 0a 18 01 61 19 18 01 74 1b 01 8c 01 6b 18 01 6c 00 00 1a 15 12 19 1c 00 00 00" },
};

typedef enum {
    ANSWERED,
    REFUSED,
} Verdict;

/* Fails unless the reply is a result or a PROTOCOL_ERROR, in either protocol. */
static Verdict send_sample(Peer peer, const GByteArray *message, guint len) {
    g_autoptr(GByteArray) frame = g_byte_array_new();
    g_byte_array_append(frame, (const uint8_t *)&(uint32_t){ htonl(len) }, 4);
    g_byte_array_append(frame, message->data, len);
    peer_send(peer, frame->data, frame->len);

    uint32_t size = 0;
    uint8_t reply[1024] = { 0 };
    ck_assert_int_eq(recv(peer, &size, sizeof size, MSG_WAITALL), sizeof size);
    size = ntohl(size);
    ck_assert_int_eq(recv(peer, reply, MIN(size, sizeof reply), MSG_WAITALL), size);
    const SpryCodec *codec = reply[0] == 0x82 ? &spry_compact_codec : &spry_binary_codec;
    g_autoptr(SpryArena) arena = spry_arena_new();
    SpryReader in = spry_reader((SpryBytes){ reply, size }, arena, 0);
    SpryMessageHeader header;
    SpryException exception;
    ck_assert(codec->read_header(&in, &header));
    if (header.type == SPRY_MESSAGE_REPLY)
        return ANSWERED;
    ck_assert(codec->read(&in, &spry_exception_type, &exception));
    ck_assert_int_eq(exception.type, SPRY_EXCEPTION_PROTOCOL_ERROR);
    return REFUSED;
}

static GByteArray *sample(int protocol, guint *header_len) {
    GByteArray *message = g_byte_array_new();
    append_hex(message, samples[protocol][0]);
    *header_len = message->len;
    append_hex(message, samples[protocol][1]);
    return message;
}

START_TEST(truncation_at_every_byte_is_refused) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 2), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    guint len;
    g_autoptr(GByteArray) message = sample(_i, &len);
    for (; len <= message->len; len++)
        ck_assert_int_eq(send_sample(peer, message, len), len < message->len ? REFUSED : ANSWERED);
}
END_TEST

START_TEST(mutations_are_answered_or_refused) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(.workers = 2), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned verdicts[2] = { 0 };
    for (int i = 0; i < 3000; i++) {
        guint header_len;
        g_autoptr(GByteArray) message = sample(_i, &header_len);
        for (int edits = g_rand_int_range(random, 1, 4); edits; edits--)
            message->data[g_rand_int_range(random, (gint32)header_len, (gint32)message->len)] =
                (uint8_t)g_rand_int_range(random, 0, g_rand_boolean(random) ? 16 : 256);
        verdicts[send_sample(peer, message, message->len)]++;
    }
    ck_assert_uint_gt(verdicts[ANSWERED], 100);
    ck_assert_uint_gt(verdicts[REFUSED], 100);
}
END_TEST

START_TEST(old_header_is_read_by_spry_and_answered_in_kind) {
    g_autoptr(Fixture) fixture = serve_shop(SPRY_SERVER_OPTIONS(), NULL);
    g_auto(Peer) peer = peer_connect(fixture->port);
    peer_send_hex(peer, "00000011 00000007 76657273696f6e 01 00000001 00");
    g_autoptr(GByteArray) expected = g_byte_array_new();
    append_hex(expected, "00000018 00000007 76657273696f6e 02 00000001 08 0000 00000007 00");
    uint8_t reply[28];
    ck_assert_int_eq(recv(peer, reply, sizeof reply, MSG_WAITALL), expected->len);
    ck_assert_mem_eq(reply, expected->data, sizeof reply);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, malformed_arguments_are_refused, 0, G_N_ELEMENTS(malformed));
    tcase_add_loop_test(tests, deep_nesting_is_refused, 0, 2);
    tcase_add_loop_test(tests, empty_values_cannot_multiply_into_objects, 0, 2);
    tcase_add_loop_test(tests, truncation_at_every_byte_is_refused, 0, 2);
    tcase_add_loop_test(tests, mutations_are_answered_or_refused, 0, 2);
    tcase_add_test(tests, old_header_is_read_by_spry_and_answered_in_kind);
}
