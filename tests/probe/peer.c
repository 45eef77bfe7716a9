#include "tests/probe/peer.h"

#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

void peer_close(Peer peer) {
    close(peer);
}

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons(port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static Peer open_socket(void) {
    Peer peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_ge(peer, 0);
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return peer;
}

Peer peer_try_connect(uint16_t port) {
    struct sockaddr_in address = loopback(port);
    Peer peer = open_socket();
    if (connect(peer, (struct sockaddr *)&address, sizeof address) == 0)
        return peer;
    close(peer);
    return -1;
}

Peer peer_connect(uint16_t port) {
    Peer peer = peer_try_connect(port);
    ck_assert_int_ge(peer, 0);
    return peer;
}

Peer peer_listen(uint16_t *port) {
    struct sockaddr_in address = loopback(0);
    Peer peer = open_socket();
    ck_assert_int_eq(bind(peer, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(peer, 16), 0);
    ck_assert_int_eq(getsockname(peer, (struct sockaddr *)&address, &(socklen_t){ sizeof address }), 0);
    *port = ntohs(address.sin_port);
    return peer;
}

Peer peer_accept(Peer listener) {
    Peer peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    ck_assert_int_ge(peer, 0);
    return peer;
}

void peer_reset(Peer *peer) {
    setsockopt(*peer, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
    close(*peer);
    *peer = -1;
}

void append_hex(GByteArray *out, const char *hex) {
    for (; *hex; hex++) {
        if (*hex == ' ')
            continue;
        uint8_t byte = (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1]));
        g_byte_array_append(out, &byte, 1);
        hex++;
    }
}

static void append_u32(GByteArray *out, size_t value) {
    g_byte_array_append(out, (const uint8_t *)&(uint32_t){ htonl((uint32_t)value) }, 4);
}

static void set_frame_length(GByteArray *out, guint start) {
    memcpy(out->data + start, &(uint32_t){ htonl(out->len - start - 4) }, 4);
}

void append_message(GByteArray *out, int type, const char *name, int32_t seqid, const char *fields) {
    guint start = out->len;
    append_u32(out, 0);
    append_u32(out, 0x80010000U | (uint32_t)type);
    append_u32(out, strlen(name));
    g_byte_array_append(out, (const uint8_t *)name, (guint)strlen(name));
    append_u32(out, (uint32_t)seqid);
    append_hex(out, fields);
    set_frame_length(out, start);
}

void append_call_i32(GByteArray *out, const char *name, int32_t value) {
    g_autofree char *fields = g_strdup_printf("08 0001 %08x 00", (uint32_t)value);
    append_message(out, CALL, name, value, fields);
}

void append_echo(GByteArray *out, int32_t seqid, size_t len) {
    guint start = out->len;
    append_message(out, CALL, "echo", seqid, "0b 0001");
    append_u32(out, len);
    g_byte_array_set_size(out, out->len + (guint)len);
    memset(out->data + out->len - len, 'e', len);
    append_hex(out, "00");
    set_frame_length(out, start);
}

void peer_send(Peer peer, const void *data, size_t len) {
    ck_assert_int_eq(send(peer, data, len, MSG_NOSIGNAL), (ssize_t)len);
}

void peer_send_hex(Peer peer, const char *hex) {
    g_autoptr(GByteArray) out = g_byte_array_new();
    append_hex(out, hex);
    peer_send(peer, out->data, out->len);
}

void peer_send_message(Peer peer, int type, const char *name, int32_t seqid, const char *fields) {
    g_autoptr(GByteArray) out = g_byte_array_new();
    append_message(out, type, name, seqid, fields);
    peer_send(peer, out->data, out->len);
}

void peer_send_echo(Peer peer, int32_t seqid, size_t len) {
    g_autoptr(GByteArray) out = g_byte_array_new();
    append_echo(out, seqid, len);
    peer_send(peer, out->data, out->len);
}

void peer_call_i32(Peer peer, const char *name, int32_t value) {
    g_autoptr(GByteArray) out = g_byte_array_new();
    append_call_i32(out, name, value);
    peer_send(peer, out->data, out->len);
}

static uint32_t u32_at(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return ntohl(value);
}

static void receive_exactly(Peer peer, uint8_t *into, size_t len) {
    ssize_t got = recv(peer, into, len, MSG_WAITALL);
    ck_assert_msg(got == (ssize_t)len, "got %zd of %zu bytes: %s", got, len, got < 0 ? g_strerror(errno) : "FIN");
}

Message peer_receive(Peer peer) {
    uint8_t prefix[4] = { 0 };
    receive_exactly(peer, prefix, sizeof prefix);
    size_t size = u32_at(prefix);
    g_autofree uint8_t *frame = g_malloc(size);
    receive_exactly(peer, frame, size);

    size_t name_len = u32_at(frame + 4);
    const uint8_t *fields = frame + 12 + name_len;
    Message message = { .type = frame[3], .seqid = (int32_t)u32_at(fields - 4), .len = size - 12 - name_len };
    memcpy(message.name, frame + 8, MIN(name_len, sizeof message.name - 1));
    for (size_t i = 0; i < MIN(message.len, sizeof message.fields / 2); i++)
        g_snprintf(message.fields + 2 * i, 3, "%02x", fields[i]);
    if (message.type == EXCEPTION) {
        size_t text_len = u32_at(fields + 3);
        memcpy(message.text, fields + 7, MIN(text_len, sizeof message.text - 1));
        message.error_type = (int32_t)u32_at(fields + 7 + text_len + 3);
    }
    return message;
}

void peer_expect_reply(Peer peer, const char *name, int32_t seqid) {
    Message message = peer_receive(peer);
    ck_assert_msg(message.type == REPLY, "%s got \"%s\"", name, message.text);
    ck_assert_str_eq(message.name, name);
    ck_assert_int_eq(message.seqid, seqid);
}

Message peer_expect_error(Peer peer, int32_t seqid, int32_t error_type, const char *text) {
    Message message = peer_receive(peer);
    ck_assert_int_eq(message.seqid, seqid);
    ck_assert_int_eq(message.type, EXCEPTION);
    assert_contains(message.text, text);
    ck_assert_int_eq(message.error_type, error_type);
    return message;
}

void peer_ping(Peer peer) {
    peer_send_message(peer, CALL, "ping", -7, "00");
    peer_expect_reply(peer, "ping", -7);
}

void peer_expect_end(Peer peer) {
    ck_assert_int_eq(recv(peer, &(char){ 0 }, 1, 0), 0);
}
