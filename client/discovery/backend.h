/* One server of a client: its connections, and whether it is to be trusted. On the client's loop.
 *
 * After a failure a backend rests, for a time that doubles with each further one. It is then on trial until it replies.
 * A client that has nowhere else to go cuts the rest short. */
#ifndef SPRY_CLIENT_DISCOVERY_BACKEND_H
#define SPRY_CLIENT_DISCOVERY_BACKEND_H

#include "client/client.h"
#include "client/policy/capacity.h"
#include "client/policy/status.h"

typedef struct SpryTarget SpryTarget;

typedef struct {
    SpryClient *client;
    SpryTarget *target; /* NULL once it is removed. */
    guint index;        /* In the client's backends. */
    SpryEndpoint endpoint;
    SpryStr address; /* Owned. */
    char *tls_name, *http_start;
    uint64_t bit; /* Stands for it in a request's `tried`. Among more than 64, some share one. */
    bool is_fallback;
    SSL_SESSION *ticket;            /* To resume TLS with. */
    SpryOnewayManner oneway_manner; /* Over HTTP. */

    GQueue links; /* Oldest first. */
    SpryTurns turns;
    SpryTimer review; /* Of those. */
    SpryLink *connecting;
    SpryLink *pinned;    /* It may not have run a oneway yet, so later calls follow that there. */
    SpryLink *watched;   /* It went silent, and stays open so that a late reply can show that the server is back. */
    SpryTime dialled_at; /* When it last began to connect, or 0. */
    SpryTime widen_at;   /* No further connection is opened before this, beside those that work. */

    atomic_uint failures;    /* Since its last reply. */
    SpryTime rested_at;      /* When the rest is over, ... */
    SpryTime urgent_at;      /* ... and when it may be cut short. */
    SpryTime replied_at;     /* 0 if it never has. */
    SpryTime silent_at;      /* When a timeout last counted as a failure. */
    SpryTime unreachable_at; /* When connecting last failed, ... */
    char *unreachable;       /* ... and why. */

    /* Other threads read these. */
    atomic_uint connections, in_flight;
    atomic_ullong sent, rejected, timed_out, lost, failed_connects;
    SpryHistogram latency;
} SpryBackend;

/* Between a half and the whole of `time`, so that clients do not act in step. */
SpryTime spry_jitter(SpryTime time);

SpryBackend *spry_backend_new(SpryTarget *target, const char *host);
/* Its calls in flight still finish. It is freed with its last link. */
void spry_backend_remove(SpryBackend *backend);

/* The link that should take the next call, or NULL if none has room. */
SpryLink *spry_backend_find_link(const SpryBackend *backend);
/* Whether it has an open link that is not retired. */
bool spry_backend_is_connected(const SpryBackend *backend);
/* Whether it may have another link, and the way to open one. */
bool spry_backend_can_widen(const SpryBackend *backend);
void spry_backend_widen(SpryBackend *backend);
/* Whether it can afford one more retired link that stays open. */
bool spry_backend_can_retire(const SpryBackend *backend);

/* What its links report. */
void spry_backend_on_change(SpryBackend *backend); /* Of a link that has had no reply. */
void spry_backend_on_first_reply(SpryBackend *backend, SpryLink *link);
void spry_backend_on_turned_away(SpryBackend *backend);
void spry_backend_on_reply(SpryBackend *backend);
void spry_backend_on_wrong_reply(SpryBackend *backend);
void spry_backend_on_rejection(SpryBackend *backend, SpryLink *link, SpryErrorCode code);
void spry_backend_on_oneway(SpryBackend *backend); /* On a link that has lasted. */
void spry_backend_on_silence(SpryBackend *backend, SpryLink *link, SpryTime since);
void spry_backend_on_loss(SpryBackend *backend);
void spry_backend_on_failed_connect(SpryBackend *backend, const char *why);
void spry_backend_on_close(SpryBackend *backend, SpryLink *link);

#endif
