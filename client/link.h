/* A client's connection, and the requests that have been written to it. On the client's loop. */
#ifndef SPRY_CLIENT_LINK_H
#define SPRY_CLIENT_LINK_H

#include "client/request.h"
#include "client/settings.h"
#include "net/stream.h"

struct SpryLink {
    SpryStream stream;
    SpryTimer handshake;
    GQueue calls;            /* Those that await a reply, oldest first. */
    GHashTable *by_seqid;    /* The same. */
    GQueue oneways;          /* Those that the kernel has not taken in full, or HTTP not acknowledged. */
    char *garbled;           /* Why the input could not be followed. */
    unsigned unacknowledged; /* Oneways whose HTTP response may still come. */
    bool has_replied;
    bool retired; /* It takes no more requests, and closes once it has none. */
};

/* Takes `fd`. After any event the link defers `update`, which flushes it and looks for its loss. */
SpryLink *spry_link_new(SpryLoop *loop, int fd, SpryJob *update, const SpryClientSettings *settings,
                        SSL_SESSION **ticket);
/* Fails the requests that are left. Accepts NULL. */
void spry_link_free(SpryLink *link, SpryErrorCode code, const char *why);

/* Whether its TLS handshake, if it has one, is done. */
bool spry_link_is_open(const SpryLink *link);
/* If it was lost before that: why, for the caller to free. */
char *spry_link_why_unusable(const SpryLink *link);

/* Requests wait in the client while the peer is slow to read. There one that times out is certain not to run. */
bool spry_link_has_room(const SpryLink *link);
void spry_link_write(SpryLink *link, SpryRequest *request);
void spry_link_flush(SpryLink *link);

/* If the link is lost, or retired and empty, frees it and returns true. */
bool spry_link_free_if_over(SpryLink *link);

/* For a request whose timer has fired. Completes it and returns true if it is a oneway that has been sent. */
bool spry_link_excuse(SpryRequest *request);

/* Forgets a request, whose reply will be dropped. */
void spry_link_remove(SpryRequest *request);

#endif
