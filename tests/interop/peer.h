/* What the peers in C share. test_matrix.py says what a peer does. */
#ifndef SPRY_TESTS_INTEROP_PEER_H
#define SPRY_TESTS_INTEROP_PEER_H

#include <spry/spry.h>

typedef struct {
    int port;
    char *role, *protocol, *transport;
    SpryBytes sample;
} Flags;

/* Set before peer_run, which each peer defines. */
extern Flags flags;
void peer_run(void);

/* For the call that `must` checks. */
extern GError *peer_error;
/* Ends the program with `peer_error` unless `succeeded`. */
void must(bool succeeded);

/* The index of `name` in `names`, which ends with NULL and must hold it. */
int choose(const char *name, const char *const *names);
#define CHOOSE(name, ...) choose(name, (const char *const[]){ __VA_ARGS__, NULL })

/* spry's server and client, as the flags ask. */
void peer_serve(SpryService *service);
SpryClient *peer_client_new(void);

#endif
