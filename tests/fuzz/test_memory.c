/* No small message makes a server or a client allocate much, in any protocol or transport.
 *
 * The kernel caps what the process may map, touched or not. An allocation past the cap aborts, or gives "memory has run
 * out" in place of the expected cause. */
#include "sink.h"
#include "tests/cglib/shop_handler.h"
#include "tests/probe/peer.h"
#include "tests/probe/results.h"
#include "wire/codec/exception.h"
#include "wire/frame/framing.h"

#include <sys/resource.h>
#include <sys/socket.h>

enum {
    CAP = 32 << 20,
    BOMB = 60 << 20, /* What the messages declare or inflate to, which the default max_message allows. */
    MILLION = 1000000,
    LARGE_FRAME = 20000, /* So many bytes are read into memory of their own. */
};

typedef enum {
    NATIVE_SERVER,
    STOCK_SERVER,
    CLIENT,
    VICTIMS,
} Victim;

enum {
    ZLIB = SPRY_TRANSPORT_HTTP + 1, /* Counts as a transport here. */
    TRANSPORTS,
};

/* A Load: its start, `count` openings, as many closings, and its end. In hexadecimal, except for JSON. */
typedef struct {
    SpryProtocol protocol;
    unsigned count;
    const char *start, *opening, *closing, *end;
    const char *cause;
} Attack;

#define BINARY SPRY_PROTOCOL_BINARY
#define COMPACT SPRY_PROTOCOL_COMPACT
#define JSON SPRY_PROTOCOL_JSON
#define DECLARED "beyond the end"

/* By protocol. */
static const Attack empty_structs[] = {
    { BINARY, MILLION, "0f 0001 0c 000f4240", "00", "", "00", "decoded size" },
    { COMPACT, MILLION, "19 fc c0843d", "00", "", "00", "decoded size" },
    { JSON, MILLION, "{\"1\":{\"lst\":[\"rec\",1000000", ",{}", "", "]}}", "decoded size" },
};

static const Attack attacks[] = {
    /* A string, a list and a map. */
    { BINARY, LARGE_FRAME, "0d 0005 08 0b 00000001 00000001 03c00000", "00", "", "", DECLARED },
    { BINARY, LARGE_FRAME, "0f 0001 0c 03c00000", "00", "", "", DECLARED },
    { BINARY, LARGE_FRAME, "0d 0005 08 0b 00400000", "00", "", "", DECLARED },
    { COMPACT, LARGE_FRAME, "5b 01 58 02 8080801e", "00", "", "", DECLARED },
    { COMPACT, LARGE_FRAME, "19 fc 8080801e", "00", "", "", DECLARED },
    { COMPACT, LARGE_FRAME, "5b 80808002 58", "00", "", "", DECLARED },
    { JSON, LARGE_FRAME, "{\"1\":{\"lst\":[\"rec\",62914560", ",{}", "", "]}}", DECLARED },
    { JSON, LARGE_FRAME, "{\"5\":{\"map\":[\"i32\",\"str\",4194304,{", " ", "", "}]}}", DECLARED },
    /* Structs, lists and maps, in a field that is skipped. */
    { BINARY, 50000, "", "0c 0063", "00", "00", "depth" },
    { BINARY, 50000, "0f 0063", "0f 00000001", "", "08 00000000 00", "depth" },
    { BINARY, 50000, "0d 0063", "03 0d 00000001 00", "", "03 03 00000000 00", "depth" },
    { COMPACT, 50000, "", "0c c601", "00", "00", "depth" },
    { COMPACT, 50000, "09 c601", "19", "", "05 00", "depth" },
    { COMPACT, 50000, "0b c601", "01 3b 00", "", "00 00", "depth" },
    { JSON, 10000, "{", "\"99\":{\"rec\":{", "}}", "}", "depth" },
    { JSON, 10000, "{\"99\":{\"lst\":", "[\"lst\",1,", "]", "}}", "depth" },
    { JSON, 10000, "{\"99\":{\"map\":", "[\"i8\",\"map\",1,{\"0\":", "}]", "}}", "depth" },
};

static void append(GByteArray *out, SpryProtocol protocol, const char *part, unsigned times) {
    g_autoptr(GByteArray) once = g_byte_array_new();
    if (protocol == JSON)
        g_byte_array_append(once, (const uint8_t *)part, (guint)strlen(part));
    else
        append_hex(once, part);
    while (once->len && times--)
        g_byte_array_append(out, once->data, once->len);
}

static const char *http_start(Victim victim) {
    return victim == CLIENT ? "HTTP/1.1 200 OK\r\n" : "POST / HTTP/1.1\r\nHost: localhost\r\n";
}

/* The first call of `mirror`, or its reply, with `padding` bytes after the end. */
static GByteArray *frame_of(const Attack *attack, Victim victim, int transport, guint padding) {
    static const char *const starts[][2] = {
        { "0c 0001", "0c 0000" },
        { "1c", "0c 00" },
        { "{\"1\":{\"rec\":", "{\"0\":{\"rec\":" },
    };
    SpryProtocol protocol = attack->protocol;
    GByteArray *bytes = g_byte_array_new();
    append(bytes, protocol, starts[protocol][victim == CLIENT], 1);
    append(bytes, protocol, attack->start, 1);
    append(bytes, protocol, attack->opening, attack->count);
    append(bytes, protocol, attack->closing, attack->count);
    append(bytes, protocol, attack->end, 1);
    append(bytes, protocol, protocol == JSON ? "}}]" : "00", 1);
    g_byte_array_set_size(bytes, bytes->len + padding);
    memset(bytes->data + bytes->len - padding, ' ', padding);

    SpryEnvelope envelope = {
        .transport = transport == ZLIB ? SPRY_TRANSPORT_HEADER : (SpryTransport)transport,
        .protocol = protocol,
        .compress = transport == ZLIB,
        .http_start = http_start(victim),
    };
    SpryMessageHeader header = { SPRY_STR("mirror"), victim == CLIENT ? SPRY_MESSAGE_REPLY : SPRY_MESSAGE_CALL, 1 };
    SpryBuffer frame = { 0 };
    ck_assert(
        spry_frame_write(&frame, &envelope, &header, NULL, &(SpryBytes){ bytes->data, bytes->len }, &(SpryFault){ 0 }));
    ck_assert(!envelope.compress || spry_frame_compress(&frame));
    ck_assert(spry_frame_seal(&frame, &envelope, (SpryHeaders){ 0 }));
    g_byte_array_unref(bytes);
    bytes = g_byte_array_append(g_byte_array_new(), frame.data, (guint)frame.len);
    spry_buffer_clear(&frame);
    return bytes;
}

static void cap_memory(void) {
    g_autofree char *status = NULL;
    ck_assert(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
    rlim_t cap = g_ascii_strtoull(strstr(status, "VmData:") + strlen("VmData:"), NULL, 10) * 1024 + CAP;
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){ cap, cap }), 0);
    ck_assert_msg(!g_try_malloc(BOMB), "the kernel does not enforce RLIMIT_DATA");
}

/* The victim may close before it has read it all. */
static void strike(Peer peer, const GByteArray *bytes) {
    cap_memory();
    send(peer, bytes->data, bytes->len, MSG_NOSIGNAL);
    shutdown(peer, SHUT_WR);
}

static void accept_load(SpryCall *call, const Load *load) {
    spry_call_fail(call, "accepted %zu", load->wides.len);
}

/* Returns all that the server sent and logged. */
static char *strike_server(Victim victim, const GByteArray *bytes) {
    capture_warnings();
    g_autoptr(Fixture) fixture = fixture_new(SPRY_SERVER_OPTIONS(.run_inline = true));
    SpryService *service = victim == STOCK_SERVER ? shop_service_new(fixture, NULL)
                                                  : sink_service_new(&(SinkHandlers){ accept_load }, NULL);
    ck_assert(spry_server_add(fixture->server, service, NULL));
    fixture_start(fixture);
    g_auto(Peer) peer = peer_connect(fixture->port);
    strike(peer, bytes);

    char reply[1000];
    ssize_t len = recv(peer, reply, sizeof reply, MSG_WAITALL);
    ck_assert_int_ge(len, 0);
    g_autofree char *text = g_utf8_make_valid(reply, len), *warnings = warning_count() ? await_warnings() : NULL;
    return g_strconcat(text, warnings, NULL);
}

static void keep_load(const GError *error, const Load *load, void *result) {
    keep_i64(error, load ? (int64_t)load->wides.len : 0, result);
}

static char *strike_client(int transport, const GByteArray *bytes) {
    uint16_t port;
    g_auto(Peer) listener = peer_listen(&port);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    SpryClientOptions options = SPRY_CLIENT_OPTIONS(.max_retries = SPRY_NONE);
    options.transport = transport == ZLIB ? SPRY_TRANSPORT_HEADER : (SpryTransport)transport;
    g_autoptr(SpryClient) client = spry_client_new(address, &options, NULL);
    Result result = RESULT;
    ck_assert(sink_mirror_async(client, NULL, &(Load){ 0 }, keep_load, &result, NULL));
    g_auto(Peer) peer = peer_accept(listener);
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), 1);
    strike(peer, bytes);

    latch_wait(&result.done);
    g_autoptr(GError) error = result.error;
    return error ? g_strdup(error->message) : g_strdup_printf("accepted %" G_GINT64_FORMAT, result.value);
}

/* With no `cause`, the victim waits for the rest of the message until the connection ends. */
static void expect_outcome(Victim victim, int transport, const GByteArray *bytes, const char *cause) {
    g_autofree char *outcome = victim == CLIENT ? strike_client(transport, bytes) : strike_server(victim, bytes);
    if (cause)
        assert_contains(outcome, cause);
    else if (victim == CLIENT)
        assert_contains(outcome, "the server closed the connection");
    else
        ck_assert_str_eq(outcome, "");
}

/* `number` picks the victim and the transport. */
static void try_attack(const Attack *attack, int number) {
    Victim victim = (Victim)(number % VICTIMS);
    int transport = number / VICTIMS % TRANSPORTS;
    bool waits =
        transport == SPRY_TRANSPORT_UNFRAMED && attack->protocol != JSON && g_str_equal(attack->cause, DECLARED);
    g_autoptr(GByteArray) bytes = frame_of(attack, victim, transport, 0);
    expect_outcome(victim, transport, bytes, waits ? NULL : attack->cause);
}

START_TEST(declared_sizes_and_deep_nesting) {
    try_attack(&attacks[_i / (VICTIMS * TRANSPORTS)], _i);
}
END_TEST

START_TEST(a_million_empty_structs) {
    try_attack(&empty_structs[_i / (VICTIMS * TRANSPORTS)], _i);
}
END_TEST

START_TEST(a_zlib_bomb) {
    g_autoptr(GByteArray) bytes = frame_of(&empty_structs[_i / VICTIMS], (Victim)(_i % VICTIMS), ZLIB, BOMB);
    expect_outcome((Victim)(_i % VICTIMS), ZLIB, bytes, "inflates to over the limit");
}
END_TEST

/* Uncompressed, a message of that size could decode to a million. */
START_TEST(inflating_does_not_raise_the_decode_budget) {
    g_autoptr(GByteArray) bytes = frame_of(&empty_structs[_i / VICTIMS], (Victim)(_i % VICTIMS), ZLIB, 5 << 20);
    ck_assert_uint_lt(bytes->len, 64 << 10);
    expect_outcome((Victim)(_i % VICTIMS), ZLIB, bytes, "decoded size");
}
END_TEST

/* Made valid, each of its bytes would take three, in each copy of the error. */
START_TEST(the_text_of_an_exception_is_cut) {
    SpryEnvelope envelope = { SPRY_TRANSPORT_HEADER, .compress = true };
    g_autofree char *text = g_strnfill(8 << 20, '\xff');
    SpryBuffer frame = { 0 };
    ck_assert(spry_frame_write(&frame, &envelope, &(SpryMessageHeader){ SPRY_STR(""), SPRY_MESSAGE_EXCEPTION, 1 },
                               &spry_exception_type, &(SpryException){ spry_str(text), 0 }, &(SpryFault){ 0 }));
    ck_assert(spry_frame_compress(&frame));
    ck_assert(spry_frame_seal(&frame, &envelope, (SpryHeaders){ 0 }));
    g_autofree char *outcome = strike_client(ZLIB, &(GByteArray){ frame.data, (guint)frame.len });
    ck_assert_int_eq(g_utf8_strlen(outcome, -1), 64 << 10);
    spry_buffer_clear(&frame);
}
END_TEST

static const struct {
    SpryTransport transport;
    const char *start;
} long_frames[] = {
    { SPRY_TRANSPORT_FRAMED, "03c00000" },
    { SPRY_TRANSPORT_HEADER, "03c00000 0fff 0000 00000001 0001 00000000" },
    { SPRY_TRANSPORT_HEADER, "03c00000 0fff 0000 00000001 0001 00010100" },
    { SPRY_TRANSPORT_HTTP, "Content-Length: 62914560\r\n\r\n" },
    { SPRY_TRANSPORT_HTTP, "Transfer-Encoding: chunked\r\n\r\n3c00000\r\n" },
};

START_TEST(a_frame_that_declares_more_than_comes) {
    Victim victim = _i % 2 ? CLIENT : NATIVE_SERVER;
    SpryTransport transport = long_frames[_i / 2].transport;
    g_autoptr(GByteArray) bytes = g_byte_array_new(), message = frame_of(attacks, victim, SPRY_TRANSPORT_UNFRAMED, 0);
    append(bytes, JSON, http_start(victim), transport == SPRY_TRANSPORT_HTTP);
    append(bytes, transport == SPRY_TRANSPORT_HTTP ? JSON : BINARY, long_frames[_i / 2].start, 1);
    g_byte_array_append(bytes, message->data, message->len);
    expect_outcome(victim, (int)transport, bytes, NULL);
}
END_TEST

/* 49,900 bytes may decode to 8 MiB + 1.60 MB, and 50,900 to 8 MiB + 1.63 MB. */
START_TEST(the_most_that_the_budget_allows_fits_the_cap) {
    static const Attack edge[] = {
        { COMPACT, 49900, "19 fc ec8503", "00", "", "00", "accepted 49900" },
        { COMPACT, 50900, "19 fc d48d03", "00", "", "00", "decoded size" },
    };
    try_attack(&edge[_i / 2], _i % 2 ? CLIENT : NATIVE_SERVER);
}
END_TEST

void add_tests(TCase *tests) {
    int protocols = G_N_ELEMENTS(empty_structs);
    tcase_add_loop_test(tests, declared_sizes_and_deep_nesting, 0, G_N_ELEMENTS(attacks) * VICTIMS * TRANSPORTS);
    tcase_add_loop_test(tests, a_million_empty_structs, 0, protocols * VICTIMS * TRANSPORTS);
    tcase_add_loop_test(tests, a_zlib_bomb, 0, protocols * VICTIMS);
    tcase_add_loop_test(tests, inflating_does_not_raise_the_decode_budget, 0, protocols * VICTIMS);
    tcase_add_test(tests, the_text_of_an_exception_is_cut);
    tcase_add_loop_test(tests, a_frame_that_declares_more_than_comes, 0, 2 * G_N_ELEMENTS(long_frames));
    tcase_add_loop_test(tests, the_most_that_the_budget_allows_fits_the_cap, 0, 4);
}
