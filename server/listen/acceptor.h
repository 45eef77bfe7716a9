/* Accepts connections on a thread of its own, and deals them out to the shards. No handler ever runs on that thread,
 * so it also keeps the drain's time, and looks for new certificates. */
#ifndef SPRY_SERVER_LISTEN_ACCEPTOR_H
#define SPRY_SERVER_LISTEN_ACCEPTOR_H

#include "base/log.h"
#include "net/socket/listeners.h"

#include <spry/server.h>
#include <sys/stat.h>

/* The acceptor thread's, apart from `loop` and `port`, which are constant, and the counters. */
typedef struct {
    SpryServer *server;
    SpryLoop *loop;
    uint16_t port;
    SpryListeners listeners;
    uint32_t next_shard;
    bool inherited;        /* The listeners outlive this process. */
    const char *unix_path; /* The socket file to remove, ... */
    struct stat unix_file; /* ... if it is still this one. */
    SpryTimer drain, reload;
    SpryLogLimit log;
    atomic_ullong accepted, refused;
} SpryAcceptor;

/* These are for other threads. The first binds the port, and needs spry_acceptor_clear even if it fails. */
bool spry_acceptor_init(SpryAcceptor *acceptor, SpryServer *server, GError **error);
/* Before it is opened: where it listens. Sets `port` too. */
char *spry_acceptor_address(SpryAcceptor *acceptor);
void spry_acceptor_open(SpryAcceptor *acceptor);
/* The times in the server's drain have changed. */
void spry_acceptor_follow_drain(SpryAcceptor *acceptor);
void spry_acceptor_clear(SpryAcceptor *acceptor);

#endif
