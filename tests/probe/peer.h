/* One end of a blocking socket that speaks framed binary Thrift by hand, so that a test controls every byte. */
#ifndef SPRY_TESTS_PEER_H
#define SPRY_TESTS_PEER_H

#include <spry/base.h>

enum {
    CALL = 1,
    REPLY = 2,
    EXCEPTION = 3,
    ONEWAY = 4,
};

/* A descriptor that g_auto closes. */
typedef int Peer;
void peer_close(Peer peer);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Peer, peer_close, -1)

/* On 127.0.0.1. The first gives -1 if nothing listens. */
Peer peer_try_connect(uint16_t port);
Peer peer_connect(uint16_t port);
Peer peer_listen(uint16_t *port);
Peer peer_accept(Peer listener);
/* Closes with RST. */
void peer_reset(Peer *peer);

/* `hex` may have spaces anywhere between bytes. */
void append_hex(GByteArray *out, const char *hex);
/* Appends a frame. `fields` is hexadecimal too, and includes the stop byte. */
void append_message(GByteArray *out, int type, const char *name, int32_t seqid, const char *fields);
/* Appends a call whose only argument is an i32, with that number as the seqid too. */
void append_call_i32(GByteArray *out, const char *name, int32_t value);
/* Appends a call of `echo` with `len` bytes. */
void append_echo(GByteArray *out, int32_t seqid, size_t len);

void peer_send(Peer peer, const void *data, size_t len);
void peer_send_hex(Peer peer, const char *hex);
void peer_send_message(Peer peer, int type, const char *name, int32_t seqid, const char *fields);
void peer_send_echo(Peer peer, int32_t seqid, size_t len);
void peer_call_i32(Peer peer, const char *name, int32_t value);

typedef struct {
    int type;
    char name[64];
    int32_t seqid;
    size_t len;       /* Of the fields. */
    char fields[129]; /* The first of them, in hexadecimal. */
    char text[512];   /* Of an exception, as is the next. */
    int32_t error_type;
} Message;

Message peer_receive(Peer peer);
void peer_expect_reply(Peer peer, const char *name, int32_t seqid);
/* Returns the exception, for more checks. */
Message peer_expect_error(Peer peer, int32_t seqid, int32_t error_type, const char *text);
/* Makes a call, to show that the connection is usable and that no other reply was on its way. */
void peer_ping(Peer peer);
/* The next event is FIN. */
void peer_expect_end(Peer peer);

#endif
