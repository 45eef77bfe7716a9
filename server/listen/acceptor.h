/* Accepts connections on a thread of its own, and deals them out to the shards. No handler ever runs on that thread, so
 * its loop also serves whatever must keep time. */
#ifndef SPRY_SERVER_LISTEN_ACCEPTOR_H
#define SPRY_SERVER_LISTEN_ACCEPTOR_H

#include "net/socket/door.h"
#include "net/socket/listeners.h"
#include "server/connection/shard.h"
#include "server/observe/stats.h"

#include <sys/stat.h>

/* The acceptor thread's, apart from `loop` and `port`, which are constant. */
typedef struct {
    SpryLoop *loop;
    uint16_t port;
    const SpryServerOptions *settings;
    SpryShard *shards;
    SpryStats *stats;
    SpryListeners listeners;
    SpryDoor *door; /* Or NULL. It is then the only listener. */
    uint32_t next_shard;
    bool is_inherited;     /* The listeners outlive this process. */
    const char *unix_path; /* The socket file to remove, ... */
    struct stat unix_file; /* ... if it is still this one. */
    uint32_t last_accepts; /* In a drain: how many more may have been waiting when it began. */
    SpryLogLimit log;
} SpryAcceptor;

/* These four are for other threads. The first binds the port, unless `fds` has sockets already, and starts no thread.
 * It empties `fds`, and returns the address, or NULL with `error` set. */
char *spry_acceptor_bind(SpryAcceptor *acceptor, const SpryServerOptions *settings, GArray *fds, GError **error);
bool spry_acceptor_start(SpryAcceptor *acceptor, GError **error);
void spry_acceptor_open(SpryAcceptor *acceptor, SpryShard *shards, SpryStats *stats);
void spry_acceptor_clear(SpryAcceptor *acceptor);

/* On its loop. Accepts the connections that wait, since closing would reset them, and then closes the listeners. False
 * if descriptors are too short for that yet: ask again, or `give_up` on those that are left. */
bool spry_acceptor_close(SpryAcceptor *acceptor, bool give_up);

#endif
