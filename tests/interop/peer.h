/* What the peers in C share. peers.py says what a peer does. */
#ifndef SPRY_TESTS_INTEROP_PEER_H
#define SPRY_TESTS_INTEROP_PEER_H

#include <spry/spry.h>

typedef struct {
    const char *transport, *protocol, *link, *place;
    bool multiplexed;
} Job;

/* Each peer defines these. The bytes are the sample, and live until `peer_end` has returned. */
void peer_begin(SpryBytes bytes);
void peer_work(const char *role, const Job *job);
void peer_end(void);

/* What a multiplexing client calls. A peer of another service than Matrix sets it. */
extern const char *peer_service_name;

/* For the call that `must` checks. */
extern GError *peer_error;
/* Ends the program with `peer_error` unless `succeeded`. */
void must(bool succeeded);

/* The index of `name` in `names`, which ends with NULL and must hold it. */
int choose(const char *name, const char *const *names);
#define CHOOSE(name, ...) choose(name, (const char *const[]){ __VA_ARGS__, NULL })

/* Starts spry's server, which runs until the input ends. */
void peer_serve(const Job *job, SpryService *service);

/* spry's client, and the options for its `ping`. They keep the reply's header for peer_print_ping. */
SpryClient *peer_client_new(const Job *job);
SpryCallOptions peer_ping_options(const Job *job);
void peer_print_ping(void);

#endif
